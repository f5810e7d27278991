"""The microfrontend's ops as calls of library/microfrontend.c. They work on integers in either kind of arithmetic."""

import numpy as np

from tflite_mel.filters import microfrontend as tables
from tflite_mel.ir import micro_ops

from ..text import block, call
from .arithmetic import Arithmetic
from .body import Array, Body
from .code import Code


def bands(body: Body, math: Arithmetic, op: micro_ops.MicroBands, frame: Array) -> Array:
    """Writes the bands of a frame, whose array has `n_fft` slots and is written over."""
    code, points, gain = math.code, op.n_fft // 2, body.name("gain")
    window = code.table("int16_t", "window", op.window, "The window, in steps of 2^-12.")
    windowing = call("apply_micro_window", frame, window, len(op.window), op.n_fft, int(op.restarts_peak))
    body.lines.append(f"const integers {gain} = {windowing};")

    first, *later = tables.radices(points)
    sizes = [first * 4**stage for stage in range(len(later))]
    turns = np.concatenate([np.outer([1, 2, 3], np.arange(size)).ravel() / (4 * size) for size in sizes])
    twiddles = _twiddles(code, turns, "The twiddles of the FFT's stages after the first.")
    places = first * np.argsort(np.arange(points // first).reshape(later).T.ravel())
    order = code.table("uint16_t", "order", places, "Where each butterfly of the first stage writes.")
    # With no lanes, a pair fills one slot, so the windowed samples leave half of the frame free.
    bins = body.array("bins", "pair", points, op.n_fft) if math.most_lanes > 1 else None
    z = bins or f"(pair *){frame} + {points}"
    body.call("micro_fft", z, f"(const pair *){frame}", gain, points, first, order, twiddles)

    joining = (np.arange(1, points // 2 + 1) / points + 0.5) / 2
    power = f"(whole *){frame}"
    body.call("micro_power", power, z, points, _twiddles(code, joining, "They join the even and odd samples' DFTs."))
    body.release(*filter(None, [bins]))

    runs, values = math.runs(op.bank, "the microfrontend")
    weights = code.table("uint16_t", "weights", values, "The bank, in steps of 2^-12.")
    result = body.array("bands", "whole", op.bank.shape[1], op.bank.shape[1])
    body.call("micro_bands", result, power, gain, result.width, "count", runs, weights)
    body.release(frame)
    return result


def _twiddles(code: Code, turns: np.ndarray, about: str) -> str:
    return code.table("twiddle", "twiddles", (f"{{{{{re}, {im}}}}}" for re, im in tables.twiddles(turns)), about)


def noise(body: Body, op: micro_ops.MicroNoise, x: Array, memory: str, has_started: str) -> Array:
    """Writes the noise estimate, with one word for each band in the place of its digits."""
    result = body.array("noise", "whole", x.width, x.width)
    start = [f"memset({memory}, 0, sizeof {memory});", f"{has_started} = 1;"]
    body.lines.append(block(f"if (!{has_started})", start))
    body.call("micro_noise", result, x, x.width, "count", op.bits, *np.resize(op.shares, 2), memory)
    body.release(x)
    return result


def features(body: Body, math: Arithmetic, op: micro_ops.MicroFeatures, x: Array, estimate: Array) -> Array:
    """Writes the features as values."""
    result, table = math.new(body, "features", x.width), math.code.table
    signal = f"(uint32_t)LANE({x}[i], lane)"
    steps = [f"const uint32_t noise = (uint32_t)LANE({estimate}[i], lane);"]
    steps.append(f"uint32_t x = {call('micro_subtract', signal, 'noise', op.noise_bits, op.least_share)};")
    if op.gains is not None:
        curve = table("int16_t", "gains", op.gains.ravel(), "PCAN's gain, as a parabola in each octave of the noise.")
        steps.append(f"x = {call('micro_pcan', 'x', 'noise', curve, op.gain_shift)};")
    if op.log_shift is None:
        steps.append("x = x < 65535 ? x : 65535;")
    else:
        corrections = table("int16_t", "corrections", tables.log_corrections(), "log2(1 + x) - x, in steps of 2^-16.")
        corrected = f"x {'<<' if op.correction_bits > 0 else '>>'} {abs(op.correction_bits)}"
        steps.append(f"x = {call('micro_log', corrected, corrections, op.log_shift)};")
    lanes = block("for (int lane = 0; lane < count; lane++)", [*steps, "LANE(codes, lane) = (int32_t)x;"])
    store = f"{result}[i] = in_128ths(codes * {5 if op.is_divided else 128});"
    body.lines.append(block(f"for (int i = 0; i < {x.width}; i++)", ["integers codes = {0};", lanes, store]))
    body.release(x, estimate)
    return result
