"""A joined model taken apart again, so that its front end can be C and its classifier run on TFLite Micro."""

import math
from collections.abc import Callable

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.runtime import flatbuffer
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.sessions import open_session

from ..joined.parts import classifiers_of, front_end_of
from .compiled import CompiledSession
from .micro_export import MicroModel, filled, sample_check, states_and_events
from .reference_scores import features_of_calls
from .sounds import sounds_that_move_scores
from .standalone.program import output_run
from .text import C_TYPES, float_literal, listed, literals, string_literal
from .vectors import reference_codes, rows_of, rules_out_constants, score_tolerance, steady_rows, warn_of_no_self_test

#: The glue copies at most this many samples at a time, on their way to the front end.
_PIECE_SAMPLES = 512


class Parts:
    """A joined model's two parts. `front_end` is a stand-in, with only the right Spec and types."""

    def __init__(self, joined: Model) -> None:
        if joined.options.batch > 1:
            raise MelError("The C takes one clip at a time. Join a front end that was converted without --batch.")
        if joined.metadata.get("windows", {}).get("samples"):
            raise MelError(
                "With --network micro, the C keeps no sliding window of audio. Leave that flag out, or export the "
                "model that join gives without --stream, and call its classify on your latest samples."
            )
        self._joined = joined
        self._content = content = classifiers_of(joined)
        self._inputs, [self._scores, *_] = flatbuffer.inputs_and_outputs(content)
        if self._scores.dtype not in C_TYPES:
            raise MelError(f"The classifier's first output is {self._scores.dtype}. It must hold scores.")
        try:
            self._classifier = MicroModel(content)
        except MelError as error:
            raise MelError(f"The classifier does not run on TFLite Micro. {error}") from None
        self.front_end = front_end_of(joined)

    def sources(self, name: str, session: CompiledSession | None) -> dict[str, str]:
        """Returns the classifier as an array, the glue, and an example. `session` runs the front end's C."""
        joined, info, labels = self._joined, self._scores, (self._joined.labels or [[]])[0]
        values: dict[str, object] = {
            "description": "The classifier of a joined model",
            "tensors": f"// Its input is the features, in the layout that {name}_run writes.",
            "is_sound": sample_check(name, joined.inputs[0]),
            "score_type": C_TYPES[info.dtype],
            "score_shape": list(info.shape),
            "score_count": math.prod(info.shape),
            "score_scale": float_literal(info.scale or 1),
            "score_zero_point": info.zero_point,
            "label_count": len(labels),
            "labels": listed([*map(string_literal, labels), "nullptr"]),
        }
        values["scores"] = filled("scores.h", name, values).rstrip()
        if layout := joined.stream_layout:
            values |= {
                "call_samples": joined.options.stream,
                "piece_samples": min(joined.inputs[0].shape[1], _PIECE_SAMPLES),
                "call_frames": self._inputs[0].shape[1 + self.front_end.timing.time_axis],
                "run": output_run(joined.spec.graph),
                "warm_up_frames": layout.warm_up_frames,
                "warm_up_calls": layout.warm_up_calls,
                "silence_calls": joined.silence_calls,
                "states": states_and_events(name, joined, self._inputs[1:]),
            }
        else:
            samples = joined.inputs[0].shape[1]
            values |= {"clip_samples": samples, "classify_step": joined.clips.step if joined.clips else samples}
            values["feature_count"] = math.prod(self._inputs[0].shape)
        glue = ["classifier.h"]
        if vector := self._test_vector(session):
            values |= vector
            values["expected_scores"] = filled("expected_scores.h", name, self._classifier.values | vector).rstrip()
            glue.append("classifier_example.cc")
        else:
            warn_of_no_self_test("scores", f"{name}_classifier_example.cc")
        return self._classifier.sources(name, {file: f"live_{file}" if layout else file for file in glue}, values)

    def _test_vector(self, session: CompiledSession | None) -> dict[str, object]:
        """Returns the templates' values for a sound and two rows of scores that are far apart, if any has them."""
        joined, states, silence_calls = self._joined, self._inputs[1:], self._joined.silence_calls

        def in_c(audio: np.ndarray) -> np.ndarray:
            return session.run([audio[None]])[0][0] if session else self._reference(audio)

        for sound in sounds_that_move_scores(joined, silence_calls):
            rows = rows_of(self._classifier.new_session(), self._fed(sound, self._reference), states)[silence_calls:]
            others = rows_of(open_session(self._content), self._fed(sound, in_c), states)[silence_calls:]
            tolerance = score_tolerance(rows, self._scores)
            steady = np.flatnonzero(steady_rows(rows, others, tolerance))
            if rules_out_constants(rows[steady], tolerance):
                widest = rows[steady, np.ptp(rows[steady].astype(float), axis=0).argmax()]
                first, second = sorted(steady[[widest.argmin(), widest.argmax()]])
                return {
                    "test_sound": literals(sound),
                    "test_calls": len(sound) // joined.inputs[0].shape[1],
                    "first_row": first,
                    "second_row": second,
                    "test_scores": "\n".join(f"  {{\n{literals(rows[at])}\n  }}," for at in (first, second)),
                    "test_tolerance": float_literal(tolerance),
                }
        return {}

    def _reference(self, audio: np.ndarray) -> np.ndarray:
        return reference_codes(audio, self.front_end)

    def _fed(self, sound: np.ndarray, features_of: Callable[[np.ndarray], np.ndarray]) -> list[np.ndarray]:
        """Returns the classifier's inputs in the example: a sound and then silence, or a stream between silences."""
        joined = self._joined
        silence = np.zeros_like(sound, shape=(joined.silence_calls * joined.inputs[0].shape[1], *sound.shape[1:]))
        clips = [np.concatenate([silence, sound, silence])] if joined.stream_layout else [sound, np.zeros_like(sound)]
        return [x for clip in clips for x in features_of_calls(joined, self.front_end, clip, features_of)]
