"""The self-test of a joined model's C: a sound whose scores lie far from those of silence, and an example to run it."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from tflite_mel.runtime.model import Model

from ..compiled_joined import CompiledJoinedSession
from ..reference_scores import ReferenceScores
from ..sounds import sounds_that_move_scores
from ..text import float_literal, literals, signed
from ..vectors import reference_codes, rules_out_constants, score_tolerance, steady_rows
from .code import filled, template

FILES = ("test_vector.h", "example.c")
_NO_AUDIO = "const ${name}_sample_t *const silence = NULL;"
_ZEROS = "static ${name}_sample_t silence[${NAME}_TEST_SAMPLES * ${NAME}_CHANNELS];"


@dataclass(frozen=True)
class JoinedVector:
    """A sound in the model's input type, and what `classify` must give for it and for silence, as two rows."""

    sound: np.ndarray
    scores: np.ndarray
    tolerance: float
    #: The first class that the detector reports, or -1.
    event: int

    def files(self, joined: Model, name: str) -> dict[str, str]:
        """Returns the test vector and the example."""
        values = {
            "name": name,
            "NAME": name.upper(),
            "samples": len(self.sound),
            "tolerance": int(self.tolerance) if joined.outputs[0].scale else float_literal(self.tolerance),
            "event": self.event,
            "audio": literals(self.sound),
            "scores": literals(self.scores),
            "silence": _NO_AUDIO if joined.options.stream else _ZEROS,
        }
        return signed({f"{name}_{file}": filled(template(f"joined_{file}"), values) for file in FILES})


def joined_vector(joined: Model, front_end: Model, session: CompiledJoinedSession | None) -> JoinedVector | None:
    """Returns the first vector that no constant passes, if there is one."""
    reference, quiet_calls = ReferenceScores(joined, front_end), joined.silence_calls

    def classified(clip: np.ndarray) -> tuple[np.ndarray, int]:
        silence = np.zeros_like(clip, shape=(quiet_calls * (joined.options.stream or 0), *clip.shape[1:]))
        calls = reference.of(np.concatenate([silence, clip, silence]), partial(reference_codes, front_end=front_end))
        calls = calls[quiet_calls - (joined.warm_up_calls or 0) :]
        events = (int(outputs[len(joined.labels or ())].item()) for outputs in calls if joined.detector)
        return np.max([outputs[0].ravel() for outputs in calls], 0), next((each for each in events if each >= 0), -1)

    for sound in sounds_that_move_scores(joined, quiet_calls):
        clips = sound, np.zeros_like(sound)
        (heard, event), (at_rest, _) = map(classified, clips)
        tolerance = score_tolerance(scores := np.stack([heard, at_rest]), joined.outputs[0])
        in_c = np.stack([session.run([clip[None]])[0].ravel() for clip in clips]) if session else scores
        if steady_rows(scores, in_c, tolerance).all() and rules_out_constants(scores, tolerance):
            if session and joined.detector:
                session.run([sound[None]])
                # An event that rounding decides would fail a device that is right.
                event = event if session.next_event() == event else -1
            return JoinedVector(sound, scores, tolerance, event)
    return None
