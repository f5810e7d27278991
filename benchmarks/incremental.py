"""Joined streams against those that another checkout joins from the same networks, on LiteRT and on TFLite Micro."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.live import WAKE_WORDS, original, pcm, warm_call
from benchmarks.race_files import ROUNDS
from benchmarks.tables import print_table
from tflite_mel import Extractor
from tflite_mel.converters import convert, join
from tflite_mel.converters.joined.parts import classifiers_of
from tflite_mel.runtime import flatbuffer
from tflite_mel.runtime.model import Model
from tflite_mel.runtime.sessions import open_session
from tflite_mel.runtime.timer import median_ratio, race

# It runs in the other checkout, whose `converters` folder is not installed under our package's name.
_JOIN_THERE = """
import importlib, sys
sys.modules["tflite_mel.converters"] = converters = importlib.import_module("converters")
path, front, samples, *chain = sys.argv[1:]
converters.join(converters.convert(front, stream=int(samples)), chain).save(path)
"""


def joined_there(checkout: Path, front: str, samples: int, chain: list[Path]) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "joined.tflite")
        subprocess.run([sys.executable, "-c", _JOIN_THERE, path, front, str(samples), *chain], cwd=checkout, check=True)
        return Model.load(path)


def micro_ratio(ours: Model, theirs: Model) -> float:
    """Times the networks and their states alone, which is what runs behind the front end in C."""
    calls = {}
    for model in (ours, theirs):
        session = open_session(content := classifiers_of(model), "micro")
        inputs = [np.zeros(info.shape, info.dtype) for info in flatbuffer.inputs_and_outputs(content)[0]]
        calls[model] = lambda session=session, inputs=inputs: session.run(inputs)
    times = race(calls, ROUNDS)
    return median_ratio(times[theirs], times[ours])


def rows(checkout: Path, mlperf: Path) -> Iterator[list[object]]:
    for name, (front, samples, chain) in {**WAKE_WORDS, "MLPerf": ("mlperf-wake-word", 512, [mlperf])}.items():
        ours, theirs = join(convert(front, stream=samples), chain), joined_there(checkout, front, samples, chain)
        chunk, audio = pcm(16000, samples), pcm(16000, 160000)
        calls = {model: warm_call(Extractor(model).stream().push, chunk) for model in (ours, theirs)}
        times = race(calls | ({name: warm_call(original(name), chunk)} if name in WAKE_WORDS else {}), 5 * ROUNDS)
        yield [
            name,
            f"{statistics.median(times[ours]) * 1e6:.0f}",
            f"{median_ratio(times[theirs], times[ours]):.2f}",
            f"{median_ratio(times[name], times[ours]):.2f}" if name in times else "",
            f"{micro_ratio(ours, theirs):.1f}",
            f"{abs(Extractor(ours)(audio) - Extractor(theirs)(audio)).max():.2g}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("mlperf", type=Path, help="MLPerf Tiny's str_ww_ref_model.tflite")
    given = parser.parse_args()
    header = ["model", "ours, µs", "theirs", "its own package", "their networks on Micro", "largest difference"]
    title = "One call. The middle three are how many times longer each takes than ours."
    print_table(title, header, rows(given.checkout.resolve(), given.mlperf.resolve()))


if __name__ == "__main__":
    main()
