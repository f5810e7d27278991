"""The PyTorch layer beside torchaudio's transform. It needs both, and glibc: python -m benchmarks.pytorch"""

import ctypes
import statistics
from collections.abc import Iterator
from functools import partial

import torch
import torchaudio

from benchmarks.tables import print_table
from tflite_mel import Spec
from tflite_mel.runtime.timer import median_ratio, race
from tflite_mel.torch import FrontEnd

#: Rate, FFT size, hop, bands, batch and seconds.
SIZES = [
    (16000, 400, 160, 80, 1, 1),
    (16000, 400, 160, 80, 32, 1),
    (16000, 512, 160, 64, 8, 10),
    (44100, 2048, 512, 128, 8, 5),
]
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Otherwise one rival may get fresh pages in every round and the other none, which doubles its time by chance."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def rows() -> Iterator[list[object]]:
    for rate, n_fft, hop, bands, batch, seconds in SIZES:
        keys = {"sample_rate": rate, "n_fft": n_fft, "hop_length": hop, "n_mels": bands}
        layers = {
            "ours": FrontEnd(Spec.from_torchaudio(**keys)),
            "theirs": torchaudio.transforms.MelSpectrogram(**keys),
        }
        audio = torch.rand(batch, seconds * rate) - 0.5
        times = race({name: partial(layer, audio) for name, layer in layers.items()}, 40)
        figures = (statistics.median(times["ours"]) * 1000, median_ratio(times["theirs"], times["ours"]))
        yield [f"{rate} Hz, {n_fft}/{hop}, {bands} bands", f"{batch} of {seconds} s", *(f"{x:.2g}" for x in figures)]


if __name__ == "__main__":
    keep_freed_memory()
    torch.set_num_threads(1)
    print_table(
        "The PyTorch layer", ["Front end", "Clips", "Ours, ms", "torchaudio takes so many times as long"], rows()
    )
