"""Our float model against its rivals. With --python, on that environment's tflite-runtime too."""

import argparse
import functools
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import rivals
from benchmarks.race_files import ROUNDS, caller, noise
from benchmarks.tables import print_table
from tflite_mel import Spec
from tflite_mel.converters import convert
from tflite_mel.runtime.timer import median_ratio, race

# Window, hop, n_fft and bands.
CASES = [(400, 160, 400, 80), (400, 160, 512, 64), (1024, 256, 1024, 80), (2048, 512, 2048, 229)]
IN_INTERPRETER = ["any-length", "dense", "RFFT2D"]
OUTSIDE = ["SciPy", "librosa", "kaldi-native-fbank"]
Times = dict[str, list[float]]


@functools.cache
def models(spec: Spec, samples: int) -> dict[str, bytes]:
    built = {
        "ours": convert(spec, samples=samples).content,
        "any-length": convert(spec).content,
        "dense": rivals.dense_model(spec, samples),
        "RFFT2D": rivals.rfft_model(spec, samples),
    }
    return {name: content for name, content in built.items() if content}


def on_litert(spec: Spec, samples: int, threads: int) -> Times:
    audio = noise(samples)
    calls = {name: caller(content, audio, threads) for name, content in models(spec, samples).items()}
    calls["SciPy"] = functools.partial(rivals.scipy_by_hand(spec, threads), audio)
    for name, call in calls.items():
        np.testing.assert_allclose(call(), calls["ours"](), atol=1e-2, err_msg=f"{name} computes something else")
    calls["librosa"] = functools.partial(rivals.with_librosa(spec), audio)
    calls["kaldi-native-fbank"] = functools.partial(rivals.with_kaldi_native_fbank(spec), audio)
    with threadpool_limits(1):
        return race(calls, ROUNDS)


def on_other_python(python: str, spec: Spec, samples: int, threads: int) -> Times:
    with tempfile.TemporaryDirectory() as folder:
        paths = {Path(folder, f"{name}.tflite"): content for name, content in models(spec, samples).items()}
        for path, content in paths.items():
            path.write_bytes(content)
        command = [python, "-m", "benchmarks.race_files", str(samples), str(threads), *map(str, paths)]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def row(case: tuple[int, ...], seconds: int, times: Times, names: list[str]) -> list[str]:
    ratios = [f"{median_ratio(times[name], times['ours']):.2f}" if name in times else "cannot" for name in names]
    return ["/".join(map(str, case)), f"{seconds} s", f"{statistics.median(times['ours']) * 1e6:.0f}", *ratios]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", help="a Python with tflite-runtime")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    arguments = parser.parse_args()
    runtimes = {"LiteRT": (on_litert, IN_INTERPRETER + OUTSIDE)}
    if arguments.python:
        runtimes["tflite-runtime"] = (functools.partial(on_other_python, arguments.python), IN_INTERPRETER)
    for runtime, (measure, names) in runtimes.items():
        for threads in arguments.threads:
            rows = (
                row(case, seconds, measure(rivals.log_mel_spec(*case), 16000 * seconds, threads), names)
                for seconds in (1, 10)
                for case in CASES
            )
            print_table(f"{runtime}, threads: {threads}", ["window/hop/n_fft/bands", "clip", "ours, µs", *names], rows)

    sizes = {case: models(rivals.log_mel_spec(*case), 16000) for case in CASES}
    rows = [
        ["/".join(map(str, c)), *(len(m[n]) // 1000 for n in ("ours", "any-length", "dense"))] for c, m in sizes.items()
    ]
    print_table("Size, kB", ["window/hop/n_fft/bands", "ours", "any-length", "dense"], rows)


if __name__ == "__main__":
    main()
