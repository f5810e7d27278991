"""Joins a front end and its classifiers, and checks the result against the same run in turn."""

import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from tflite_mel.audio.samples import pad_to
from tflite_mel.errors import AccuracyError, MelError
from tflite_mel.files.access import PathLike
from tflite_mel.files.labels import read_labels
from tflite_mel.ir.timing import StreamLayout
from tflite_mel.runtime.model import Model, ModelSource, with_checksum
from tflite_mel.runtime.support import FLOAT16_ENTRY, is_made_for_float16

from ..calibration.sampling import sample_clips
from ..conversion.microfrontend import gain_for
from ..tflite import own_metadata, serializer, standard_metadata
from ..verification.clips import as_input
from . import joined_graph, shapes
from .classifiers import Classifier, is_trained_model, load_classifier
from .first_layers import first_layers
from .in_turn import InTurn
from .levels import check_levels
from .order import checked_order

#: As shares of the scores' range. A quantized classifier may get a feature that was rounded the other way.
_FLOAT_TOLERANCE, _QUANTIZED_TOLERANCE = 0.001, 0.03
MAX_CHAIN = 16
#: So many of a stream's calls make one classifier's calibration set, or a few more.
_CALIBRATION_CALLS = 1000


class JoinedModel(Model):
    """The model that `join` returns. `content` is the file's bytes, and `save(path)` writes it."""

    #: The largest from the models run in turn, as a share of the scores' range.
    difference: float
    #: What `join` had to assume, such as the order of a flat input's values. Each is one line.
    notes: list[str]


def join(
    front: ModelSource,
    classifier: Any,
    *,
    labels: PathLike | Sequence[str] | None = None,
    representative_dataset: Any = None,
    output_type: Literal["float32"] | None = None,
    stream: int | None = None,
) -> JoinedModel:
    """Joins a front end and its classifiers into one model, which goes from a waveform to scores.

    `front` is a model from `convert` that streams, or whose features have a fixed shape. `classifier` is a .tflite
    file or its bytes, a Keras model or .keras file, or a SavedModel folder. It may also be a list of those, each of
    which takes the results of the one before. With a `representative_dataset` of audio, Keras models and SavedModels
    are quantized to int8. `labels`, a list or a file of lines, replaces those of the first output.
    `output_type="float32"` dequantizes the scores.

    It raises a MelError if the features can be seen not to be the classifier's. The result's `notes` say in which order
    a flat or a square input gets time and bands.

    Behind a streaming front end, the model keeps each classifier's window in its state, and gives a row of scores a
    call. With `stream=N`, a front end of a fixed length does the same, on a window of audio that moves by N samples.

    >>> join(convert("openwakeword-input", stream=1280), ["embedding_model.tflite", "alexa.tflite"])
    """
    front, sources = Model.load(front), list(classifier) if isinstance(classifier, list | tuple) else [classifier]
    stream = _checked_stream(front, stream)
    if output_type not in (None, "float32"):
        raise MelError(f"--output-type can only be float32, not {output_type!r}. Without it, the classifier's stays.")
    if not 1 <= len(sources) <= MAX_CHAIN:
        raise MelError(f"join takes from 1 to {MAX_CHAIN} classifiers, not {len(sources)}.")
    if representative_dataset is not None and not any(map(is_trained_model, sources)):
        raise MelError("A .tflite classifier cannot be calibrated. Give the Keras model, or leave out --calibration.")
    in_turn = _loaded(front, sources, stream, representative_dataset)
    chain, float_scores = in_turn.chain, bool(output_type)
    layers = first_layers(chain[0].static_model())
    note = checked_order(front, chain[0], layers)
    if not (chain[0].is_trained and representative_dataset is not None):
        check_levels(front, chain[0].name, layers)
    if not stream:
        shapes.warn_of_frames_as_batch(front, chain[0].input.shape, chain[0].outputs[0].shape)
    all_labels = _labels(labels, chain[-1])
    if stream:
        wired = joined_graph.wire_for_stream(front, chain, stream, float_scores=float_scores)
    else:
        wired = joined_graph.wire_for_clips(front, chain, float_scores=float_scores)
    joined = _packaged(wired, front, chain, stream, all_labels)

    joined.notes = [note] if note else []
    joined.difference = in_turn.difference(joined)
    if not joined.difference <= (_FLOAT_TOLERANCE if all(each.is_float for each in chain) else _QUANTIZED_TOLERANCE):
        raise AccuracyError(
            f"The joined model differs from its parts run in turn by {joined.difference:.2%} of the scores' range, so "
            "it was not written. Does a classifier give NaN, or keep state behind a front end that does not stream?"
        )
    return joined


