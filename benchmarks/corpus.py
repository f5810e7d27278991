"""`tflite-mel dataset` against a librosa loop on as many cores, for a folder of short 8 kHz WAV files.

Both report progress in chunks. Work is timed from when every worker has finished one, and the rest is start-up.
"""

import argparse
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table
from tflite_mel import Spec

MEL = {"sr": 8000, "n_fft": 256, "hop_length": 80, "n_mels": 40}
CHUNK = 256
CORES = len(os.sched_getaffinity(0))


def librosa_chunk(paths: list[Path]) -> int:
    import librosa

    features = [np.log(librosa.feature.melspectrogram(y=librosa.load(p, sr=8000)[0], **MEL) + 1e-6) for p in paths]
    with tempfile.TemporaryFile() as file:
        np.savez(file, *features)
    return len(paths)


def librosa_loop(folder: Path) -> None:
    paths, done = sorted(folder.glob("*/*.wav")), 0
    with multiprocessing.Pool(CORES) as pool:
        for count in pool.imap_unordered(librosa_chunk, [paths[i : i + CHUNK] for i in range(0, len(paths), CHUNK)]):
            print(f"{(done := done + count)} of {len(paths)} files", file=sys.stderr, flush=True)


def measure(arguments: list[str]) -> tuple[float, float, float]:
    """Seconds of work, seconds of start-up, and the largest process's memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    reports = (re.match(r"([1-9][\d,]*) of", line) for line in process.stderr)
    marks = [(int(report[1].replace(",", "")), time.perf_counter()) for report in reports if report]
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    (first, began), (last, ended) = marks[CORES - 1], marks[-1]
    work = (ended - began) * last / (last - first)
    return work, time.perf_counter() - start - work, usage.ru_maxrss / 1000


def run_ours(folder: Path, name: str, pattern: str, runtime: str = "litert") -> tuple[float, float, float]:
    pipeline = f"spec: spec.yaml\nruntime: {runtime}\ndata_files: {pattern}/*.wav\noutput_dir: {name}\n"
    (folder / "pipeline.yaml").write_text(pipeline)
    # With an empty cache, start-up includes compiling.
    os.environ["XDG_CACHE_HOME"] = str(folder / f"{name}-cache")
    return measure(["tflite_mel", "dataset", str(folder / "pipeline.yaml")])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("--librosa", action="store_true", help="only run the rival, on this folder's subfolders")
    arguments = parser.parse_args()
    if arguments.librosa:
        librosa_loop(arguments.recordings)
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        Spec.from_librosa(**MEL).with_log(offset=1e-6).save(folder / "spec.yaml")
        (folder / "copy-0").symlink_to(arguments.recordings.resolve())
        rounds = [
            (
                run_ours(folder, f"out-{n}", "copy-0"),
                run_ours(folder, f"out-c-{n}", "copy-0", "c"),
                measure(["benchmarks.corpus", name, "--librosa"]),
            )
            for n in range(3)
        ]
        for copy in range(1, 10):
            (folder / f"copy-{copy}").symlink_to(arguments.recordings.resolve())
        results = dict(zip(["ours", "ours, runtime: c", "librosa"], np.median(rounds, 0), strict=True))
        results["ours, ten times the corpus"] = run_ours(folder, "out-large", "copy-*")
    rows = ([name, f"{work:.1f}", f"{rest:.1f}", f"{memory:.0f}"] for name, (work, rest, memory) in results.items())
    print_table(f"On {CORES} cores", ["", "work, s", "start-up, s", "MB a process"], rows)
    ratios = [statistics.median(sum(times[2][:2]) / sum(times[ours][:2]) for times in rounds) for ours in (0, 1)]
    print(
        "\nIn all, librosa takes {:.1f} times as long as ours, and {:.1f} times as long as ours in C.".format(*ratios)
    )


if __name__ == "__main__":
    main()
