"""The stages that one of a Spec's several results needs."""

from collections.abc import Sequence

from tflite_mel.errors import MelError
from tflite_mel.stages import Stage
from tflite_mel.stages.chain import every_stage, with_origins
from tflite_mel.stages.keep import Keep
from tflite_mel.stages.recall import Recall


def place_of(label: str, stages: Sequence[Stage]) -> int:
    """Returns the index of the last `keep` stage that has this label."""
    places = [place for place, stage in enumerate(stages) if isinstance(stage, Keep) and stage.label == label]
    if not places:
        raise MelError(f"'results' names the label '{label}', but no 'keep' outside the branches has it. Add one.")
    return places[-1]


def stages_for(label: str, stages: Sequence[Stage]) -> list[Stage]:
    """Returns the stages that lead to the `keep` with this label, without those that only other results need."""
    needed = _needed(stages[: place_of(label, stages)])
    # Where the stages between them are gone, a `recall` fetches what is at hand.
    pairs = zip([None, *needed], needed, strict=False)
    idle = [isinstance(a, Keep) and isinstance(b, Recall) and a.label == b.label for a, b in pairs]
    return _needed([stage for stage, is_idle in zip(needed, idle, strict=True) if not is_idle])


def _needed(stages: Sequence[Stage]) -> list[Stage]:
    """Returns the stages that the last one's result comes from."""
    found, labels, is_needed = list[Stage](), set[str](), True
    for stage in reversed(stages):
        if isinstance(stage, Keep):
            if stage.label in labels:
                labels.remove(stage.label)
                found.append(stage)
                is_needed = True
        elif is_needed:
            labels |= {own.label for _, own in every_stage(with_origins([stage])) if isinstance(own, Recall)}
            found.append(stage)
            is_needed = not isinstance(stage, Recall)
    return found[::-1]
