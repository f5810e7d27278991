"""A joined model taken apart again, so that its front end can be C and its classifier run on TFLite Micro."""

import copy
import math

import numpy as np

from tflite_mel.errors import MelError
from tflite_mel.runtime import flatbuffer
from tflite_mel.runtime.model import Model

from ..editing.splice import without_front_end
from ..tflite import packing
from .micro_export import MicroModel
from .text import C_TYPES, float_literal, listed, literals, string_literal

_TEMPLATES = {
    "model.h": "classifier_model.h",
    "model.c": "model.c",
    "ops.h": "ops.h",
    "classifier.h": "classifier.h",
    "classifier_example.cc": "classifier_example.cc",
}


class Parts:
    """`front_end` stands for the first part where only its Spec and its types matter."""

    def __init__(self, joined: Model) -> None:
        if joined.options.batch > 1:
            raise MelError("The C takes one clip at a time. Join a front end that was converted without --batch.")
        graph = packing.unpack(joined.content)
        without_front_end(graph)
        content = packing.serialize(graph)
        [self._features], [self._scores, *_] = flatbuffer.inputs_and_outputs(content)
        if self._scores.dtype not in C_TYPES:
            raise MelError(f"The classifier's first output is {self._scores.dtype}. It must hold scores.")
        try:
            self._classifier = MicroModel(content)
        except MelError as error:
            raise MelError(f"The classifier does not run on TFLite Micro. {error}") from None
        self._labels = (joined.labels or [[]])[0]
        self.front_end = copy.copy(joined)
        self.front_end.labels, self.front_end.outputs = None, (self._features,)

    def sources(self, name: str, test_features: np.ndarray) -> dict[str, str]:
        """The classifier as an array, the glue, and an example that expects the scores of these features."""
        info, scores = self._scores, self._classifier.session.run([test_features.reshape(self._features.shape)])[0]
        # Features and kernels round a little differently on a device, which a classifier magnifies.
        span = max(float(abs(info.dequantize(scores).astype(float)).max()), 255 * (info.scale or 0), 1e-30)
        values: dict[str, object] = {
            "clip_samples": self.front_end.options.samples or self.front_end.inputs[0].shape[1],
            "feature_count": test_features.size,
            "score_type": C_TYPES[info.dtype],
            "score_shape": list(info.shape),
            "score_count": math.prod(info.shape),
            "score_scale": float_literal(info.scale or 1),
            "score_zero_point": info.zero_point,
            "label_count": len(self._labels),
            "labels": listed([*map(string_literal, self._labels), "nullptr"]),
            "test_scores": literals(scores),
            "test_tolerance": float_literal(0.05 * span / (info.scale or 1)),
        }
        return self._classifier.sources(name, _TEMPLATES, values)