def _checked_stream(front: Model, stream: int | None) -> int | None:
    """Returns the number of samples in a call of the joined model, or None if it does not stream."""
    options = front.options
    if front.labels is not None or not front.is_intact:
        raise MelError(f"{front.name} must be a front end as convert wrote it. Give a chain's classifiers together.")
    if options.stream and stream not in (None, options.stream):
        raise MelError(f"{front.name} streams {options.stream} samples a call already. Leave out --stream.")
    if (stream is not None or options.stream) and options.batch > 1:
        raise MelError("A joined stream hears one source. Convert the front end without --batch.")
    if stream is None or options.stream:
        return options.stream
    if not options.samples:
        raise MelError(f"--stream slides a window of audio. Convert {front.name} with that window's --seconds.")
    if not isinstance(stream, int | np.integer) or not 1 <= stream <= options.samples:
        raise MelError(f"--stream must be a whole number from 1 to the front end's {options.samples}, not {stream!r}.")
    return int(stream)


def _loaded(front: Model, sources: Sequence[Any], stream: int | None, dataset: Any) -> InTurn:
    in_turn = InTurn(front, stream)
    clips = [] if dataset is None else _calibration_audio(front, stream, dataset)

    def examples(fit: shapes.Fit) -> Iterator[np.ndarray]:
        found = [x for clip in clips for x in in_turn.inputs(clip, fit)]
        if not found:
            raise MelError("The calibration audio is too short to fill the classifier's window. Give more.")
        return iter(found[:: max(1, len(found) // _CALIBRATION_CALLS)])

    for number, source in enumerate(sources, 1):
        name = "The classifier" if len(sources) == 1 else f"Classifier {number}"
        if in_turn.chain:
            fitted = functools.partial(shapes.fit_to_results, in_turn.chain[-1].outputs, name, bool(stream))
        else:
            fitted = functools.partial(shapes.fit_to_front_end, front)
        gets_features = number == 1 and not _gives_audio(front)
        loaded = load_classifier(source, name, fitted, examples if clips else None, gets_features=gets_features)
        takes_features_as_trained = number == 1 and not loaded.is_trained
        in_turn.chain.append(
            replace(loaded, gain=gain_for(front, loaded.input)) if takes_features_as_trained else loaded
        )
    return in_turn


def _gives_audio(front: Model) -> bool:
    """Returns whether the Spec only cuts audio into frames, and so may feed a model with a front end inside."""
    return not any(signal.content in ("bins", "bands") for signal in front.spec.graph.signals)


def _calibration_audio(front: Model, stream: int | None, dataset: Any) -> list[np.ndarray]:
    """Returns whole inputs of the front end, or for a stream, all the clips as one recording."""
    sample, shape = sample_clips(dataset, front.spec, front.options), front.inputs[0].shape
    clips = [as_input(clip, front) for clip in sample.clips.values()]
    if stream:
        return [np.concatenate(clips)]
    return [np.stack([pad_to(clip, shape[1])[: shape[1]]] * shape[0]) for clip in clips]


def _labels(given: PathLike | Sequence[str] | None, last: Classifier) -> standard_metadata.Labels:
    if given is None:
        return standard_metadata.labels_in(last.content, len(last.outputs))
    labels = read_labels(given) if isinstance(given, str | os.PathLike) else [str(label) for label in given]
    if not all(len(label.splitlines()) == 1 for label in labels):
        raise MelError("Each label must be one line of text, and none may be empty.")
    if len(labels) != (scores := (1, *last.outputs[0].shape)[-1]):
        raise MelError(f"There are {len(labels)} labels, but the classifier gives {scores} scores.")
    return [labels, *[[] for _ in last.outputs[1:]]]


def _packaged(
    wired: joined_graph.Wired,
    front: Model,
    chain: Sequence[Classifier],
    stream: int | None,
    labels: standard_metadata.Labels,
) -> JoinedModel:
    model, names = wired.model, [info.name for info in chain[-1].outputs]
    if stream:
        layout = replace(front.stream_layout or StreamLayout(0, 0, 0.0), warm_up_calls=wired.warm_up_calls)
        own = own_metadata.describe(front.spec, replace(front.options, samples=None, stream=stream), layout)
        own["timing"]["time_axis"] = 0
        own["windows"] = {"samples": front.options.samples, "steps": [each.fit.steps for each in chain]}
    else:
        own = own_metadata.describe(front.spec, front.options, None)
        own["timing"]["whole_clip"] = [*front.timing.whole_clip, "the classifier"]
    serializer.set_signature(model, own_metadata.INPUT_NAMES, [*names, "next_state"])
    serializer.add_metadata(
        model,
        standard_metadata.ENTRY,
        standard_metadata.describe(front.input_format, names, labels, streams=bool(stream)),
    )
    if is_made_for_float16(front):
        serializer.add_metadata(model, FLOAT16_ENTRY, b"1")
    own_metadata.add_own_metadata(model, {**own, "labels": labels})
    return JoinedModel(with_checksum(standard_metadata.with_label_files(serializer.serialize(model), labels)))
