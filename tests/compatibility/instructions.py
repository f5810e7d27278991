"""An estimate of the instructions that a model takes on a Cortex-M4F, in TFLite Micro with CMSIS-NN."""

import math

from tflite_mel.converters.tflite import operators, serializer

# Instructions for each op, value read, value written, row written and product. They were fitted to the counts of
# the presets' ops under QEMU.
COSTS = {
    "float32 ABS": (160, 0, 0, 0, 0),
    "float32 ADD": (460, 14, 0, 0.16, 0),
    "float32 CONCATENATION": (3950, 0.41, 2.03, 19.2, 0),
    "float32 CONV_2D": (0, 0.88, 160, 0, 4.95),
    "float32 DEPTHWISE_CONV_2D": (130, 23.8, 0, 43.5, 37.2),
    "float32 DIV": (630, 14.7, 0, 0, 0),
    "float32 FULLY_CONNECTED": (370, 0, 22, 20, 5),
    "float32 LOG": (0, 79.9, 0, 2.63, 0),
    "float32 MAXIMUM": (4010, 11.6, 0, 0, 0),
    "float32 MEAN": (110, 62.9, 2930, 0, 0),
    "float32 MINIMUM": (880, 0, 0, 0, 0),
    "float32 MUL": (580, 15, 0, 0, 0),
    "float32 PAD": (0, 2.01, 36, 1.69, 0),
    "float32 REDUCE_MAX": (123420, 91.1, 0, 0, 0),
    "float32 RESHAPE": (170, 2.13, 0, 0, 0),
    "float32 REVERSE_V2": (360, 4, 0, 10, 0),
    "float32 RSQRT": (160, 9, 0, 0, 0),
    "float32 SQRT": (110, 8, 0, 0.03, 0),
    "float32 SQUARE": (130, 5, 0, 0.01, 0),
    "float32 STRIDED_SLICE": (820, 0, 2.12, 54.5, 0),
    "float32 SUB": (290, 14.4, 0, 0, 0),
    "float32 TRANSPOSE": (1410, 5, 0, 38.2, 0),
    "float32 broadcast ADD": (750, 12.9, 0, 18.6, 0),
    "float32 broadcast MUL": (420, 13.6, 0, 8.44, 0),
    "int16 ABS": (150, 22, 0, 0, 0),
    "int16 ADD": (640, 77.9, 0, 0, 0),
    "int16 AVERAGE_POOL_2D": (360, 12.5, 0, 130, 0),
    "int16 BATCH_MATMUL": (520, 0.93, 47, 53.2, 1.86),
    "int16 CONCATENATION": (1350, 0.31, 1.2, 0.05, 0),
    "int16 CONV_2D": (0, 2.1, 41.8, 460, 2.69),
    "int16 DEPTHWISE_CONV_2D": (510, 42, 110, 92.1, 0),
    "int16 FULLY_CONNECTED": (320, 0.88, 57.4, 29.8, 2.29),
    "int16 MAXIMUM": (1040, 10.5, 0, 43.2, 0),
    "int16 MAX_POOL_2D": (980, 10.5, 0, 160, 0),
    "int16 MINIMUM": (900, 9.81, 0, 28.9, 0),
    "int16 MUL": (670, 31.1, 0, 0.12, 0),
    "int16 PAD": (0, 7.97, 35.1, 0, 0),
    "int16 RESHAPE": (180, 1.06, 0, 0, 0),
    "int16 REVERSE_V2": (380, 3.99, 0, 0.01, 0),
    "int16 SPLIT": (390, 0, 3.82, 37.9, 0),
    "int16 STRIDED_SLICE": (750, 0, 1.05, 63, 0),
    "int16 SUB": (1560, 0, 95.6, 0, 0),
    "int16 TRANSPOSE": (900, 4.92, 0, 43.6, 0),
    "int16 broadcast ADD": (1820, 0.77, 100, 32.7, 0),
    "int16 broadcast MUL": (1690, 4.34, 47.4, 29.9, 0),
}


def work(content):
    """Each op's kernel, and how much it has of each thing that costs."""
    model = serializer.unpack(content)
    tensors = model.subgraphs[0].tensors
    for op in model.subgraphs[0].operators:
        name, result = operators.op_name(model, op), tensors[op.outputs[0]]
        shapes = [[int(n) for n in tensors[index].shape] for index in op.inputs if index >= 0]
        written = math.prod(map(int, result.shape)) * len(op.outputs)
        rows = written // int(result.shape[-1]) * (len(shapes) if name == "CONCATENATION" else 1)
        products = 0
        if name in ("FULLY_CONNECTED", "CONV_2D"):
            products = written * math.prod(shapes[1][1:])
        elif name == "DEPTHWISE_CONV_2D":
            products = written * math.prod(shapes[1][1:3])
        elif name == "BATCH_MATMUL":
            products = written * shapes[0][-1]
        elif name in ("ADD", "MUL") and math.prod(shapes[0]) != math.prod(shapes[1]):
            name = f"broadcast {name}"
        yield f"{operators.type_name(result)} {name}", (1, math.prod(shapes[0]), written, rows, products)


def instructions(content):
    return round(
        sum(cost * n for kernel, counts in work(content) for cost, n in zip(COSTS[kernel], counts, strict=True))
    )


def products(content):
    return sum(counts[4] + counts[2] * kernel.endswith(" MUL") for kernel, counts in work(content))
