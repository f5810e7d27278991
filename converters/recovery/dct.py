"""Writes tf.signal's DCT as the matrix that it is. TensorFlow takes it from an FFT of the padded bands."""

import math

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ..foreign.model import ForeignModel, Op
from ..tflite import operators, serializer
from .arithmetic import ARITHMETIC
from .moves import MOVES

_BEFORE, _AFTER = ("EXPAND_DIMS", "PAD", "RESHAPE"), ("MUL", "RESHAPE", "SLICE", "SQUEEZE", "STRIDED_SLICE")


def with_dense_dcts(model: ForeignModel) -> ForeignModel:
    """Returns a static model in which each real part of an FFT of logarithms is one dense layer."""
    logarithm = next((place for place, op in enumerate(model.ops) if op.kind == "LOG"), len(model.ops))
    chains = (_chain(model, op) for op in model.ops[logarithm:] if op.kind in ("RFFT", "RFFT2D"))
    matrices = {chain: matrix for chain in chains if chain and (matrix := _matrix(model, chain)) is not None}
    if not matrices:
        return model
    changed = serializer.unpack(model.content)
    graph = changed.subgraphs[0]
    for chain, matrix in sorted(matrices.items(), key=lambda item: -model.ops.index(item[0][-1])):
        x, [y], place = _input(model, chain[0]), chain[-1].outputs, model.ops.index(chain[-1])
        shape, weights = operators.info_of(graph.tensors[y]).shape, operators.add_constant(changed, matrix)
        rows = operators.add_tensor(changed, (math.prod(shape[:-1]), shape[-1]), "float32")
        graph.operators[place : place + 1] = [
            operators.new_operator(changed, "FULLY_CONNECTED", [x, weights, -1], rows, schema.FullyConnectedOptionsT()),
            operators.new_operator(
                changed, "RESHAPE", [rows, operators.add_constant(changed, np.array(shape, np.int32))], y
            ),
        ]
    changed.signatureDefs = []
    operators.remove_unused(changed)
    result = ForeignModel(serializer.serialize(changed))
    result.name = model.name
    return result


def _input(model: ForeignModel, op: Op) -> int:
    """Returns the op's only input that is no constant, or -1."""
    varying = [index for index in op.inputs if index >= 0 and not model.has_values(index)]
    return varying[0] if len(varying) == 1 else -1


def _chain(model: ForeignModel, transform: Op) -> tuple[Op, ...]:
    """Returns the ops from the padding before an FFT to the real part after it, or none if there is no such run."""
    chain = [transform]
    while chain[0].kind != "PAD" and (maker := model.makers.get(_input(model, chain[0]))) and maker.kind in _BEFORE:
        chain.insert(0, maker)
    while chain[-1].kind != "REAL":
        readers = [op for op in model.ops if chain[-1].outputs[0] in op.inputs]
        if len(readers) != 1 or readers[0].kind not in (*_AFTER, "REAL"):
            return ()
        chain += readers
    return tuple(chain) if all(_input(model, op) >= 0 for op in chain) else ()


def _matrix(model: ForeignModel, chain: tuple[Op, ...]) -> np.ndarray | None:
    """Returns the [outputs, bands] weights that do to each frame what the ops do, if there are such."""

    def run(x: np.ndarray) -> np.ndarray:
        for op in chain:
            inputs = (x if index == _input(model, op) else model.constant(index) for index in op.inputs)
            x = (MOVES | ARITHMETIC)[op.kind](op.options, *inputs)
        return x.reshape(-1, x.shape[-1])

    shape = operators.info_of(model.graph.tensors[_input(model, chain[0])]).shape
    matrix = np.array([run(np.broadcast_to(impulse, shape))[0] for impulse in np.eye(shape[-1])])
    noise = np.random.default_rng(0).normal(size=shape)
    got, expected = noise.reshape(-1, shape[-1]) @ matrix, run(noise)
    return (
        np.ascontiguousarray(matrix.T, np.float32)
        if got.shape == expected.shape and np.allclose(got, expected)
        else None
    )
