"""Whether a front end's values can be those that a classifier was trained on.

A quantized input has the range of the features that it was calibrated on. That audio is not known here, so the range
only has to suit some likely sound at some level.
"""

import math
from collections.abc import Iterator

import numpy as np

from tflite_mel import signals
from tflite_mel.errors import MelError
from tflite_mel.ir.micro_ops import microfrontends
from tflite_mel.reference.driver import reference_features
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.model import Model
from tflite_mel.stages.microfrontend import DIVISOR

from .first_layers import FirstLayers

_SECONDS, _LONGEST_SECONDS = 2, 30
#: In dB. Noise has a narrow range, so it is tried in finer steps.
_SPEECH_GAINS, _NOISE_GAINS = range(0, -51, -10), range(9, -51, -3)
#: The shares of the features that may lie outside the range, and the share of the range that noise must fill.
_SPEECH_OUTSIDE, _NOISE_OUTSIDE, _NOISE_FILLS = 0.25, 0.02, 2 / 3
#: Silence and the loudest sounds must be so many of the input's steps apart.
_FEWEST_STEPS = 32
#: micro_speech's and microWakeWord's inputs are made for features from 0 to this.
_MICROFRONTEND_TOP = 26.0
_FIX = "Convert the Spec that the classifier was trained on, with the same gain, logarithm and normalisation."


def check_levels(front: Model, name: str, layers: FirstLayers) -> None:
    """Raises if the first layers of the classifier of this name were made for other values than the front end's."""
    scale = front.spec.graph.output.scale
    if layers.next_op == "LOG" and scale and scale.is_logarithmic:
        raise MelError(
            f"{name} takes the logarithm of its input, but the front end's features are logarithms already. "
            "Convert the Spec without its log or dB stage."
        )
    if not (wanted := layers.quantization):
        return
    limits = np.iinfo(wanted.dtype)
    low, high = wanted.dequantize(np.array([limits.min, limits.max])).tolist()
    start = f"{name}'s input is quantized for values from {low:.3g} to {high:.3g}"
    if _is_for_a_microfrontend(low, high) and not microfrontends(front.spec.graph.output.node):
        raise MelError(
            f"{start}, which is the range of TFLite Micro's microfrontend, and this front end is not that. Convert "
            "micro-speech for a micro_speech model, or micro-wake-word for a microWakeWord model."
        )
    if cause := _Sounds(front).mismatch(wanted, low, high):
        raise MelError(f"{start}, but {cause}. {_FIX}")


def _is_for_a_microfrontend(low: float, high: float) -> bool:
    """Returns whether a calibrated range ends at one of the microfrontend's own values.

    Another front end's all but never does.
    """
    ends = (_MICROFRONTEND_TOP, round(high * DIVISOR) / DIVISOR)
    is_near = math.isclose(high, _MICROFRONTEND_TOP, rel_tol=0.05)
    return low == 0 and is_near and any(math.isclose(high, end, rel_tol=3e-7) for end in ends)


class _Sounds:
    """The front end's features of the built-in signals, each worked out only if it is needed."""

    def __init__(self, front: Model) -> None:
        self._spec, graph = front.spec, front.spec.graph
        rate, grid = graph.sample_rate, graph.output.node.grid
        # A Spec that pads to a fixed length gets enough audio to fill it.
        filling = min(grid.steps.samples_for(grid.fixed or 1), _LONGEST_SECONDS * rate)
        any_length = max(_SECONDS * rate, filling, graph.timing.min_samples)
        self._signals = signals.built_in(rate, front.input_format.resampled(front.options.samples or 0) or any_length)

    def _features(self, name: str, gain_db: float = 0) -> np.ndarray:
        return reference_features(self._signals[name] * 10 ** (gain_db / 20), self._spec).ravel()

    def mismatch(self, wanted: TensorInfo, low: float, high: float) -> str | None:
        """Returns why the range from `low` to `high` is not for these features, if it is not."""
        step = wanted.scale or 0
        if not any(self._fits(low - step, high + step)):
            speech = self._features("speech-like", -20)
            share = np.mean((speech < low - step) | (speech > high + step))
            ends = f"from {speech.min():.3g} to {speech.max():.3g}"
            return f"the features of speech run {ends}, and {share:.0%} of them lie outside that range"
        # An asymmetric range holds negative values only if the calibration features did.
        needs_negatives = low < -0.1 * (high - low) and abs(low + high) > 4 * step
        least, most = math.inf, -math.inf
        for features in map(self._features, sorted(self._signals, key=lambda name: name != "silence")):
            least, most = min(least, features.min()), max(most, features.max())
            if min(most, high) - max(least, low) >= _FEWEST_STEPS * step and (least < 0 or not needs_negatives):
                return None
        if needs_negatives and least >= 0:
            return "the features are never negative"
        return f"from silence to full scale the features run only from {least:.3g} to {most:.3g}"

    def _fits(self, low: float, high: float) -> Iterator[bool]:
        def outside(features: np.ndarray) -> float:
            # Values at the front end's floor say nothing, since any quiet enough sound has only those.
            telling = features[features > features.min()] if np.ptp(features) else features
            return float(np.mean((telling < low) | (telling > high)))

        for gain in _SPEECH_GAINS:
            yield outside(self._features("speech-like", gain)) <= _SPEECH_OUTSIDE
        for noise in (self._features("noise", gain) for gain in _NOISE_GAINS):
            # A quantized range always reaches zero.
            filled = max(noise.max(), 0) - min(noise.min(), 0)
            yield outside(noise) <= _NOISE_OUTSIDE and filled >= _NOISE_FILLS * (high - low)
