"""The two references: NumPy's, which is always there, and the full TensorFlow graph."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from tflite_mel.reference.arrays import Arrays
from tflite_mel.reference.driver import reference_features
from tflite_mel.spec import Spec


@dataclass(frozen=True)
class Reference:
    """A reference's `name` in reports, and the function that gives its `features` of a clip."""

    name: str
    features: Callable[[np.ndarray, Spec], np.ndarray]


NUMPY = Reference(Arrays.name, reference_features)


def fullest_reference() -> Reference:
    """Returns TensorFlow's reference if TensorFlow is installed and can run eagerly, and otherwise NumPy's."""
    try:
        import tensorflow as tf

        from tflite_mel.reference.tf_signal import TensorFlowArrays
    except ImportError:
        return NUMPY

    def in_eager_mode(job: Callable[[], np.ndarray]) -> np.ndarray:
        if tf.executing_eagerly():
            return job()
        # The caller is building a TensorFlow 1 graph. That holds for its own thread alone.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(job).result()

    def features(clip: np.ndarray, spec: Spec) -> np.ndarray:
        return in_eager_mode(lambda: reference_features(clip, spec, TensorFlowArrays()))

    return Reference(TensorFlowArrays.name, features) if in_eager_mode(tf.executing_eagerly) else NUMPY
