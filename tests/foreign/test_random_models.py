"""Replaced models against their originals, on recordings that `replace` has never heard."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from tests.foreign.models import STYLES, built
from tests.support import recordings
from tflite_mel import MelError
from tflite_mel.converters import replace
from tflite_mel.runtime import flatbuffer

pytestmark = pytest.mark.filterwarnings("ignore:(Please consider|Statistics)")


def declared(content):
    interpreter = Interpreter(model_content=content)
    ends = [*interpreter.get_input_details(), *interpreter.get_output_details()]
    return [(x["name"], x["dtype"], x["shape_signature"].tolist()) for x in ends], interpreter.get_signature_list()


def error_of_replacing(seed, in_16_bits=False):
    """As a share of the scores' range."""
    model = built(seed)
    result = replace(model.content, sample_rate=model.rate)
    is_flex = any(op.name == "CUSTOM" for op in flatbuffer.operators(model.content)) and result.difference is None
    assert is_flex == (STYLES[seed % len(STYLES)] == "flex")
    assert not {"RFFT2D", "COMPLEX_ABS", "CUSTOM", "SHAPE"} & {op.name for op in flatbuffer.operators(result.content)}
    assert declared(result.content)[1] == declared(model.content)[1]
    assert declared(result.content)[0][0] == declared(model.content)[0][0]
    stages = [stage for spec in result.specs for stage in spec.stages_by_key.values()]
    assert {stage.n_fft for stage in stages if "fourier" in stage.name} == {model.n_fft}
    assert "fourier_parts" not in {stage.name for stage in stages}

    batch = declared(model.content)[0][0][2][0]
    clips = np.stack([np.resize(x[4000:], (6, model.samples)) for x in recordings().values()])
    clips = np.round(clips * 32768) / 32768 if in_16_bits else clips
    batches = clips.reshape(-1, 3 if batch < 0 else batch, model.samples)
    ours = Interpreter(model_content=result.content).get_signature_runner()
    theirs = model.function if is_flex else Interpreter(model_content=model.content).get_signature_runner()
    got = np.array([ours(audio=x)["scores"] for x in batches])
    expected = np.array([(theirs(x) if is_flex else theirs(audio=x))["scores"] for x in batches])
    return abs(got - expected).max() / np.ptp(expected)


@pytest.mark.parametrize("seed", range(100, 100 + len(STYLES)))
def test_each_style(seed):
    assert error_of_replacing(seed) <= 0.001


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 100, 20))
def test_nineteen_in_twenty_are_replaced_and_none_wrongly(first):
    misses = {}
    for seed in range(first, first + 20):
        try:
            error = error_of_replacing(seed)
        except MelError as refusal:
            misses[seed] = str(refusal)
            continue
        if error <= 0.001:
            continue
        # It counts as a miss, and only rounding may be the cause.
        misses[seed] = error
        assert error <= 0.01, seed
        # A product with int8 weights rounds its input, and one value may then round the other way.
        if STYLES[seed % len(STYLES)] != "quantized":
            # Resampling left the top bins 160 dB down, where the original too has only float32's rounding.
            assert error_of_replacing(seed, in_16_bits=True) <= 0.001, seed
    assert len(misses) <= 1, misses
