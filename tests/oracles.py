"""Holding a preset to an outside oracle, and reaching the oracles that .ci/oracles installs."""

import functools
import importlib
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tests.support import DATA, ROOT, assert_same_in_range, assert_same_levels, model, recordings
from tflite_mel import Extractor, load_audio
from tflite_mel.converters.tflite import serializer

INSTALLED = ROOT / ".venv-devices" / "oracles"


def installed(path):
    assert (INSTALLED / path).exists(), f"{path} is missing. Run .ci/oracles"
    return INSTALLED / path


def imported(module):
    installed(module.partition(".")[0])
    if str(INSTALLED) not in sys.path:
        sys.path.append(str(INSTALLED))
    return importlib.import_module(module)


def torch_python():
    """The interpreter that has PyTorch and torchaudio."""
    return installed("../torch/bin/python").resolve()


def pytest_with_pytorch(*arguments, **variables):
    """Runs tests in that interpreter, which is lent JAX and litert-torch. All must pass. Returns their report."""
    # This environment's packages go first, and addsitedir reads the file that finds the checkout.
    packages = sysconfig.get_path("purelib")
    program = f"import site, sys, torchaudio; site.addsitedir({packages!r}); import pytest; sys.exit(pytest.main())"
    # A child process reads no .pth file, so it also gets the folder in which the packages really lie.
    lent = [packages, Path(np.__file__).parents[1], installed("../jax"), installed("../litert-torch")]
    settings = {"PYTEST_ADDOPTS": "", "OMP_NUM_THREADS": "1", **variables}
    result = subprocess.run(
        [
            torch_python(),
            "-c",
            program,
            *arguments,
            "-m",
            "not (devices or wav_samples or recipes)",
            "-v",
            "-p",
            "no:cacheprovider",
        ],
        cwd=ROOT,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, lent)), **settings},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def clips(sample_rate, lengths=(), seconds=6):
    """The start of each recording, and cuts of these lengths that begin and end in the middle of speech."""
    whole = recordings(sample_rate)
    cuts = [np.resize(whole["speech-1"][sample_rate:], length) for length in lengths]
    return [*(audio[: seconds * sample_rate + 37 * n] for n, audio in enumerate(whole.values())), *cuts]


def assert_same(got, expected, db_per_unit=None):
    """Within the limit in dB for log-scale features, and otherwise within 0.1% of the range."""
    if db_per_unit:
        assert_same_levels(got, expected, db_per_unit)
    else:
        assert_same_in_range(got, expected)


def assert_preset_matches(name, oracle, *, lengths, db_per_unit=None, seconds=6):
    """The preset's .tflite against a function of the audio."""
    extractor = Extractor(model(name))
    for audio in clips(extractor.sample_rate, lengths, seconds):
        assert_same(extractor(audio), np.asarray(oracle(audio)), db_per_unit)


def stored(name):
    """Pairs of a clip and the original's features. tests/stored/originals.md says what made them."""
    vectors = np.load(DATA / "originals.npz")
    audio = vectors["audio"] / np.float32(32768)
    pairs = [(audio[: int(key.split()[1])], vectors[key]) for key in vectors if key.split()[0] == name]
    assert len(pairs) >= 3
    return pairs


def word(name):
    return load_audio(Path(os.environ["TFLITE_MEL_WORDS"], f"{name}.wav"), 16000)


def fitted(audio, samples):
    return np.pad(audio, (0, samples))[:samples]


def runner(content):
    """A .tflite of one input as a function, from an array without the batch axis to a list of outputs."""
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    [source] = interpreter.get_input_details()

    def run(x):
        interpreter.set_tensor(source["index"], x[None])
        interpreter.invoke()
        return [interpreter.get_tensor(output["index"])[0] for output in interpreter.get_output_details()]

    return run


@functools.cache
def halves(path, first_op, shape):
    """A model's front end and the network behind it, as two functions. The network starts at the op of this index."""
    front, back = (serializer.unpack(path.read_bytes()) for _ in range(2))
    features = int(front.subgraphs[0].operators[first_op].inputs[0])
    front.subgraphs[0].operators, front.subgraphs[0].outputs = front.subgraphs[0].operators[:first_op], [features]
    graph = back.subgraphs[0]
    graph.operators, graph.inputs = graph.operators[first_op:], [features]
    graph.tensors[features].shape = [1, *shape]
    front.signatureDefs = back.signatureDefs = []
    return runner(serializer.serialize(front)), runner(serializer.serialize(back))
