"""The ops that sort values, or pick them by their place."""

from tflite_mel.ir import ops
from tflite_mel.lowering.array_ops import FloatOps, Lowering, Tensor


def _in_rows(xp: FloatOps, x: Tensor, *, as_one: bool = False) -> Tensor:
    """Returns [batch, rows, values], with a row for each band's steps, or one row of all values."""
    return xp.reshape_like(x, x, 1, -1) if as_one or len(x.shape) == 2 else xp.transpose(x, 0, 2, 1)


def _sort_steps(xp: FloatOps, op: ops.SortSteps, x: Tensor) -> Tensor:
    rows = xp.sort(_in_rows(xp, x))
    return xp.reshape_batched(rows, x) if len(x.shape) == 2 else xp.transpose(rows, 0, 2, 1)


def _ranked(xp: FloatOps, op: ops.Ranked, x: Tensor, ranks: Tensor) -> Tensor:
    rows = xp.sort(_in_rows(xp, x, as_one=op.over_bands))
    return xp.reshape_batched(xp.take_along(rows, _in_rows(xp, ranks, as_one=op.over_bands), 2), x, *ranks.shape[2:])


def _steps_at(xp: FloatOps, op: ops.StepsAt, x: Tensor, indices: Tensor) -> Tensor:
    return xp.take_along(x, xp.reshape_batched(indices, indices), 1)


LOWERINGS: dict[type[ops.Op], Lowering] = {
    ops.BandsAt: Lowering(lambda xp, op, x, indices: xp.take_along(x, indices, 2)),
    ops.LookUp: Lowering(lambda xp, op, x, table: xp.lookup(table, x), lambda op: [op.table]),
    ops.PickBands: Lowering(lambda xp, op, x, indices: xp.take(x, indices, 2), lambda op: [op.indices]),
    ops.Ranked: Lowering(_ranked),
    ops.Reverse: Lowering(lambda xp, op, x: xp.reverse_time(x)),
    ops.RunningSum: Lowering(lambda xp, op, x: xp.running_sum(x)),
    ops.SortBands: Lowering(lambda xp, op, x: xp.sort(x)),
    ops.SortSteps: Lowering(_sort_steps),
    ops.StepsAt: Lowering(_steps_at),
    ops.Unroll: Lowering(lambda xp, op, x: xp.reshape_batched(x, x)),
}
