"""The layers with weights. library/net_layers.c and net_floats.c have their kernels, and describe their tables."""

from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, replace

import numpy as np

from ...text import block, call
from .calls import Call, multiplier_of
from .loops import C_TYPES, in_one_piece, literal, table_of
from .program import Cells, Places, Unsupported
from .windows import Axis, axes_of

#: As in the library: an int8 layer's outputs and inputs go in fours, and a float layer's outputs in panels.
_BLOCK, _PANEL = 4, 24
#: Helium loads the weights of 16 inputs at a time.
_HELIUM_INPUTS = 16
#: The sum of more int8 products could overflow.
_MOST_INPUTS = 2**16


@dataclass(frozen=True)
class _Weights:
    """A layer's constants, with its outputs along the first axis of each."""

    values: np.ndarray
    biases: np.ndarray
    #: What takes an int8 layer's sums to its output's scale.
    factors: np.ndarray

    @classmethod
    def of(cls, op: Call, values: np.ndarray) -> "_Weights":
        op.require_types("float32", "int8")
        if op.is_float and values.dtype == np.int8:
            # An interpreter would also round the inputs to eight bits, each time by their own range.
            scales = np.asarray(op.tensors[1].quantization.scale, np.float32).reshape(-1, 1, 1, 1)
            values, op.program.drops_rounding = values * scales, True
        if values.dtype != op.inputs[0].dtype:
            raise Unsupported(f"with {values.dtype} weights for {op.inputs[0].dtype} inputs")
        biases = op.constant(2).ravel() if len(op.inputs) > 2 else np.zeros(len(values), "f4" if op.is_float else "i4")
        if op.is_float:
            return cls(values, biases, np.ones(len(values)))
        stored = op.tensors[1].quantization
        if np.any(stored.zeroPoint) or values[0].size > _MOST_INPUTS:
            raise Unsupported(f"with a zero point in its weights, or with over {_MOST_INPUTS:,} inputs for an output")
        factors = op.scale() * np.asarray(stored.scale, np.float64) / op.scale(None)
        return cls(values, biases, np.broadcast_to(factors, len(values)))

    def part(self, outputs: slice) -> "_Weights":
        return _Weights(self.values[outputs], self.biases[outputs], self.factors[outputs])

    def rounding(self, *, rounds_once: bool = False) -> str:
        is_fast = all(multiplier_of(factor)[1] >= 2 for factor in self.factors)
        return "NET_ONCE" if rounds_once else "NET_TWICE_FAST" if is_fast else "NET_TWICE"

    def scales(self, places: Places, input_zero: int = 0) -> str:
        """Writes the table of net_scales. The biases make up for inputs from which `input_zero` is not taken."""
        sums = self.values.reshape(len(self.values), -1).sum(1, dtype=np.int64)
        biases = (self.biases - input_zero * sums).astype(np.int32)
        multipliers, shifts = np.array([*map(multiplier_of, self.factors)]).T
        rows = np.column_stack([biases, 2 * multipliers - 2**32, shifts - 1]).tolist()
        blocks = (zip(*rows[first : first + _BLOCK], strict=True) for first in range(0, len(rows), _BLOCK))
        items = (_braced(_braced(map(literal, column)) for column in columns) for columns in blocks)
        return places.code.table("net_scales", "net_scales", items, "Biases, multipliers and shifts, in fours.")


def _braced(items: Iterable[object]) -> str:
    return f"{{{', '.join(map(str, items))}}}"


def _described(places: Places, kind: str, *fields: object) -> str:
    return places.code.table(kind, "net_layer", [_braced(fields)], "A layer's sizes.")


def _add_layer(
    op: Call, x: Cells, result: Cells, kernel: Callable[[Places], tuple[str, ...]], scratch: Cells | None, inputs: int
) -> Cells:
    """Adds a call of a kernel for each item of the batch, and then the layer's activation, in place.

    `kernel` gives the function's name, and its arguments after the output and the input.
    """
    batch, kind, size = x.shape[0], C_TYPES[result.dtype.name], result.addresses.size
    # The kernels keep an int8 result within its type, which is also all that most ReLUs do.
    is_limited = op.limits not in ((-np.inf, np.inf), (-128, 127))
    activation = f"for (int i = 0; i < {size}; i++) x[i] = ({kind}){op.limited('x[i]')};"

    def write(places: Places) -> list[str]:
        function, *arguments = kernel(places)
        ends = [places.start_of(each) + f" + n * {each.addresses[0].size}" * (batch > 1) for each in (result, x)]
        statements = [f"{call(function, *ends, *arguments)};"]
        if batch > 1:
            statements = [block(f"for (int n = 0; n < {batch}; n++)", statements)]
        if is_limited:
            limit = places.code.function("static void", "net_activation", f"{kind} *x", [activation], "In place.")
            statements.append(f"{call(limit, places.start_of(result))};")
        return statements

    return op.program.add(result, [x], write, scratch, size * inputs)


