"""Representative datasets that are made of TensorFlow's objects. It is imported only if the caller has loaded that."""

from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from tflite_mel.errors import MelError


def is_tensor(value: Any) -> bool:
    """Returns whether the value is a TensorFlow tensor, eager or not."""
    return bool(tf.is_tensor(value))


def value_of(sample: Any, session: Any) -> Any:
    """Returns a tensor's value, or any other sample as it is."""
    if tf.is_symbolic_tensor(sample):
        return _session(session).run(sample)
    return sample.numpy() if tf.is_tensor(sample) else sample


def iterable(dataset: Any, session: Any) -> Any:
    """Returns a tf.data.Dataset in graph mode as its elements' values, or any other dataset as it is."""
    is_in_graph = isinstance(dataset, tf.data.Dataset) and not tf.executing_eagerly()
    return _elements(dataset, _session(session)) if is_in_graph else dataset


def _elements(dataset: tf.data.Dataset, session: Any) -> Iterator[Any]:
    # A session is TensorFlow 1's, so only that API can read from one.
    iterator = tf.compat.v1.data.make_initializable_iterator(dataset)
    element = iterator.get_next()
    session.run(iterator.initializer)
    try:
        while True:
            yield session.run(element)
    except tf.errors.OutOfRangeError:
        return


def _session(given: Any) -> Any:
    session = given or tf.compat.v1.get_default_session()
    if session is None:
        raise MelError("The dataset holds graph-mode tensors. Pass their session, as session=.")
    return session
