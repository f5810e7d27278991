"""Going back to an earlier result."""

from pydantic import Field

from tflite_mel.errors import MelError
from tflite_mel.ir.signal import Signal
from tflite_mel.reference.arrays import Array, Arrays
from tflite_mel.stages.base import Stage
from tflite_mel.stages.keep import Keep, Label


class Recall(Stage, kind="recall"):
    """Sets its input aside, and gives what an earlier `keep` was given. It may start a path of `branches`."""

    label: Label = Field(description="The label that `keep` gave.")

    takes = Keep.takes
    examples = [{"label": "earlier"}]

    def build(self, x: Signal) -> Signal:
        kept = x.notes.get("kept", {})
        if self.label not in kept:
            known = f"Those so far are {', '.join(kept)}." if kept else "Put one after the result that you want."
            raise MelError(f"No 'keep' before '{x.origin.key}' has the label '{self.label}'. {known}")
        return kept[self.label].described(origin=x.origin).noting(kept=kept)

    def compute_reference(self, x: Array, xp: Arrays) -> Array:
        earlier, notes = xp.notes["kept"][self.label]
        xp.notes = {**notes, "kept": xp.notes["kept"]}
        return earlier
