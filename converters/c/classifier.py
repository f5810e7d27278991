"""A joined model taken apart again, so that its front end can be C and its classifier run on TFLite Micro."""

import math

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.reference.driver import reference_features
from tflite_mel.runtime import flatbuffer
from tflite_mel.runtime.model import Model

from ..editing.parts import classifiers_of, front_end_of
from ..verification.clips import as_spec_takes_it
from .micro_export import MicroModel, filled
from .standalone.program import output_run
from .text import C_TYPES, float_literal, listed, literals, string_literal

_TEMPLATES = {"model.h": "classifier_model.h", "model.c": "model.c", "ops.h": "ops.h"}


class Parts:
    """`front_end` stands for the first part where only its Spec and its types matter."""

    def __init__(self, joined: Model) -> None:
        if joined.options.batch > 1:
            raise MelError("The C takes one clip at a time. Join a front end that was converted without --batch.")
        if joined.metadata.get("windows", {}).get("samples"):
            raise MelError(
                "The C keeps no sliding window of audio. Export the model that join gives without --stream, and call "
                "its classify on your latest samples."
            )
        self._joined, content = joined, classifiers_of(joined)
        self._inputs, [self._scores, *_] = flatbuffer.inputs_and_outputs(content)
        if self._scores.dtype not in C_TYPES:
            raise MelError(f"The classifier's first output is {self._scores.dtype}. It must hold scores.")
        try:
            self._classifier = MicroModel(content)
        except MelError as error:
            raise MelError(f"The classifier does not run on TFLite Micro. {error}") from None
        self.front_end = front_end_of(joined, self._inputs[0])

    def sources(self, name: str, test_audio: np.ndarray, test_features: np.ndarray) -> dict[str, str]:
        """The classifier as an array, the glue, and an example that expects the scores of the test vector."""
        joined, info, labels = self._joined, self._scores, (self._joined.labels or [[]])[0]
        if layout := joined.stream_layout:
            scores, prefix = self._first_scores(test_audio, layout.warm_up_frames), "live_"
            values: dict[str, object] = {
                "call_samples": joined.options.stream,
                "call_frames": self._inputs[0].shape[1 + self.front_end.timing.time_axis],
                "run": output_run(joined.spec.graph),
                "warm_up_frames": layout.warm_up_frames,
                "warm_up_calls": layout.warm_up_calls,
                "state_size": self._inputs[1].shape[1],
            }
        else:
            scores, prefix = self._classifier.session.run([test_features.reshape(self._inputs[0].shape)])[0], ""
            values = {"clip_samples": joined.inputs[0].shape[1], "feature_count": test_features.size}
        # Features and kernels round a little differently on a device, which a classifier magnifies.
        span = max(float(abs(info.dequantize(scores).astype(float)).max()), 255 * (info.scale or 0), 1e-30)
        values |= {
            "score_type": C_TYPES[info.dtype],
            "score_shape": list(info.shape),
            "score_count": math.prod(info.shape),
            "score_scale": float_literal(info.scale or 1),
            "score_zero_point": info.zero_point,
            "label_count": len(labels),
            "labels": listed([*map(string_literal, labels), "nullptr"]),
            "test_scores": literals(scores),
            "test_tolerance": float_literal(0.05 * span / (info.scale or 1)),
        }
        values["scores"] = filled("scores.h", name, values).rstrip()
        glue = {file: prefix + file for file in ("classifier.h", "classifier_example.cc")}
        return self._classifier.sources(name, _TEMPLATES | glue, values)

    def _first_scores(self, test_audio: np.ndarray, warm_up_frames: int) -> np.ndarray:
        """Of a stream of the test vector, repeated."""
        joined, (taken, kept), axis = self._joined, self._inputs, self.front_end.timing.time_axis
        audio = np.resize(joined.inputs[0].dequantize(test_audio), (joined.min_samples, *test_audio.shape[1:]))
        features = np.moveaxis(reference_features(as_spec_takes_it(audio, joined), joined.spec), axis, 0)
        frames = np.concatenate([np.zeros((warm_up_frames, *features.shape[1:])), features])
        state, count = np.zeros(kept.shape, kept.dtype), taken.shape[1 + axis]
        for call in range(1 + (joined.warm_up_calls or 0)):
            # The last call's frames may run past those that its scores come from, and so past the audio.
            chunk = frames.take(range(call * count, (call + 1) * count), 0, mode="clip")
            codes = taken.quantize(np.moveaxis(chunk, 0, axis)[None]).astype(taken.dtype)
            scores, *_, state = self._classifier.session.run([codes, state])
        return scores
