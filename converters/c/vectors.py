"""What makes a test vector worth exporting: a device that is right passes it, and no constant output does."""

from collections.abc import Iterable, Sequence

import numpy as np

from tflite_mel.errors import warn
from tflite_mel.reference.driver import reference_features
from tflite_mel.runtime.flatbuffer import TensorInfo
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.sessions import Session

from ..verification.clips import as_spec_takes_it


def reference_codes(audio: np.ndarray, front_end: Model) -> np.ndarray:
    """Returns the reference's features of audio that has the model's input type, in the model's output type."""
    features = reference_features(as_spec_takes_it(front_end.inputs[0].dequantize(audio), front_end), front_end.spec)
    return front_end.outputs[0].quantize(features).astype(front_end.outputs[0].dtype)


def rows_of(session: Session, inputs: Iterable[np.ndarray], states: Sequence[TensorInfo]) -> np.ndarray:
    """Runs a model on each input in turn, from a state of zeros if it has one. Each first output is a flat row."""
    state, rows = [np.zeros(info.shape, info.dtype) for info in states], []
    for chunk in inputs:
        results = session.run([chunk, *state])
        state = results[len(results) - len(state) :]
        rows.append(results[0].ravel())
    return np.array(rows)


def steady_rows(rows: np.ndarray, on_other_kernels: np.ndarray, tolerance: float) -> np.ndarray:
    """Marks the rows that other rounding leaves well within the tolerance."""
    return abs(rows.astype(float) - on_other_kernels).max(1) <= tolerance / 2


def rules_out_constants(values: np.ndarray, tolerance: float) -> bool:
    """Returns whether two rows of `values` lie so far apart that no one row is within `tolerance` of both."""
    return len(values) > 1 and bool(np.ptp(values.astype(float), axis=0).max() > 2 * tolerance)


def score_tolerance(rows: np.ndarray, scores: TensorInfo) -> float:
    """Returns how far a device's scores may be from `rows`, in the rows' own units.

    A classifier magnifies any rounding before it.
    """
    real = scores.dequantize(rows).astype(float)
    size, change = abs(real).max(), np.ptp(real, axis=0).max()
    return 0.05 * max(np.clip(5 * change, size / 100, size), 255 * (scores.scale or 0), 1e-30) / (scores.scale or 1)


def warn_of_no_self_test(results: str, *files: str) -> None:
    """Tells the user that these `files` are left out, since no sound changes the model's `results`."""
    warn(
        f"No sound was found that changes this model's {results}, so a self-test would pass with code that does "
        f"nothing. The export has no {' and no '.join(files)}. Compare your device's {results} for a recording of "
        "your own with those of tflite-mel extract."
    )
