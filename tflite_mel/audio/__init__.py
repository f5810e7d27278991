"""Audio files and arrays, as mono float32 at full scale 1."""

from typing import TYPE_CHECKING

from tflite_mel.lazy import lazy_names

__all__ = ["load_audio"]

if TYPE_CHECKING:
    from tflite_mel.audio.loader import load_audio
else:
    # Imported on first use, since `Extractor` loads this package and must not need the decoders.
    __getattr__ = lazy_names(__name__, {"load_audio": "loader"})
