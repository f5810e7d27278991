"""Tells whether a classifier has a front end inside, and so takes audio and not features."""

import math
from collections.abc import Sequence

import numpy as np

from tflite_mel.errors import MelError

from ..foreign.audio_input import AudioInput
from ..foreign.model import ForeignModel
from ..foreign.prober import Prober
from ..tflite import operators, serializer
from ..tflite.assembly import between

_TRANSFORMS = ("RFFT", "RFFT2D", "AUDIO_SPECTROGRAM", "AUDIO_MICROFRONTEND", "SIGNAL_RFFT")
#: A shorter input holds no clip. One of any length is tried with `PROBE_SAMPLES`.
_FEWEST_SAMPLES, PROBE_SAMPLES = 256, 48000
_MOST_TENSORS = 16
#: As shares of the change that another sound makes: the most that negating or delaying a sound may make.
_BY_SIGN, _BY_DELAY = 0.05, 0.3


def may_be_audio(sizes: Sequence[int | None]) -> bool:
    """Returns whether an input of these sizes, with None for an open one, could hold a batch of mono clips."""
    long = [size for size in sizes if size != 1]
    clip = long[1:] if len(long) > 1 and sizes[0] != 1 else long
    return len(clip) == 1 and (clip[0] or math.inf) >= _FEWEST_SAMPLES


def has_front_end(content: bytes) -> bool:
    """Returns whether a .tflite file takes a spectrum of its input. A file that cannot be read or run has none."""
    try:
        model = ForeignModel(content)
        with model.reading():
            if not (audio := AudioInput.of(model)) or (audio.samples or math.inf) < _FEWEST_SAMPLES:
                return False
            return any(op.kind in _TRANSFORMS for op in model.ops) or _ignores_phase(model, audio)
    except MelError:
        return False


def _ignores_phase(model: ForeignModel, audio: AudioInput) -> bool:
    """Returns whether the model treats its input as a spectrum would.

    However a spectrum is worked out, it stays the same when the audio is negated, and nearly so when it is delayed.

    No classifier of features does both. Shuffling the samples gives another sound that has the same values.
    """
    if not (tensors := _bottlenecks(model)):
        return False
    random, samples = np.random.default_rng(0), audio.samples or PROBE_SAMPLES
    pulses = 0.5 * np.maximum(np.sin(0.86 * np.arange(samples)), 0) ** 4 + random.normal(0, 0.02, samples)
    # With equal peaks both ways, a division by the largest sample is the same for either sign.
    pulses[samples // 2 : samples // 2 + 2] = 0.9, -0.9
    clips = np.array([pulses, -pulses, np.roll(pulses, 1), random.permutation(pulses)], np.float32)
    prober = Prober(model, audio, PROBE_SAMPLES)
    start = between(serializer.unpack(model.content), model.graph.inputs, tensors)
    for results in zip(*prober.run(serializer.serialize(start), map(prober.inputs, clips)), strict=True):
        own, *others = (np.nan_to_num(x.astype(float), posinf=0, neginf=0) for x in results)
        negated, delayed, shuffled = (np.linalg.norm((x - own).ravel()) for x in others)
        is_changed = shuffled > 0.01 * np.linalg.norm(own.ravel())
        if is_changed and negated <= _BY_SIGN * shuffled and delayed <= _BY_DELAY * shuffled:
            return True
    return False


def _bottlenecks(model: ForeignModel) -> list[int]:
    """Returns some tensors through which all that the model knows of its input passes."""
    ops = [op for op in model.ops if op.kind != "SHAPE"]
    last_use = {index: place for place, op in enumerate(ops) for index in op.inputs}
    last_use |= {int(index): len(ops) for index in model.graph.outputs}
    live, found = set(map(int, model.graph.inputs)), []
    for place, op in enumerate(ops):
        if op.is_custom:
            break
        if live.intersection(op.inputs):
            live = {index for index in (*live, *op.outputs) if last_use.get(index, -1) > place}
            info = operators.info_of(model.graph.tensors[min(live)]) if len(live) == 1 else None
            found += [*live] if info and (info.dtype == "float32" or info.scale) else []
    return list(dict.fromkeys(found[:: -math.ceil((len(found) or 1) / _MOST_TENSORS)]))
