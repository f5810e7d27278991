"""torchaudio. Its spectrograms, mel scales, decibels and cepstra are tensor code, which is traced through."""

import functools
import inspect
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.importers import kaldi
from tflite_mel.importers.functions import linear_filters, loading, mapping, rates, spectra
from tflite_mel.importers.functions.cells import rate_of, term_of, time_axis
from tflite_mel.importers.functions.hooks import Library, only
from tflite_mel.importers.functions.refusals import Line, Randomness, Unknown, at
from tflite_mel.importers.functions.tensors import as_arrays, as_tensors, torch
from tflite_mel.importers.functions.trace import Term, current
from tflite_mel.importers.functions.traced import Traced, has_symbol, moved_axis
from tflite_mel.language.stage_list import StageList
from tflite_mel.stages.energy import Energy
from tflite_mel.stages.mel import Mel
from tflite_mel.stages.sliding_norm import SlidingNorm

library = Library()
_FUNCTIONAL, _KALDI = "torchaudio.functional", "torchaudio.compliance.kaldi"
_SINC_OPTIONS = ("lowpass_filter_width", "rolloff", "resampling_method", "beta")
_USUAL_BETA = 14.769656459379492


def tensor_rule(module: str, *names: str, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Registers a handler that takes and gives arrays, for a function that has tensors."""

    def register(handler: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(handler)
        def on_arrays(**keywords: Any) -> Any:
            return as_tensors(handler(**as_arrays(keywords)))

        library.rule(module, *names, **options)(on_arrays)
        return handler

    return register


@tensor_rule("torchaudio", "load", "load_with_torchcodec", always=True, passes_on=("normalize", "format", "backend"))
def _load(uri: Any, frame_offset: int, num_frames: int, channels_first: bool, **_: Any) -> Any:
    if not loading.is_the_clip(uri):
        return NotImplemented
    audio = loading.loaded(start=frame_offset, most=num_frames if num_frames >= 0 else None)
    audio = audio if audio.ndim > 1 else audio[:, None]
    return audio.T if channels_first else audio, current().sample_rate


@tensor_rule(_FUNCTIONAL, passes_on=_SINC_OPTIONS)
def resample(waveform: Traced, orig_freq: int, new_freq: int, **options: Any) -> Traced:
    """Traces torchaudio's `resample`, which makes its filter in the type of the audio."""
    return _resampled(waveform, orig_freq, new_freq, "times" if waveform.dtype == np.float32 else None, **options)


@tensor_rule("torchaudio.transforms", "Resample.forward")
def _resample(self: Any, waveform: Traced) -> Traced:
    options = {name: getattr(self, name) for name in _SINC_OPTIONS}
    return _resampled(waveform, self.orig_freq, self.new_freq, "phases", **options)


def _resampled(x: Traced, rate: int, target: int, in_float32: str | None, **options: Any) -> Traced:
    if rates.is_left_to_the_loader(rate, target):
        return loading.resampled(x, rate, target)
    width, rolloff, method, beta = (options[name] for name in _SINC_OPTIONS)
    beta = (_USUAL_BETA if beta is None else beta) if "kaiser" in method else None
    keys = {"method": "sinc", "width": width, "rolloff": rolloff, "beta": beta, "in_float32": in_float32}
    result = rates.resampled(x, -1, target, rate, **keys)
    # torchaudio rounds the length to float32 before it rounds it up, which can lose a sample of a long clip.
    length = int(np.ceil(np.float32(target * x.cells.shape[-1] / rate)))
    if (term := term_of(result.cells.max())).is_fixed:
        return result[..., :length]
    if (seconds := 2**24 * math.gcd(int(rate), int(target)) / rate / target) < 600:
        cause = f"For a few lengths over {seconds:.2g} s, torchaudio's rounding leaves out the last resampled sample."
        current().warnings.setdefault(
            term, at(Line.running(), f"{cause} The model keeps it, so its last frames differ.")
        )
    return result


@library.rule(_FUNCTIONAL, "mask_along_axis", "mask_along_axis_iid", "dither")
def _random(*_: Any, **__: Any) -> None:
    raise Randomness


library.refuse(
    _FUNCTIONAL,
    "vad",
    cause="This cuts out silence, so where the frames lie depends on the audio's values. No fixed graph can do that.",
    fix="Leave it out, and trim the clips before the model: in training and in the app alike.",
)


def _filtered(run: Callable[..., Any], x: Traced, a: Any, b: Any, *, clamp: bool, batching: bool = True) -> Any:
    """Runs one filter, or with rows of coefficients a bank of them."""
    if np.ndim(a) == 1:
        result = run(x, -1, *linear_filters.as_sections(b, a))
    else:
        rows = moved_axis(x, -2, 0) if batching else [x] * len(a)
        parts = (linear_filters.as_sections(*pair) for pair in zip(b, a, strict=True))
        result = np.stack([run(rows[number], -1, *own) for number, own in enumerate(parts)], -2)
    return np.clip(result, -1, 1) if clamp else result


@tensor_rule(_FUNCTIONAL)
def lfilter(waveform: Traced, a_coeffs: Any, b_coeffs: Any, clamp: bool, batching: bool) -> Any:
    """Traces `lfilter`, and with it all the biquads and `deemphasis`."""
    return _filtered(linear_filters.filtered, waveform, a_coeffs, b_coeffs, clamp=clamp, batching=batching)


@tensor_rule(_FUNCTIONAL)
def filtfilt(waveform: Traced, a_coeffs: Any, b_coeffs: Any, clamp: bool) -> Any:
    """Traces a filter that runs both ways. Unlike SciPy's, it pads nothing and starts at rest."""
    run = functools.partial(linear_filters.filtered_both_ways, padding=0, pad_mode="odd", start="rest")
    return _filtered(run, waveform, a_coeffs, b_coeffs, clamp=clamp)


@tensor_rule(_FUNCTIONAL, "convolve", "fftconvolve")
def _convolve(x: Any, y: Any, mode: str) -> Any:
    is_swapped = not has_symbol(x) and mode != "same"
    audio, taps = (y, linear_filters.coefficients(x)) if is_swapped else (x, linear_filters.coefficients(y))
    if taps.size != taps.shape[-1]:
        raise Unknown("A convolution with a kernel of its own for each row")
    return linear_filters.convolved(audio, -1, taps.ravel(), *linear_filters.padding_for(mode, taps.size))


@tensor_rule(_FUNCTIONAL)
def compute_deltas(specgram: Traced, win_length: int, mode: str) -> Traced:
    """Takes deltas along the last axis. Across the bands, they are a matrix."""
    if time_axis(specgram.cells) != specgram.ndim - 1:
        identity = torch().eye(specgram.cells.shape[-1], dtype=torch().float64)
        slopes = sys.modules[_FUNCTIONAL].compute_deltas(identity, win_length, mode)
        return spectra.times_matrix(specgram, -1, slopes.numpy())
    only("mode", mode, "replicate")
    return spectra.deltas(specgram, -1, order=1, width=(win_length - 1) // 2 * 2 + 1, method="repeated")


@tensor_rule(_FUNCTIONAL)
def sliding_window_cmn(specgram: Any, cmn_window: int, min_cmn_window: int, center: bool, norm_vars: bool) -> Any:
    """Normalises over a window, which near an edge does not shrink, but stays where it last fitted."""
    # On steady sound, torchaudio's running variance is mostly rounding error, which nothing can be proved equal to.
    only("norm_vars", norm_vars, False)
    # The frames in its first window, and in its longest.
    least, frames = (cmn_window, cmn_window) if center else (max(min_cmn_window, 1), cmn_window + 1)
    before = cmn_window // 2 if center else least - 1
    term = term_of(specgram.cells.max())
    if term.is_fixed and specgram.cells.shape[-2] <= least:
        return specgram - specgram.mean(-2, keepdims=True)
    current().thresholds.add(least * term.signal.hop)
    keys = {"frames": frames, "centred": False, "edges": "shorten"}
    centred = specgram.holding(mapping.along_time(specgram.cells, -2, lambda own: own.then(SlidingNorm, **keys)))
    if least == 1:
        return centred
    widths = [*[(0, 0)] * (specgram.ndim - 2), (before, least - 1 - before), (0, 0)]
    return specgram - np.pad((specgram - centred)[..., least - 1 :, :], widths, "edge")


def _kaldi(waveform: Traced, *, is_spectrogram: bool = False, **options: Any) -> Any:
    """Adds the stages of `Spec.from_kaldi`. With an option that those lack, torchaudio's own code is traced."""
    if options["dither"]:
        raise Randomness
    rate, samples = options["sample_frequency"], waveform[max(options["channel"], 0), :]
    for key in ("frame_length", "frame_shift"):
        # Kaldi itself rounds some lengths the other way.
        options[key] = (int(rate * options[key] * 0.001) + 0.5) * 1000 / rate
    options.update(sample_frequency=int(rate), gain=1.0)
    try:
        spec = StageList(**kaldi.from_kaldi(**options))
    except MelError:
        return NotImplemented
    stages = list(spec.stages)
    if is_spectrogram:
        stages = [stage for stage in stages if not isinstance(stage, Mel)]
        stages = [own.model_copy(update={"replaces_first": True}) if isinstance(own, Energy) else own for own in stages]
    elif rate != rate_of(samples.cells):
        return NotImplemented

    def features(term: Term) -> Term:
        return functools.reduce(lambda own, stage: current().term(stage, (own,)), stages, term)

    return waveform.holding(mapping.of_samples(samples.real_cells, -1, features))


_KALDI_OPTIONS = tuple(inspect.signature(kaldi.from_kaldi).parameters)
tensor_rule(_KALDI, "fbank", "mfcc", passes_on=_KALDI_OPTIONS)(_kaldi)
tensor_rule(_KALDI, "spectrogram", passes_on=_KALDI_OPTIONS)(
    lambda waveform, **options: _kaldi(waveform, is_spectrogram=True, use_energy=True, **options)
)
