"""The op resolver for TFLite Micro links a kernel for one type only where every op of that kind has that type."""

import pytest

from tflite_mel.converters.c.resolver import resolver_values
from tflite_mel.converters.tflite import operators


def resolver_for(*ops):
    """Each op is its name, its inputs' types and its output's type."""
    model = operators.empty_model()
    for name, *types in map(str.split, ops):
        *inputs, output = (operators.add_tensor(model, [1], dtype) for dtype in types)
        code = operators.schema.OperatorCodeT(builtinCode=getattr(operators.schema.BuiltinOperator, name))
        op = operators.schema.OperatorT(operators.code_index(model, code), inputs, [output])
        model.subgraphs[0].operators.append(op)
    return resolver_values(model)


@pytest.mark.parametrize(
    ("ops", "call"),
    [
        (["CONV_2D int8 int8 int32 int8"] * 2, "AddConv2D(tflite::Register_CONV_2D_INT8())"),
        (["CONV_2D int16 int8 int64 int16"], "AddConv2D(tflite::Register_CONV_2D_INT16())"),
        (["TRANSPOSE_CONV int32 int8 int8 int8"], "AddTransposeConv(tflite::Register_TRANSPOSE_CONV_INT8())"),
        (["CONV_2D int8 int4 int32 int8"], "AddConv2D()"),
        (["CONV_2D float32 int8 float32 float32"], "AddConv2D()"),
        (["ADD int8 int8 int8", "ADD int16 int16 int16"], "AddAdd()"),
        (["ADD int8 int8 int8", "ADD float32 float32 float32"], "AddAdd()"),
        (["ADD int8 int8 int8", "ADD int32 int32 int32"], "AddAdd()"),
        (["SOFTMAX int8 int16"], "AddSoftmax()"),
        (["MUL int16 int16 int16"], "AddMul()"),
        (["SUB int8 int8 int8"], "AddSub()"),
    ],
)
def test_the_kernel_fits_every_op_of_its_kind(ops, call):
    values = resolver_for(*ops)
    assert (values["op_count"], values["add_ops"]) == (1, f"resolver.{call} == kTfLiteOk")


def test_a_typed_kernel_brings_its_header():
    assert "kernels/pad.h" in resolver_for("PAD int8 int32 int8")["op_headers"]
    assert "kernels/pad.h" not in resolver_for("PAD int16 int32 int16")["op_headers"]