def _convolved(op: Call, x: Cells, weights: _Weights, down: Axis, across: Axis, *, is_dense: bool = False) -> Cells:
    """Convolves [batch, height, width, channels] with [outputs, height, width, channels]."""
    program, outputs, channels = op.program, len(weights.values), x.shape[3]
    zero = program.cells(np.array(op.info().zero_point, x.dtype)).addresses
    padding = [(0, 0), (down.before, down.after), (across.before, across.after), (0, 0)]
    x = in_one_piece(program, x.moved(lambda addresses: np.pad(addresses, padding, constant_values=zero)))
    result, line = program.new((x.shape[0], down.outputs, across.outputs, outputs), x.dtype), x.shape[2] * channels

    rows, columns, depths = np.indices(weights.values.shape[1:]).reshape(3, -1)
    offsets = rows * down.dilation * line + columns * across.dilation * channels + depths
    run = int(np.append(np.diff(offsets) != 1, True).argmax()) + 1
    starts, runs = offsets[::run].astype(np.int32), weights.values.reshape(outputs, -1, run)
    sizes = (down.outputs, across.outputs, down.stride * line, across.stride * channels)

    def starts_in(places: Places, starts: np.ndarray = starts) -> str:
        return table_of(places, "net_starts", starts, "Where a position's inputs lie.")

    def of_floats(places: Places) -> tuple[str, ...]:
        whole = np.column_stack([weights.biases, runs.reshape(outputs, -1)])
        panels = np.concatenate([whole[first : first + _PANEL].T.ravel() for first in range(0, outputs, _PANEL)])
        layer = _described(places, "net_float_layer", *sizes, len(starts), run, outputs)
        return "net_float_product", layer, starts_in(places), table_of(places, "net_weights", panels, "In panels.")

    if op.is_float:
        return _add_layer(op, x, result, of_floats, None, offsets.size)

    padded = np.pad(runs, [(0, 0), (0, 0), (0, -run % _BLOCK)]).reshape(outputs, -1)
    length, rounding = padded.shape[1], weights.rounding(rounds_once=is_dense)
    takes_pairs = rounding == "NET_TWICE_FAST" and down.outputs * across.outputs > 1
    scratch = program.new([4 * length if takes_pairs else length], np.int8) if takes_pairs or len(starts) > 1 else None

    def of_integers(places: Places) -> tuple[str, ...]:
        blocked, rest = np.split(padded, [outputs - outputs % _BLOCK])
        blocks = blocked.reshape(-1, _BLOCK, length // _BLOCK, _BLOCK).swapaxes(1, 2)
        spare = np.zeros(max(0, -length % _HELIUM_INPUTS * _BLOCK - rest.size) * bool(blocks.size), np.int8)
        table = table_of(places, "net_weights", np.concatenate([blocks, rest, spare], None), "In blocks.")
        layer = _described(places, "net_product", *sizes, length, outputs, op.result.zero_point, rounding)
        scales, room = weights.scales(places, op.info().zero_point), places.start_of(scratch) if scratch else "NULL"
        fours = np.add.outer(starts, np.arange(0, run, _BLOCK, dtype=np.int32))
        inputs = starts_in(places, fours) if len(starts) > 1 else "NULL"
        return "net_convolve" if takes_pairs else "net_dense", layer, inputs, table, scales, room

    return _add_layer(op, x, result, of_integers, scratch, offsets.size)


def _convolution(op: Call) -> Cells:
    x, weights = op.cells(), _Weights.of(op, op.constant(1))
    groups = np.split(x.addresses, x.shape[3] // weights.values.shape[3], 3)
    axes, outputs = axes_of(op, weights.values.shape[1:3]), len(weights.values) // len(groups)
    parts = [
        _convolved(op, replace(x, addresses=group), weights.part(slice(n * outputs, (n + 1) * outputs)), *axes)
        for n, group in enumerate(groups)
    ]
    return replace(x, addresses=np.concatenate([part.addresses for part in parts], 3))


def _depthwise(op: Call) -> Cells:
    x, weights = op.cells(), _Weights.of(op, op.constant(1).transpose(3, 1, 2, 0))
    down, across = axes_of(op, weights.values.shape[1:3])
    if x.shape[3] == 1:
        return _convolved(op, x, weights, down, across)
    channels, by_tap = len(weights.values), weights.values.transpose(1, 2, 3, 0).ravel()
    x = in_one_piece(op.program, x.moved(lambda addresses: addresses.repeat(channels // addresses.shape[3], 3)))
    result = op.program.new((x.shape[0], down.outputs, across.outputs, channels), x.dtype)
    taps = op.program.new((down.kernel * across.kernel + 1, 2), np.int32)
    window = (_braced(astuple(down)), _braced(astuple(across)), channels)

    def of_floats(places: Places) -> tuple[str, ...]:
        table = table_of(places, "net_weights", np.append(weights.biases, by_tap), "The biases, and then each tap's.")
        return "net_float_depthwise", _described(places, "net_window", *window), table, places.start_of(taps)

    def of_integers(places: Places) -> tuple[str, ...]:
        zeros = op.info().zero_point, op.result.zero_point
        layer = _described(places, "net_depthwise_layer", _braced(window), *zeros, weights.rounding())
        table = table_of(places, "net_weights", by_tap, "Each tap's.")
        return "net_depthwise", layer, table, weights.scales(places), places.start_of(taps)

    return _add_layer(op, x, result, of_floats if op.is_float else of_integers, taps, down.kernel * across.kernel)


def _times_matrix(op: Call, x: Cells, matrix: np.ndarray, *, is_dense: bool) -> Cells:
    """Multiplies rows by [outputs, inputs]."""
    rows, weights = x.reshape(1, -1, 1, matrix.shape[1]), _Weights.of(op, matrix[:, None, None])
    return _convolved(op, rows, weights, Axis(rows.shape[1], rows.shape[1]), Axis(1, 1), is_dense=is_dense)


def _dense(op: Call) -> Cells:
    if getattr(op.options, "weightsFormat", 0):
        raise Unsupported("with shuffled weights")
    x, matrix = op.cells(), op.constant(1)
    leading = x.shape[:-1] if getattr(op.options, "keepNumDims", False) else (-1,)
    return _times_matrix(op, x, matrix, is_dense=True).reshape(*leading, len(matrix))


def _batch_matmul(op: Call) -> Cells:
    x = op.cells().moved(lambda addresses: addresses.swapaxes(-1, -2) if op.options.adjX else addresses)
    y = op.inputs[1]
    if isinstance(y, np.ndarray) and y.size == y.shape[-2] * y.shape[-1]:
        matrix, leading = y.reshape(y.shape[-2:]), np.broadcast_shapes(x.shape[:-2], y.shape[:-2])
        result = _times_matrix(op, x, matrix if op.options.adjY else matrix.T, is_dense=False)
        return result.reshape(*leading, x.shape[-2], -1)
    if not op.is_float or y.dtype != np.float32:
        raise Unsupported("of two integer signals")
    y = op.cells(1).moved(lambda addresses: addresses.swapaxes(-1, -2) if op.options.adjY else addresses)
    return _of_two_signals(op, x, y)


def _of_two_signals(op: Call, x: Cells, y: Cells) -> Cells:
    """Multiplies two stacks of float matrices, as attention does."""
    stack, (rows, inner), columns = np.broadcast_shapes(x.shape[:-2], y.shape[:-2]), x.shape[-2:], y.shape[-1]
    x, y = (
        in_one_piece(op.program, replace(each, addresses=np.broadcast_to(each.addresses, (*stack, *each.shape[-2:]))))
        for each in (x, y)
    )
    result = op.program.new((*stack, rows, columns), np.float32)
    term = f"for (int j = 0; j < {columns}; j++) out[j] += x[k] * y[(i / {rows} * {inner} + k) * {columns} + j];"
    row = [f"for (int j = 0; j < {columns}; j++) out[j] = 0;", block(f"for (int k = 0; k < {inner}; k++)", [term])]
    lines = [block(f"for (int i = 0; i < {x.addresses.size // inner}; i++, x += {inner}, out += {columns})", row)]

    def write(places: Places) -> list[str]:
        parameters = "net_float *RESTRICT out, const net_float *RESTRICT x, const net_float *RESTRICT y"
        function = places.code.function("static void", "net_matmul", parameters, lines, "For BATCH_MATMUL.")
        return [f"{call(function, *map(places.start_of, (result, x, y)))};"]

    return op.program.add(result, [x, y], write, products=result.addresses.size * inner)


RULES: dict[str, Callable[[Call], Cells]] = {
    "BATCH_MATMUL": _batch_matmul,
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": _depthwise,
    "FULLY_CONNECTED": _dense,
}
