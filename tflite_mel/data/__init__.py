"""Features for a whole corpus, and readers for them."""

from typing import TYPE_CHECKING

from tflite_mel.lazy import lazy_names

if TYPE_CHECKING:
    from tflite_mel.data.indexed import FeatureDataset
    from tflite_mel.data.reader import read_audio, read_dataset
    from tflite_mel.data.transform import make_preprocessing_fn

__all__ = ["FeatureDataset", "make_preprocessing_fn", "read_audio", "read_dataset"]

_MODULES = {
    "FeatureDataset": "indexed",
    "make_preprocessing_fn": "transform",
    "read_audio": "reader",
    "read_dataset": "reader",
}
if not TYPE_CHECKING:
    __getattr__ = lazy_names(__name__, _MODULES, extra="convert")
