"""Checks, converts and cuts arrays of audio, as people pass them."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from tflite_mel.errors import MelError, warn
from tflite_mel.ir.timing import Clips

#: No recording at full scale 1 peaks this high, and nearly every one at 16-bit scale does.
SUSPECT_PEAK = 16.0
#: Beyond this, a power spectrum could overflow float32.
IMPOSSIBLE_PEAK = 1e10


def as_array(audio: ArrayLike) -> np.ndarray:
    """Returns `audio` as float32 in its own shape. int16 is taken as PCM."""
    try:
        array = np.asarray(audio)
    except (ValueError, TypeError):
        raise MelError("Audio must be an array of numbers, with rows of equal length.") from None
    if array.dtype.kind == "f":
        if array.dtype == np.float32:
            return array
        with np.errstate(over="ignore"):
            return array.astype(np.float32)
    if array.dtype.kind == "i" and array.dtype.itemsize == 2:
        return array * np.float32(1 / 32768)
    if array.dtype.kind in "iu":
        if not array.any():
            return array.astype(np.float32)
        raise MelError(
            f"The full scale of {array.dtype} audio is unknown. Pass int16 PCM, or floats at full scale 1 "
            "(divide 16-bit values by 32768)."
        )
    if array.dtype.kind in "US" or hasattr(audio, "__fspath__"):
        raise MelError("Audio must be an array of samples. Read a file with load_audio(path, sample_rate=...).")
    raise MelError(f"Audio must be floats or int16, not {array.dtype}.")


def as_mono(audio: ArrayLike) -> np.ndarray:
    """Returns `audio` as one channel of float32 at full scale 1."""
    array = as_array(audio)
    if array.ndim == 2 and 1 in array.shape:
        array = array.reshape(-1)
    if array.ndim != 1:
        raise MelError(
            f"Audio must be one channel of samples, but its shape is {array.shape}. "
            "Pick a channel or average them, or pass several clips to Extractor.batch()."
        )
    return array


def as_channels(audio: ArrayLike, channels: int) -> np.ndarray:
    """Returns `audio` as float32 [samples, channels], or as [samples] if `channels` is 1."""
    if channels == 1:
        return as_mono(audio)
    array = as_array(audio)
    if array.size and array.shape[1:] != (channels,):
        fix = f"Reshape interleaved audio to (-1, {channels}), and give mono audio in each channel."
        fix = "Transpose it." if array.ndim == 2 and len(array) == channels else fix
        raise MelError(f"This model takes audio as [samples, {channels}], but its shape is {array.shape}. {fix}")
    return array.reshape(-1, channels)


def in_each_channel(mono: np.ndarray, channels: int) -> np.ndarray:
    """Repeats `mono` in each channel, so that mixing down gives it back. Channels that are apart stay so."""
    return mono if channels == 1 or mono.ndim > 1 else np.repeat(mono[:, None], channels, 1)


def peak(audio: np.ndarray, name: str = "The audio", *, first: int = 0) -> float:
    """Returns the largest magnitude, and raises if it is not finite.

    `first` is the number of the array's first sample in its recording.
    """
    highest = max(float(audio.max()), -float(audio.min())) if audio.size else 0.0
    if not highest < IMPOSSIBLE_PEAK:
        where = int(np.argmin(abs(audio) < IMPOSSIBLE_PEAK))
        sample = first + where // audio[0].size
        raise MelError(f"{name} holds {audio.flat[where]} at sample {sample}. Samples must be finite, at full scale 1.")
    return highest


def checked_mono(audio: ArrayLike) -> np.ndarray:
    """Returns `audio` as mono float32, and warns if its values look like 16-bit ones."""
    return checked_channels(audio, 1)


def checked_channels(audio: ArrayLike, channels: int) -> np.ndarray:
    """Returns what `as_channels` does, and warns if the values look like 16-bit ones."""
    array = as_channels(audio, channels)
    if (highest := peak(array)) > SUSPECT_PEAK:
        warn(f"The audio peaks at {highest:.0f}, but full scale is 1. If these are 16-bit values, divide by 32768.")
    return array


def pad_to(audio: np.ndarray, samples: int) -> np.ndarray:
    """Pads `audio` with zeros at its end, if it is shorter than `samples`."""
    return audio if len(audio) >= samples else np.pad(audio, [(0, samples - len(audio)), *[(0, 0)] * (audio.ndim - 1)])


def split_clips(audio: np.ndarray, samples: int) -> list[np.ndarray]:
    """Cuts `audio` into back-to-back clips of `samples`. The last may be shorter."""
    return [audio[start : start + samples] for start in range(0, len(audio), samples)]


def recut(blocks: Iterable[np.ndarray], samples: int) -> Iterator[np.ndarray]:
    """Cuts a recording that comes in blocks into back-to-back clips of `samples`. The last may be shorter."""
    waiting: list[np.ndarray] = []
    count = 0
    for block in blocks:
        waiting.append(block)
        count += len(block)
        if count >= samples:
            audio = np.concatenate(waiting)
            count %= samples
            waiting = [audio[len(audio) - count :]]
            yield from split_clips(audio[: len(audio) - count], samples)
    if count:
        yield np.concatenate(waiting)


def cut_clips(blocks: Iterable[np.ndarray], clips: Clips) -> Iterator[np.ndarray]:
    """Cuts a recording that comes in blocks at each of `clips.starts`. The last clips may be short."""
    held: np.ndarray | None = None
    for block in recut(blocks, clips.length):
        held = block if held is None else np.concatenate([held, block])
        # A sample past this clip's length proves that it is complete, and that another follows.
        while len(held) > clips.length:
            yield held[: clips.length]
            held = held[clips.step :]
    if held is not None:
        yield from (held[start:] for start in clips.starts(len(held)))


def joined(parts: Iterable[np.ndarray], axis: int = 0) -> np.ndarray:
    """Concatenates one or more parts, in half the memory of np.concatenate, since a bytearray grows in place."""
    content, like = bytearray(), np.empty(0)
    for part in parts:
        like = part.swapaxes(0, axis)
        content += like.tobytes()
    return np.ascontiguousarray(np.frombuffer(content, like.dtype).reshape(-1, *like.shape[1:]).swapaxes(0, axis))
