"""Standalone C under sanitizers, as C and C++, with gcc, clang and any number of lanes, and on emulated processors."""

import functools
import re

import numpy as np
import pytest

from tests import random_specs
from tests.c.conformance import assert_conforms_on
from tests.c.counting import SPEECH, cost_of_model
from tests.c.everyday_sounds import STREAMING_STEPS, WHOLE_CLIP_STEPS
from tests.c.machines import ARM64, SANITIZED, WEBASSEMBLY, Machine, cortex_m
from tests.examples import EXAMPLES, LOG_MEL, example_spec, random_spec
from tests.support import model
from tflite_mel import Spec, preset
from tflite_mel.ir import ops
from tflite_mel.reference.driver import reference_features
from tflite_mel.stages import REGISTRY, Stage

pytestmark = pytest.mark.devices

CASES = {f"{name}-{number}": functools.partial(example_spec, name, number) for name, number in EXAMPLES}
CASES |= {f"random-{seed}": functools.partial(random_spec, seed) for seed in range(16)}
CASES |= {f"awkward-{seed}": functools.partial(random_specs.anything, seed) for seed in range(8)}
# Each stage once, and the chains.
IN_FIXED_POINT = [f"{name}-{number}" for name, number in dict(EXAMPLES).items()] + [*CASES][len(EXAMPLES) :]
# Asked for more lanes than the processor has, a compiler splits each vector, so any computer can try them all.
# The cases take these in turn. Each refuses any warning, and two of the four compilers take the code as C++.
SANITIZERS = [
    Machine(compiler, f"{SANITIZED} {lanes}")
    for lanes in (
        "-march=native",
        "-DMEL_LANES=1",
        "",
        "-DMEL_LANES=8 -march=native -Wno-psabi",
        "-DMEL_LANES=16 -march=native -Wno-psabi",
    )
    for compiler in ("gcc", "clang", "g++", "clang++")
]
ON_EVERY_PROCESSOR = {
    **{name: preset(name) for name in ("yamnet", "whisper", "kaldi-mfcc", "mlperf-kws", "nemo")},
    "pcen and deltas": preset("yamnet").replace({"log": None, "pcen": {"smoothing": 0.04}, "deltas": {}}),
    "everyday steps in a stream": Spec(sample_rate=16000, stages=STREAMING_STEPS),
    "everyday steps over a clip": Spec(sample_rate=16000, stages=WHOLE_CLIP_STEPS),
    "a prime": preset("yamnet").replace({"fourier.n_fft": 401}),
}


@pytest.mark.parametrize(
    ("case", "fixed_point"), [*((case, False) for case in CASES), *((case, True) for case in IN_FIXED_POINT)]
)
def test_conformance_under_sanitizers(tmp_path, case, fixed_point):
    machine = SANITIZERS[([*CASES].index(case) + fixed_point) % len(SANITIZERS)]
    assert_conforms_on(machine, tmp_path, CASES[case](), fixed_point=fixed_point)


@pytest.mark.parametrize("fixed_point", [False, True])
def test_modulo_which_no_stage_has(tmp_path, monkeypatch, fixed_point):
    class Wrapped(Stage):
        name = "wrapped"

        def build(self, x):
            return (x - 100).then(ops.Combine("modulo"), x * 0 + 70)

        def compute_reference(self, x, xp):
            return (x - 100) % 70

    monkeypatch.setitem(REGISTRY, "wrapped", Wrapped)
    spec = Spec(sample_rate=16000, stages=[*LOG_MEL, "wrapped"])
    assert_conforms_on(SANITIZERS[0], tmp_path, spec, fixed_point=fixed_point)


@pytest.mark.parametrize("name", ON_EVERY_PROCESSOR)
@pytest.mark.parametrize("machine", [ARM64, WEBASSEMBLY, cortex_m("Cortex-M4F")], ids=["ARM64", "wasm", "M4F"])
def test_float_on_other_processors(tmp_path, machine, name):
    assert_conforms_on(machine, tmp_path, ON_EVERY_PROCESSOR[name])


@pytest.mark.parametrize("name", ON_EVERY_PROCESSOR)
def test_fixed_point_gives_the_same_bits_on_every_processor(tmp_path, name):
    machines = [Machine("gcc", "-O2"), ARM64, cortex_m("Cortex-M4"), cortex_m("Cortex-M0+", "-Os")]
    here, *others = (
        np.concatenate(assert_conforms_on(machine, tmp_path, ON_EVERY_PROCESSOR[name], fixed_point=True))
        for machine in machines
    )
    for codes in others:
        np.testing.assert_array_equal(codes, here)


@pytest.mark.parametrize(
    ("core", "precision", "instructions"),
    [("Cortex-M4F", "float32", 30_000), ("Cortex-M4", "int16x8", 60_000), ("Cortex-M0+", "int16x8", 200_000)],
)
def test_a_yamnet_stream_fits_a_microcontroller(tmp_path, core, precision, instructions):
    converted = model("yamnet", stream=160, precision=precision)
    cost = cost_of_model(tmp_path, core, converted)
    expected = reference_features(SPEECH, converted.spec)[-1]
    np.testing.assert_allclose(converted.outputs[0].dequantize(cost.last_frame), expected, atol=1e-3)
    assert cost.instructions <= instructions
    assert cost.flash <= 12_000
    assert cost.ram <= 8_000
    # Neither float arithmetic in software, nor a heap.
    assert not re.search(r"__aeabi_(u?[il]2)?[fd]|malloc", cost.symbols)
