"""Proves a function of a path on stereo files and on other rates, against what `load_audio` gives a model of them."""

import itertools
from collections.abc import Iterator

import numpy as np

from tflite_mel.audio.loader import resample
from tflite_mel.importers.functions.calling import UsersFunction, raised
from tflite_mel.importers.functions.proof import amount_of_difference, probe
from tflite_mel.importers.functions.refusals import Line, Refusal
from tflite_mel.importers.functions.trace import Trace
from tflite_mel.language.stage_list import StageList

_USUAL_RATES = (44100, 8000, 48000, 22050, 16000)


def check_other_files(function: UsersFunction, spec: StageList, trace: Trace) -> None:
    """Refuses the function unless it agrees with the Spec on each file, or raises an error for that file."""
    own = function.sample_rate
    # Code that takes each row of a stereo file for a clip needs much memory, so short files come first.
    lengths = sorted({trace.samples, *[min(own // 2, trace.samples)] * (not trace.is_fixed)})
    for samples, (rate, channels) in itertools.product(lengths, _formats(own)):
        frames = _recording(function, rate, samples * rate // own, channels)
        if trace.part_loaded and trace.part_loaded[0] * rate >= len(frames):
            continue
        audio = _as_loaded(frames.mean(1), rate, own, trace.part_loaded)
        if len(audio) < spec.graph.timing.min_samples or (trace.is_fixed and len(audio) != trace.samples):
            continue
        try:
            got = function.features_of_a_file(frames, rate)
        except ImportError as error:
            cause = f"On a file at {rate} Hz, the function {raised(error)}"
            raise Refusal(cause, _fix_for_rates(own), Line.that_raised(error)) from None
        except (Exception, SystemExit):
            continue
        if not (amount := amount_of_difference(got, audio, spec)):
            continue
        if channels > 1:
            raise Refusal(
                f"On a stereo file, the function's features differ from a model's {amount}. A model is given the mean "
                "of the channels.",
                f"Take that mean, as librosa.load(path, sr={own}) does. Or, if all your files are mono, assert that in "
                "the function.",
                trace.loaded_at,
            )
        raise Refusal(
            f"On a file at {rate} Hz, the function's features differ from a model's {amount}. A model is given the "
            f"audio at {own} Hz, resampled by soxr at high quality.",
            _fix_for_rates(own),
            trace.resampled_at or trace.loaded_at,
        )


def _fix_for_rates(rate: int) -> str:
    return (
        f"Load it with librosa.load(path, sr={rate}), with the default res_type. Or, if all your files have {rate} Hz, "
        "assert that in the function."
    )


def _formats(own: int) -> Iterator[tuple[int, int]]:
    """Yields the rates and the numbers of channels of the files to try."""
    others = [rate for rate in _USUAL_RATES if rate != own]
    yield from [(own, 2), *((rate, 1) for rate in others), (others[0], 2)]


def _recording(function: UsersFunction, rate: int, samples: int, channels: int) -> np.ndarray:
    """Returns [samples, channels] of 16 bits. Noise fills the whole band, which shows a resampler's filter."""
    speech = np.resize(probe("speech-like", function.sample_rate, function.sample_rate), samples)
    noise = np.random.default_rng(0).normal(0, [0.02, 0.1][:channels], (samples, channels))
    # With even samples, a mean of integers is exact too.
    return (np.rint((speech[:, None] * [0.7, 0.2][:channels] + noise) * 16384) / 16384).astype(np.float32)


def _as_loaded(mono: np.ndarray, rate: int, own: int, part: tuple[float, float | None] | None) -> np.ndarray:
    """Returns a part at the Spec's rate. librosa cuts before it resamples, so the part keeps its place."""
    if not part:
        return resample(mono, rate, own)
    offset, duration = part
    cut = mono[int(offset * rate) :][: None if duration is None else int(duration * rate)]
    return np.pad(resample(cut, rate, own), (int(offset * own), 0))
