"""Reads what we need from a .tflite file. A device with tflite-runtime has no flatbuffers package."""

import struct
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tflite_mel.runtime.op_table import BUILTINS

_DTYPES = {0: "float32", 1: "float16", 2: "int32", 3: "uint8", 4: "int64", 6: "bool", 7: "int16", 9: "int8"}
# The ops of our front ends. A classifier's others are named from LiteRT's schema, which is slow to import.
_OP_NAMES = {builtin.code: name for name, builtin in BUILTINS.items()}


@dataclass(frozen=True)
class TensorInfo:
    """A tensor's shape, type and quantization."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    #: An integer `q` stands for `(q - zero_point) * scale`. A float tensor has no scale.
    scale: float | None = None
    zero_point: int = 0

    @cached_property
    def _codes(self) -> tuple[float, float]:
        limits = np.iinfo(self.dtype)
        return float(limits.min), float(limits.max)

    @property
    def value_range(self) -> tuple[float, float]:
        """The lowest and the highest value that an integer tensor holds."""
        low, high = ((code - self.zero_point) * (self.scale or 1) for code in self._codes)
        return low, high

    @property
    def full_scale(self) -> float | None:
        """The largest magnitude that the tensor's integers hold around zero, or None for a float tensor."""
        return self.scale and -self._codes[0] * self.scale

    def within_range(self, values: np.ndarray) -> np.ndarray:
        """Clips `values` to the tensor's full scale."""
        return np.clip(values, -self.full_scale, self.full_scale) if self.full_scale else values

    def quantize(self, values: np.ndarray) -> np.ndarray:
        if not self.scale:
            return values
        (lowest, highest), steps = self._codes, np.rint(values / self.scale)
        codes = steps + self.zero_point if self.zero_point else steps
        # On a stream's few samples, np.clip takes longer than all the rest.
        return np.minimum(np.maximum(codes, lowest), highest).astype(self.dtype)

    def dequantize(self, codes: np.ndarray) -> np.ndarray:
        if not self.scale:
            return codes
        steps = codes.astype(np.float32)
        return (steps - self.zero_point if self.zero_point else steps) * float(self.scale)

    def rounded(self, values: np.ndarray) -> np.ndarray:
        """Rounds `values` to the nearest that the tensor can hold."""
        return self.dequantize(self.quantize(values))


@dataclass(frozen=True)
class OpInfo:
    """One op of a graph."""

    name: str
    #: Its inputs, and then its outputs.
    tensors: tuple[TensorInfo, ...]


@dataclass(frozen=True)
class Table:
    """A flatbuffer table, whose fields are named by their slots in TFLite's schema.fbs.

    A read out of bounds raises struct.error or ValueError.
    """

    content: bytes
    position: int

    def _read(self, code: str, position: int) -> int:
        if position < 0:
            raise ValueError("offset before the start of the file")
        return struct.unpack_from("<" + code, self.content, position)[0]

    def _field(self, slot: int) -> int | None:
        layout = self.position - self._read("i", self.position)
        entry = 4 + 2 * slot
        offset = self._read("H", layout + entry) if entry < self._read("H", layout) else 0
        return self.position + offset if offset else None

    def _follow(self, position: int) -> int:
        return position + self._read("I", position)

    def scalar(self, slot: int, code: str) -> int:
        field = self._field(slot)
        return 0 if field is None else self._read(code, field)

    def span(self, slot: int) -> tuple[int, int]:
        """Returns where the items of the vector in `slot` start, and how many there are."""
        field = self._field(slot)
        if field is None:
            return 0, 0
        vector = self._follow(field)
        return vector + 4, self._read("I", vector)

    def array(self, slot: int, dtype: str) -> np.ndarray:
        start, count = self.span(slot)
        return np.frombuffer(self.content, dtype, count, start)

    def text(self, slot: int) -> str:
        return self.array(slot, "u1").tobytes().decode()

    def table(self, slot: int) -> "Table | None":
        field = self._field(slot)
        return None if field is None else Table(self.content, self._follow(field))

    def item(self, slot: int, index: int) -> "Table":
        start, count = self.span(slot)
        if not 0 <= index < count:
            raise ValueError("index past the end of a list")
        return Table(self.content, self._follow(start + 4 * index))

    def items(self, slot: int) -> list["Table"]:
        return [self.item(slot, index) for index in range(len(self.array(slot, "<u4")))]


def root(content: bytes) -> Table:
    """Returns the file's Model table."""
    return Table(content, struct.unpack_from("<I", content)[0])


def metadata_span(content: bytes, name: str) -> slice | None:
    """Returns where in the file the metadata entry called `name` lies, or None if there is none."""
    model = root(content)
    for entry in model.items(6):
        if entry.text(0) == name:
            start, count = model.item(4, entry.scalar(1, "I")).span(0)
            return slice(start, start + count)
    return None


def inputs_and_outputs(content: bytes) -> tuple[tuple[TensorInfo, ...], tuple[TensorInfo, ...]]:
    """Returns the input tensors and the output tensors of the first graph."""
    graph = root(content).item(2, 0)
    inputs, outputs = (tuple(_tensor(graph.item(0, i)) for i in graph.array(slot, "<i4").tolist()) for slot in (1, 2))
    return inputs, outputs


def operators(content: bytes) -> list[OpInfo]:
    """Returns the ops of the first graph, in the order in which they run."""
    model = root(content)
    graph = model.item(2, 0)
    codes = [max(code.scalar(0, "b"), code.scalar(3, "i")) for code in model.items(1)]
    found = []
    for op in graph.items(3):
        code, indices = codes[op.scalar(0, "I")], [*op.array(1, "<i4").tolist(), *op.array(2, "<i4").tolist()]
        tensors = tuple(_tensor(graph.item(0, index)) for index in indices if index >= 0)
        found.append(OpInfo(_op_name(code), tensors))
    return found


def _op_name(code: int) -> str:
    if code in _OP_NAMES:
        return _OP_NAMES[code]
    try:
        from ai_edge_litert.schema_py_generated import BuiltinOperator
    except ImportError:
        return f"op {code}"
    return next((name for name, value in vars(BuiltinOperator).items() if value == code), f"op {code}")


def _tensor(tensor: Table) -> TensorInfo:
    name, shape = tensor.text(3), tuple(tensor.array(0, "<i4").tolist())
    dtype, quantization = _DTYPES.get(tensor.scalar(1, "b"), "unsupported"), tensor.table(4)
    if quantization is None or not len(scales := quantization.array(2, "<f4")):
        return TensorInfo(name, shape, dtype)
    return TensorInfo(name, shape, dtype, float(scales[0]), int(quantization.array(3, "<i8")[:1].sum()))
