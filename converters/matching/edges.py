"""Finds the padding: the rule that starts the frames where they start, and makes as many as there are."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.ir.framing import PadMode
from tflite_mel.spec import Spec
from tflite_mel.stages.waveform import Waveform

from .digit_cost import shortest_between
from .evidence import Evidence
from .guess import NO_FLOOR, WINDOW_PARAMETERS, Guess
from .target import TINY, Target, as_good


@dataclass(frozen=True)
class Framed:
    """A Spec up to its linear bands, and what it gives for the clip."""

    spec: Spec
    guess: Guess
    bands: np.ndarray
    log_energy: np.ndarray | None


def framed(evidence: Evidence, matrix: np.ndarray, guesses: list[Guess], fitted: np.ndarray) -> Framed | None:
    """`matrix` is the features in the domain that the guesses were fitted in, on the frames `fitted`."""
    options = [(spec, guess) for guess in guesses for spec in _paddings(evidence, _linear_spec(guess, evidence))]
    options.sort(key=lambda option: _oddness(option[0]))
    tried: dict[tuple[Any, ...], tuple[float, Framed]] = {}
    for spec, guess in options:
        framing, count = spec.graph.timing.steps, _frame_count(spec, len(evidence.audio))
        is_padded = framing.before > 0 or framing.after > 0
        # Where the clip does not tell, the first wins. Only Kaldi pads around midpoints, and it mirrors.
        usual = "symmetric" if spec.frames.padding == "midpoints" else "zeros"
        modes = (usual, *get_args(PadMode)) if is_padded else ["zeros"]
        for start, mode in itertools.product(
            ("zero", "extrapolated") if spec.waveform.preemphasis else ["zero"], modes
        ):
            key = (guess.preemphasis_in_frame, start, mode, count, spec.waveform.samples)
            edge = {"frames.pad_mode": mode, "waveform.preemphasis_start": start}
            if key not in tried and evidence.is_long_enough(padded := spec.replace(edge)):
                columns = evidence.reference(padded)[:count]
                bands, log_energy = (columns[:, 1:], columns[:, 0]) if guess.energy else (columns, None)
                found = Framed(padded, _for_whole_clip(guess, bands, fitted), bands, log_energy)
                tried[key] = Target(matrix[:count], found.guess, bands).error(found.guess, bands, log_energy), found
    best = min((error for error, _ in tried.values()), default=0.0)
    return next((found for error, found in tried.values() if as_good(error, best)), None)


def _for_whole_clip(guess: Guess, bands: np.ndarray, fitted: np.ndarray) -> Guess:
    """Offsets and floors are measured from the strongest value, and the fitted frames may not hold the clip's."""
    ratio = (bands[np.minimum(fitted, len(bands) - 1)].max() + TINY) / (bands.max() + TINY)
    floors = {name: level for name in ("offset_db", "floor_db") if (level := getattr(guess, name)) > NO_FLOOR}
    return guess.but(**{name: level + 20 / guess.power * math.log10(ratio) for name, level in floors.items()})


def _linear_spec(guess: Guess, evidence: Evidence) -> dict[str, Any]:
    parameter = float(f"{guess.window_parameter * (guess.span if guess.window == 'gaussian' else 1):.8g}")
    in_frame = guess.preemphasis * guess.preemphasis_in_frame
    mel = guess.mel(evidence.sample_rate)
    return {
        "sample_rate": evidence.sample_rate,
        "waveform": {"preemphasis": guess.preemphasis - in_frame},
        "frames": {
            "length": guess.length,
            "hop": guess.hop,
            "padding": (-round(guess.first), 0),
            "remove_mean": guess.remove_mean,
            "preemphasis": in_frame,
        },
        "window": {
            "kind": guess.window,
            "periodic": guess.periodic,
            "parameter": parameter if guess.window in WINDOW_PARAMETERS else None,
        },
        "spectrum": {"n_fft": guess.n_fft, "power": guess.power},
        "mel": dict(mel) if guess.bands else None,
        "energy": guess.energy and {"raw": guess.energy == "raw", "floor": 1e-37},
    }


def _paddings(evidence: Evidence, fields: dict[str, Any]) -> Iterator[Spec]:
    frames, samples = fields["frames"], len(evidence.audio)
    before, hop, count = frames["padding"][0], frames["hop"], len(evidence.matrix)
    for framed_by, span in (("window", frames["length"]), ("n_fft", fields["spectrum"]["n_fft"])):
        left = before + (span - frames["length"]) // 2
        least = max(0, (count - 1) * hop + span - left - samples)
        rules = ["none", "center", "end", "midpoints", (left, left), (left, 0), (left, least)]
        # python_speech_features, whose bank is snapped, pads the end until the last sample is in a frame.
        rules += [(0, hop - 1)] * _is_snapped(fields["mel"])
        for padding, drop_last in itertools.product(rules, (False, True)):
            rule = {"padding": padding, "framed_by": framed_by, "drop_last": drop_last}
            try:
                spec = Spec(**{**fields, "frames": frames | rule})
                if spec.graph.timing.steps.before == before:
                    yield from _with_as_many_frames(evidence, spec)
            except MelError:
                continue


def _is_snapped(mel: dict[str, Any] | None) -> bool:
    return mel is not None and mel["triangles"] == "bins"


def _frame_count(spec: Spec, samples: int) -> int:
    """Before any `length` stage."""
    return spec.graph.timing.steps.count(spec.waveform.samples or samples)


def _with_as_many_frames(evidence: Evidence, spec: Spec) -> Iterator[Spec]:
    count, matrix = _frame_count(spec, len(evidence.audio)), evidence.matrix
    if count == len(matrix):
        yield spec
        return
    if 0 < count < len(matrix) and np.ptp(matrix[count:]) == 0:
        yield spec.replace({"length": {"frames": len(matrix), "pad_value": float(matrix[-1, 0])}})
    yield with_samples_for(spec, len(matrix))


def with_samples_for(spec: Spec, frames: int) -> Spec:
    """Pads or cuts the audio to a length that gives so many frames: whole seconds, if they do."""
    steps = spec.graph.timing.steps
    low = steps.samples_for(frames)
    high = low + steps.hop - 1
    seconds = high // spec.sample_rate * spec.sample_rate
    return with_samples(spec, seconds if seconds >= low else shortest_between(low, high))


def with_samples(spec: Spec, samples: int) -> Spec:
    """First of all, it pads or cuts the audio to this length."""
    if spec.slots or isinstance(spec.stages[0], Waveform):
        return spec.replace({"waveform.samples": samples})
    return Spec(sample_rate=spec.sample_rate, stages=[Waveform(samples=samples), *spec.stages])


def pads_to_whole_frame(spec: Spec) -> bool:
    """Whether it has both the bank and the padding of python_speech_features."""
    return bool(spec.mel and spec.mel.triangles == "bins" and spec.frames.padding == (0, spec.frames.hop - 1))


def _oddness(spec: Spec) -> float:
    """A rule that was made to fit this clip says little about another."""
    padding, samples = spec.frames.padding, spec.waveform.samples
    odd_padding: float = 0 if isinstance(padding, str) else 2 if padding[0] == padding[1] or not padding[1] else 9
    if pads_to_whole_frame(spec):
        # That library emphasises the signal by default. Without that, the plain rules come first.
        odd_padding = -1 if spec.waveform.preemphasis and not spec.mel.keep_peaks else 0.5
    odd_samples = 0 if not samples else 3 if samples % spec.sample_rate == 0 else 6
    return odd_padding + odd_samples + spec.frames.drop_last + 4 * bool(spec.length)
