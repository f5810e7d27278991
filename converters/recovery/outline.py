"""A recovered Spec in one line, as `inspect` and `replace` print it."""

from collections.abc import Sequence

from tflite_mel.spec import Spec
from tflite_mel.stages.base import Stage
from tflite_mel.stages.branches import Branches


def in_one_line(spec: Spec) -> str:
    """Returns a Spec's rate, and its stages' names with their main sizes."""
    return f"{spec.sample_rate} Hz: {_names(spec.stages)}"


def _names(stages: Sequence[Stage]) -> str:
    def name(stage: Stage) -> str:
        if isinstance(stage, Branches):
            return f"({' | '.join(map(_names, stage.paths))})"
        keys = ("length", "hop", "n_fft", "bands", "coefficients")
        sizes = "/".join(str(size) for key in keys if isinstance(size := getattr(stage, key, None), int))
        return f"{stage.name} {sizes}".strip()

    return ", ".join(map(name, stages)) or "as it is"
