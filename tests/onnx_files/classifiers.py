"""Small ONNX classifiers, as exporters of several ages write them."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

LABELS = ["low", "high"]


def model_of(nodes, input_shape, weights, *, opset=13, outputs=None, domains=()):
    """The nodes go from `x` to `scores`."""
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, input_shape)]
    outputs = outputs or [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [None, None])]
    constants = [numpy_helper.from_array(values, name) for name, values in weights.items()]
    opsets = [helper.make_opsetid(*each) for each in (("", opset), *domains)]
    if opset < 9:
        inputs += [helper.make_tensor_value_info(each.name, each.data_type, each.dims) for each in constants]
    graph = helper.make_graph(nodes, "classifier", inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=opsets, ir_version=helper.find_min_ir_version_for(opsets))


def dense(shape, classes=3, *, opset=13, last="Softmax"):
    """Every value of the input counts, so any other order or window gives other scores."""
    size = int(np.prod(shape[1:]))
    weights = np.random.default_rng(0).normal(0, 0.2 / size**0.5, (size, classes)).astype(np.float32)
    nodes = [
        helper.make_node("Flatten", ["x"], ["t0"]),
        helper.make_node("MatMul", ["t0", "w"], ["features"]),
        helper.make_node(last, ["features"], ["scores"]),
    ]
    return model_of(nodes, shape, {"w": weights}, opset=opset)


def of_tones(frames=98):
    """Says whether 500 Hz or 4 kHz is anywhere in YAMNet's features."""
    nodes = [
        helper.make_node("Gather", ["x", "bands"], ["chosen"], axis=2),
        helper.make_node("ReduceMax", ["chosen"], ["levels"], axes=[1, 3], keepdims=0),
        helper.make_node("Sigmoid", ["levels"], ["scores"]),
    ]
    return model_of(nodes, ["batch", frames, 64], {"bands": np.array([range(8, 16), range(46, 54)])})


def from_scikit_learn(size):
    """It gives the best label, and a map from each label to its score."""
    ml, weights = {"domain": "ai.onnx.ml", "classlabels_strings": LABELS}, np.linspace(-0.01, 0.02, 2 * size).tolist()
    layer = {"coefficients": weights, "intercepts": [0.0, 1.0], "post_transform": "SOFTMAX"}
    nodes = [
        helper.make_node("LinearClassifier", ["x"], ["label", "p"], **layer, **ml),
        helper.make_node("ZipMap", ["p"], ["scores"], **ml),
    ]
    row = helper.make_map_type_proto(TensorProto.STRING, helper.make_tensor_type_proto(TensorProto.FLOAT, []))
    outputs = [
        helper.make_tensor_value_info("label", TensorProto.STRING, [None]),
        helper.make_value_info("scores", helper.make_sequence_type_proto(row)),
    ]
    return model_of(nodes, [None, size], {}, outputs=outputs, domains=[("ai.onnx.ml", 1)])
