"""A fused LSTM, as Keras 2 converted it, against LiteRT's own kernel started afresh for each window."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.live.models import sliding, weights
from tests.live.random_networks import on_reference_kernels
from tests.live.test_incremental import AUDIO, BANDS, front_end
from tests.support import assert_same_in_range
from tflite_mel import Extractor, MelError
from tflite_mel.converters import convert, join
from tflite_mel.converters.tflite import operators, serializer

STEPS, UNITS = 6, 5


def fused_lstm(cell_clip):
    model, numbers = operators.empty_model(), np.random.default_rng(0)
    graph = model.subgraphs[0]
    x, y, *states = (
        operators.add_tensor(model, shape, "float32")
        for shape in ((1, STEPS, BANDS), (1, STEPS, UNITS), (1, UNITS), (1, UNITS))
    )
    for state in states:
        graph.tensors[state].isVariable = True
    from_frame, from_result, biases = (
        [operators.add_constant(model, each) for each in numbers.normal(0, 0.3, (4, UNITS, *shape)).astype(np.float32)]
        for shape in ([BANDS], [UNITS], [])
    )
    options = schema.UnidirectionalSequenceLSTMOptionsT(schema.ActivationFunctionType.TANH, cell_clip)
    model.operatorCodes.append(schema.OperatorCodeT(44, builtinCode=44))
    inputs = [x, *from_frame, *from_result, -1, -1, -1, *biases, -1, -1, *states, -1, -1, -1, -1]
    graph.operators.append(
        schema.OperatorT(0, inputs, [y], schema.BuiltinOptions.UnidirectionalSequenceLSTMOptions, options)
    )
    scores, matrix = operators.add_tensor(model, (1, 3), "float32"), weights(3, STEPS * UNITS)
    dense = [y, operators.add_constant(model, matrix), -1]
    graph.operators.append(
        operators.new_operator(model, "FULLY_CONNECTED", dense, scores, schema.FullyConnectedOptionsT())
    )
    graph.inputs, graph.outputs = [x], [scores]
    return serializer.serialize(model)


def expected(content, hop):
    frames = Extractor(front_end(1))(AUDIO[:3000])
    return np.array([on_reference_kernels(content)(window)[0][0] for window in sliding(frames, STEPS, hop)])


def test_each_clip_starts_afresh():
    samples, content = 400 + 160 * (STEPS - 1), fused_lstm(0.0)
    joined = join(convert(front_end(1).spec, samples=samples), content)
    assert_same_in_range(Extractor(joined).batch(sliding(AUDIO[:3000], samples, 480)), expected(content, 3))


@pytest.mark.slow
def test_each_window_starts_afresh_also_in_c():
    joined = join(front_end(2), content := fused_lstm(0.5))
    for runtime in (None, "c"):
        rows = Extractor(joined, runtime=runtime).stream().push(AUDIO[:3200])
        assert_same_in_range(rows[:6], expected(content, 2))


def test_windows_that_do_not_overlap_may_be_meant_to_keep_the_state():
    with pytest.raises(MelError, match=r"keeps state inside its UNIDIRECTIONAL_SEQUENCE_LSTM op.*unroll=True"):
        join(front_end(STEPS), fused_lstm(0.0))
