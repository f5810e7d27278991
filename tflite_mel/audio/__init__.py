"""Audio files, as mono float32 at full scale 1."""

from tflite_mel.audio.loading import load_audio

__all__ = ["load_audio"]
