"""Makes one model of a trained model's two parts, and checks it against the original from audio to scores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tflite_mel import signals
from tflite_mel.errors import AccuracyError, MelError, warn
from tflite_mel.files.access import PathLike
from tflite_mel.ir.clips import clips_of
from tflite_mel.runtime.extractor import Extractor
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.sessions import open_session
from tflite_mel.spec import Spec

from ..conversion.options import Request
from ..joined.classifiers import OwnNetwork
from ..joined.join import JoinedModel, join
from .split import Split

#: As a share of the scores' range.
_TOLERANCE = 0.001
#: The options of the form that is checked against the original.
_PLAIN: dict[str, Any] = {
    **dict.fromkeys(("seconds", "stream", "input_rate", "input_type", "output_type")),
    **{"channels": 1, "precision": "float32", "target": "cpu"},
}
FrontEnd = TypeVar("FrontEnd", bound=Model)


@dataclass(frozen=True)
class Scoring:
    """The options of `convert` that only a model with a network takes. They mean what they do for `join`."""

    labels: PathLike | Sequence[str] | None
    threshold: float | None
    smooth: int | None
    ignore: Sequence[str] | None


def convert_whole(
    split: Split, request: Request, scoring: Scoring, dataset: Any, build: Callable[[Spec, Request, Any], FrontEnd]
) -> tuple[FrontEnd, JoinedModel, float]:
    """Returns the front end, the joined model, and how far its float form is from the original's scores.

    `build` converts a Spec, with calibration audio or None.
    """
    _check_options(request, scoring, dataset)
    if split.stays_float and request.precision.startswith("int"):
        raise MelError(f"{split.stays_float}, so it needs a float front end. Leave out --precision.")
    if split.stays_float and dataset is not None:
        warn(f"{split.stays_float}, so it stays in float32, and --calibration changes nothing.")
        dataset = None
    dataset = list(dataset) if isinstance(dataset, Iterator) else dataset
    network, labels = OwnNetwork(split.network), split.labels if scoring.labels is None else scoring.labels
    plain = request.model_copy(update=_PLAIN | {"samples": split.samples})
    front = build(split.spec, plain, None)
    joined = join(front, network, labels=labels)
    difference = _checked_difference(joined, front, split)

    own, window = _front_end_request(split, request)
    if own != plain or window or dataset is not None:
        front = front if own == plain else build(split.spec, own, dataset if own.precision.startswith("int") else None)
        settings: dict[str, Any] = {"threshold": scoring.threshold, "smooth": scoring.smooth, "ignore": scoring.ignore}
        settings |= {"labels": labels, "output_type": request.output_type, "stream": window}
        joined = join(front, network, representative_dataset=dataset, **settings)
    return front, joined, difference


def _check_options(request: Request, scoring: Scoring, dataset: Any) -> None:
    unsuited = {
        "--batch": request.batch > 1,
        "--output-scale": request.output_scale is not None,
        "--output-zero-point": request.output_zero_point is not None,
        f"--output-type {request.output_type}": request.output_type not in (None, "float32"),
    }
    if flags := [flag for flag, is_given in unsuited.items() if is_given]:
        raise MelError(f"{flags[0]} is for a front end alone. Leave it out. --calibration gives a network int8 scores.")
    if request.precision.startswith("int") and dataset is None:
        raise MelError(f"With --precision {request.precision}, the network is int8 too. Give --calibration some audio.")
    if scoring.threshold is None and (scoring.smooth is not None or scoring.ignore):
        raise MelError("--smooth and --ignore are settings of the detector. Add one with --threshold, such as 0.5.")
    if scoring.threshold is not None and not request.stream:
        raise MelError(
            "The detector needs a stream. Add --stream N. To find events in recordings, leave out --threshold here and "
            "give it to: tflite-mel detect"
        )


def _front_end_request(split: Split, request: Request) -> tuple[Request, int | None]:
    """Returns what to ask of the front end, and the step of its window of audio if it cannot stream by itself."""
    spec, changes = split.spec, dict[str, Any].fromkeys(("seconds", "samples", "output_type"))
    if request.stream and not spec.graph.timing.whole_clip:
        return request.model_copy(update=changes), None
    rate = request.input_rate or spec.sample_rate
    is_open = not (request.seconds or request.samples)
    clips = clips_of(spec.graph) if request.stream and is_open else None
    if samples := split.samples or (clips and clips.length):
        changes["samples"] = samples * rate // spec.sample_rate
    else:
        changes |= {"seconds": request.seconds, "samples": request.samples}
    if request.stream and not (changes["seconds"] or changes["samples"]):
        raise MelError(
            f"'{spec.graph.timing.whole_clip[0]}' needs a whole clip, so a stream slides a window over the audio. Give "
            "that window's length with --seconds."
        )
    return request.model_copy(update=changes | {"stream": None}), request.stream


def _clips(rate: int, samples: int | None, least: int) -> Iterator[np.ndarray]:
    """Yields sounds that fill every band. A band far under the loudest holds only rounding, in the original too."""
    for number, gain in enumerate((1, 0.3, 0.1, 0.03, 0.5, 1, 0.2, 0.05, 0.7, 0.01)):
        length, random = samples or max(rate, least) + 331 * number, np.random.default_rng(number)
        speech = np.roll(signals.speech_like(rate, length + number * rate // 3)[-length:], 97 * number)
        clip = gain * (speech + random.normal(0, 0.1 if number % 5 == 4 else 0.003, length))
        # An original that takes 16-bit samples must hear the same.
        yield (np.rint(clip * 32768).clip(-32768, 32767) / 32768).astype(np.float32)


def _checked_difference(joined: Model, front: Model, split: Split) -> float:
    """Returns the largest difference from the original as a share of the scores' range. It raises if that is large."""
    clips, session = (
        list(_clips(split.spec.sample_rate, split.samples, joined.min_samples)),
        open_session(joined.content),
    )
    ours = [session.run([clip[None]]) for clip in clips]
    if split.on_features:
        theirs = [*map(split.on_features, map(Extractor(front), clips))]
    else:
        theirs = [split.original(clip.copy()) for clip in clips]
    errors = np.zeros(len(clips))
    for place in range(len(joined.outputs)):
        got, expected = (np.array([np.ravel(each[place]) for each in results], float) for results in (ours, theirs))
        span = max(np.ptp(expected), abs(expected).max(), 1e-30)
        own = abs(got - expected).max(1) / span if got.shape == expected.shape else np.full(len(clips), np.inf)
        errors = np.maximum(errors, np.nan_to_num(own, nan=np.inf, posinf=np.inf))
    if errors.max() > _TOLERANCE:
        raise AccuracyError(
            f"The converted model differs from the original by {errors.max():.2%} of the scores' range, so it was not "
            "written. Does the original give NaN, or do something random outside training? If not, convert its front "
            "end and its classifier apart, and join them."
        )
    return float(errors.max())
