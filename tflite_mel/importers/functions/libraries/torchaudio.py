"""torchaudio. Its spectrograms, mel scales, decibels and cepstra are tensor code, which is traced through."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.importers import kaldi
from tflite_mel.importers.functions import loading, mapping, spectra
from tflite_mel.importers.functions.cells import rate_of, term_of, time_axis
from tflite_mel.importers.functions.hooks import Library, only
from tflite_mel.importers.functions.refusals import Randomness
from tflite_mel.importers.functions.tensors import as_arrays, as_tensors, torch
from tflite_mel.importers.functions.trace import Term, current
from tflite_mel.importers.functions.traced import Traced
from tflite_mel.language.stage_list import StageList
from tflite_mel.stages.energy import Energy
from tflite_mel.stages.mel import Mel
from tflite_mel.stages.sliding_norm import SlidingNorm

library = Library()
_FUNCTIONAL, _KALDI = "torchaudio.functional", "torchaudio.compliance.kaldi"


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


@tensor_rule(_FUNCTIONAL, passes_on=("lowpass_filter_width", "rolloff", "resampling_method", "beta"))
def resample(waveform: Traced, orig_freq: int, new_freq: int, **_: Any) -> Traced:
    """Traces torchaudio's `resample`, but only where it does nothing."""
    return loading.resampled(waveform, orig_freq, new_freq)


@tensor_rule("torchaudio.transforms", "Resample.forward")
def _resample(self: Any, waveform: Traced) -> Traced:
    return loading.resampled(waveform, self.orig_freq, self.new_freq)


@library.rule(_FUNCTIONAL, "mask_along_axis", "mask_along_axis_iid", "dither")
def _random(*_: Any, **__: Any) -> None:
    raise Randomness


library.refuse(
    _FUNCTIONAL,
    "vad",
    cause="This cuts out silence, so where the frames lie depends on the audio's values. No fixed graph can do that.",
    fix="Leave it out, and trim the clips before the model: in training and in the app alike.",
)


@tensor_rule(_FUNCTIONAL)
def lfilter(waveform: Traced, a_coeffs: Any, b_coeffs: Any, clamp: bool) -> Any:
    """Traces an `lfilter` that is a pre-emphasis."""
    emphasised = spectra.filtered(waveform, -1, b_coeffs, a_coeffs)
    return np.clip(emphasised, -1, 1) if clamp else emphasised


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
