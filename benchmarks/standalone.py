"""Standalone C against asrfront, FFTW and our own .tflite, on one thread.

It needs a C compiler, Debian's libfftw3-dev, and: pip install asrfront==0.2.2
"""

import ctypes
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import asrfront
import numpy as np

from benchmarks.race_files import ROUNDS, noise
from benchmarks.tables import print_table
from tflite_mel import Extractor, Spec
from tflite_mel.converters import convert
from tflite_mel.runtime.extractor import open_model
from tflite_mel.runtime.timer import median_ratio, race

# n_fft, hop and bands.
CASES = [(400, 160, 80), (512, 160, 64), (1024, 256, 80), (2048, 512, 229)]
_OFFSET = 1e-3
Call = Callable[[], np.ndarray]


def ours(spec: Spec | str, audio: np.ndarray, runtime: str, **options: str) -> Call:
    """From an array to a new array, without the Extractor's checks of the audio, which no rival makes."""
    model = convert(spec, samples=len(audio), **options)
    session, inputs = open_model(model, runtime), [model.inputs[0].quantize(audio[None])]
    return lambda: session.run(inputs)[0][0]


def fftw_library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, flags = Path(__file__).with_name("c") / "with_fftw.c", "-O3 -march=native -ffast-math -fPIC -c"
        subprocess.run(["gcc", *flags.split(), source, "-o", "rival.o"], cwd=folder, check=True)
        # Linked with -ffast-math, it would change the float settings of the whole process.
        subprocess.run(
            ["gcc", "-shared", "rival.o", "-o", "rival.so", "-lfftw3f", "-lmvec", "-lm"], cwd=folder, check=True
        )
        library = ctypes.CDLL(f"{folder}/rival.so")
    library.new_front_end.restype = ctypes.c_void_p
    library.compute.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_float, ctypes.c_void_p]
    return library


def with_fftw(library: ctypes.CDLL, spec: Spec, audio: np.ndarray) -> Call:
    size, shape = spec.frames.length, spec.shape(len(audio))
    bank = np.ascontiguousarray(spec.mel.matrix(spec.sample_rate, size).T, np.float32)
    spans = np.stack([(bank != 0).argmax(1), (bank != 0).argmax(1) + (bank != 0).sum(1)], 1).astype(np.int32)
    tables = spec.window.weights(size).astype(np.float32), bank, spans
    front_end = library.new_front_end(size, spec.frames.hop, len(bank), *(table.ctypes for table in tables))

    def call(kept: object = tables) -> np.ndarray:
        out = np.empty(shape, np.float32)
        library.compute(front_end, audio.ctypes.data, len(out), _OFFSET, out.ctypes.data)
        return out

    return call


def row(name: str, calls: dict[str, Call], *, must_agree: bool = True) -> list[str]:
    """The first one's time, and how many times longer each other takes."""
    for rival, call in calls.items() if must_agree else ():
        np.testing.assert_allclose(call(), calls["C"](), atol=1e-2, err_msg=f"{rival} computes something else")
    first, *others = race(calls, ROUNDS).values()
    return [name, f"{statistics.median(first) * 1e6:,.0f}", *(f"{median_ratio(times, first):.2f}" for times in others)]


def against_fftw() -> Iterator[list[str]]:
    library = fftw_library()
    for seconds in (1, 10):
        for size, hop, bands in CASES:
            stages = [{"frames": {"length": size, "hop": hop}}, "window", {"fourier": {"n_fft": size}}]
            spec, audio = (
                Spec(sample_rate=16000, stages=[*stages, {"mel": {"bands": bands}}]).with_log(offset=_OFFSET),
                noise(16000 * seconds),
            )
            calls = {"C": ours(spec, audio, "c"), "FFTW": with_fftw(library, spec, audio)}
            yield row(f"{size}/{hop}/{bands}, {seconds} s", calls | {".tflite": ours(spec, audio, "litert")})


def main() -> None:
    audio = noise(30 * 16000)
    extractor = Extractor(convert("whisper"), runtime="c")
    calls = {"C": ours("whisper", audio, "c"), "asrfront": lambda: asrfront.whisper.log_mel(audio)}
    calls |= {".tflite": ours("whisper", audio, "litert"), "C through Extractor": lambda: extractor(audio)}
    print_table("Whisper", ["clip", "C, µs", *[*calls][1:]], [row("30 s", calls)])
    print_table("Log-mel", ["n_fft/hop/bands, clip", "C, µs", "FFTW", ".tflite"], against_fftw())

    kinds = {"C": ("c", "float32"), ".tflite": ("litert", "float32")}
    kinds |= {"fixed-point C": ("c", "int16x8"), "int16x8 .tflite": ("litert", "int16x8")}
    calls = {name: ours("yamnet", audio[:16000], runtime, precision=kind) for name, (runtime, kind) in kinds.items()}
    print_table("YAMNet", ["clip", "C, µs", *[*calls][1:]], [row("1 s", calls, must_agree=False)])


if __name__ == "__main__":
    main()
