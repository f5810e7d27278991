"""Our quantized modes beside the stock converter's, with one representative dataset.

The folder needs three recordings named speech*. Two calibrate, and the third is scored.
"""

import argparse
import statistics
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

from benchmarks import rivals
from benchmarks.race_files import ROUNDS
from benchmarks.tables import print_table
from tflite_mel import Spec, load_audio, preset
from tflite_mel.converters import convert
from tflite_mel.converters.joined.trained import converter_for
from tflite_mel.converters.verification import scoring
from tflite_mel.reference.driver import reference_features
from tflite_mel.runtime.flatbuffer import inputs_and_outputs
from tflite_mel.runtime.sessions import open_session
from tflite_mel.runtime.timer import race

OURS = {
    "float32": {},
    "float16": {"precision": "float16"},
    "float core, int16 out": {"input_type": "int16", "output_type": "int16"},
    "float core, int8 out": {"input_type": "int16", "output_type": "int8"},
    "int16x8": {"precision": "int16x8"},
    "int8": {"precision": "int8"},
}
STOCK = {
    "stock, dynamic range": None,
    "stock, 16x8": tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8,
    "stock, int8": tf.lite.OpsSet.TFLITE_BUILTINS_INT8,
}


def stock_model(spec: Spec, op_set: tf.lite.OpsSet | None, clips: np.ndarray) -> bytes:
    converter = converter_for(lambda x: rivals.dense_log_mel(rivals.frames_of(x, spec), spec), [clips[:1].shape])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if op_set:
        converter.representative_dataset = lambda: ([clip[None]] for clip in clips)
        converter.target_spec.supported_ops = [op_set, tf.lite.OpsSet.TFLITE_BUILTINS]
    return converter.convert()


class Runner:
    def __init__(self, content: bytes) -> None:
        self.size, self.session = len(content), open_session(content)
        [self.input], [self.output] = inputs_and_outputs(content)

    def __call__(self, clip: np.ndarray) -> np.ndarray:
        return self.output.dequantize(self.session.run([self.input.quantize(clip[None])])[0][0])

    def error(self, spec: Spec, clips: np.ndarray, gain_db: int) -> str:
        """Against the reference on 16-bit audio."""
        errors = []
        for clip in np.rint(clips * np.float32(10 ** (gain_db / 20) * 32768)) / np.float32(32768):
            found = scoring.compare(self(clip), reference_features(clip, spec), spec, clip=clip, within_db=60)
            errors.extend(found.values[found.depth <= 60])
        return f"{np.mean(errors):.2g} / {np.percentile(errors, 99):.2g}" if np.isfinite(errors).all() else "infinite"


def rows(spec: Spec, calibration: np.ndarray, scored: np.ndarray) -> Iterator[list[object]]:
    files = {
        name: convert(spec, seconds=1, representative_dataset=calibration, **o).content for name, o in OURS.items()
    }
    files |= {name: stock_model(spec, op_set, calibration) for name, op_set in STOCK.items()}
    runners = {name: Runner(content) for name, content in files.items()}
    times = race({name: lambda runner=runner: runner(scored[0]) for name, runner in runners.items()}, ROUNDS)
    for name, runner in runners.items():
        errors = [runner.error(spec, scored, gain) for gain in (0, -20, -40)]
        yield [name, *errors, runner.size // 1000, f"{statistics.median(times[name]) * 1000:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path)
    speech = [load_audio(path, 16000)[:160000] for path in sorted(parser.parse_args().recordings.glob("speech*"))]
    *calibration, scored = ((0.9 * x / abs(x).max()).reshape(-1, 16000) for x in speech)
    warnings.simplefilter("ignore")
    specs = {"yamnet (magnitude)": preset("yamnet"), "400/160/400/80 (power)": rivals.log_mel_spec(400, 160, 400, 80)}
    for title, spec in specs.items():
        print_table(
            title,
            ["mode", "0 dB", "-20 dB", "-40 dB", "kB", "ms"],
            list(rows(spec, np.concatenate(calibration), scored)),
        )


if __name__ == "__main__":
    main()
