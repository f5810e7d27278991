"""A name for a result, so that later stages can go back to it."""

from typing import Annotated

from pydantic import Field

from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import ANY_VALUES, Stage

Label = Annotated[str, Field(pattern=r"^\w{1,64}$")]


class Keep(Stage, kind="keep"):
    """Passes its input on, and keeps it under a label for `recall`. A label from inside `branches` ends with its path.

    With these two stages, a Spec can hold any graph.
    """

    label: Label = Field(description="Letters, digits and underscores.")

    takes = (*ANY_VALUES, "patches", "the output")
    examples = [{"label": "mel"}]

    def build(self, x: Signal) -> Signal:
        return x.noting(kept={**x.notes.get("kept", {}), self.label: x})

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        xp.notes["kept"] = {**xp.notes.get("kept", {}), self.label: (x, dict(xp.notes))}
        return x
