"""Random graphs, and a plain float64 interpreter that shares nothing with the back ends."""

import random

import numpy as np
import scipy.signal
from numpy.lib.stride_tricks import sliding_window_view

from tflite_mel.ir import ops, stream_ops
from tflite_mel.ir.framing import Framing
from tflite_mel.ir.graph import Graph
from tflite_mel.ir.node import Node, Origin
from tflite_mel.ir.signal import Signal

SEEDS = range(150)
CLIP = np.random.default_rng(0).uniform(-1, 1, 611)
_MODES = ["zeros", "reflect", "symmetric", "edge"]


def random_graph(seed, *, streams=False):
    """Ops on samples, a framing, ops on frames, perhaps a spectrum, and ops on bands."""
    pick, draw = random.Random(seed), np.random.default_rng(seed).uniform

    def matrix(x, **options):
        values = draw(0, 1, (x.bands, pick.randint(2, 12)))
        return x.matmul(values.copy, values.shape[1], **options)

    def framed(x):
        length, hop = pick.randint(8, 16), pick.randint(3, 18)
        return x.frames(Framing(length, hop, pick.randint(-3, 9), pick.randint(-3, 9), pick.choice(_MODES)))

    on_samples = [
        lambda x: x.gain(pick.uniform(0.1, 9)),
        lambda x: x.gain(3.0),
        lambda x: x * -0.7,
        lambda x: x + 0.1,
        lambda x: x.then(ops.SignalPreemphasis(0.9, extrapolates=pick.random() < 0.5)),
        lambda x: x.then(ops.Recurrence(draw(-0.45, 0.45, (3, 3)))),
        lambda x: x.filter(draw(-1, 1, 5), hop=pick.randint(1, 2), pad_mode=pick.choice([None, *_MODES])),
        lambda x: x.pad(-2, 0),
        *([] if streams else [lambda x: x.gain(x.max()), lambda x: x.gain(x.mean())]),
    ]
    on_frames = [
        lambda x: x.then(ops.FramePreemphasis(0.97, remove_mean=pick.random() < 0.5)),
        lambda x: x * draw(0, 1, x.bands),
        lambda x: x * draw(0, 1, x.bands),
        lambda x: x.affine(2.0, 0.5),
    ]
    spectra = [
        lambda x: x.then(ops.PowerSpectrum(16)),
        lambda x: x.then(ops.PowerSpectrum(20)).apply("sqrt"),
        lambda x: matrix(x, folds=True),
    ]
    on_bands = [
        matrix,
        lambda x: x.take_bands(0, max(1, x.bands - 1)),
        lambda x: x * 0.3,
        lambda x: x.apply("square").log(
            **pick.choice([{"offset": 0.1}, {"floor": 0.5}, {"offset": 0.1, "floor": 0.5}])
        ),
        lambda x: x.then(ops.Smooth(pick.uniform(0.05, 1), pick.choice([None, 0.0, 2.0]))),
        lambda x: x.beside(x.filter(draw(-1, 1, 3), pad_mode=pick.choice(_MODES))),
        lambda x: x - x.band_max(),
    ]
    chosen = [*pick.choices(on_samples, k=pick.randint(0, 3)), framed, *pick.choices(on_frames, k=pick.randint(0, 2))]
    chosen += [pick.choice(spectra), *pick.choices(on_bands, k=pick.randint(0, 4))]
    signals, inputs = [Signal.of(Node.of(ops.Input(), [], Origin("input", "input")))], []
    for number, stage in enumerate(chosen):
        inputs.append(signals[-1].described(origin=Origin(f"stage {number}", f"stage {number}")))
        signals.append(stage(inputs[-1]))
    return Graph(16000, tuple(signals), tuple(inputs))


def kinds(graph):
    return {type(node.op) for node in graph.nodes}


def run(graph, audio, state=None):
    """Returns every node's value, with time first."""
    values = {}
    for node in graph.nodes:
        inputs = [audio, state] if isinstance(node.op, ops.Input | stream_ops.State) else map(values.get, node.inputs)
        values[node] = _evaluate(node.op, *inputs)
        assert values[node].shape[1:] == node.shape
    return values


def assert_same_features(before, after):
    expected, got = (run(graph, CLIP)[graph.output.node] for graph in (before, after))
    np.testing.assert_allclose(got, expected, rtol=1e-9, atol=1e-9 * abs(expected).max(), equal_nan=False)


def padded(x, framing):
    amount, mode = max(framing.before, framing.after, 0), framing.pad_mode.replace("zeros", "constant")
    x = np.pad(x, [(amount, amount), *[(0, 0)] * (x.ndim - 1)], mode)
    return x[amount - framing.before : len(x) - amount + framing.after]


def _windows(x, framing):
    return sliding_window_view(padded(x, framing), framing.length, 0)[:: framing.hop]


def _emphasised(op, frames):
    frames = frames - frames.mean(1, keepdims=True) * op.remove_mean
    return frames - op.coefficient * np.hstack([frames[:, :1], frames[:, :-1]])


def _decayed(share, drive, start):
    return scipy.signal.lfilter([1], [1, share - 1], drive, 0, (1 - share) * start)[0]


def _evaluate(op, x=None, y=None, *others):
    match op:
        case ops.Input():
            return x
        case ops.MixDown():
            return x.mean(1)
        case ops.ClipGain():
            return x * y.item()
        case ops.Gain():
            return x * op.factor
        case ops.Affine():
            return x * op.factor + op.shift
        case ops.Apply():
            return getattr(np, op.function)(x)
        case ops.Clip():
            return np.clip(x, op.low, op.high)
        case ops.Log():
            return np.log(np.maximum(x + op.offset, op.floor or 0))
        case ops.Combine():
            return getattr(np, op.operator.replace("modulo", "mod"))(x.T, y.T).T
        case ops.Matrix():
            return x @ op.values()
        case ops.Bands():
            return x[:, op.start : op.stop]
        case ops.BandMax():
            return x.max(1, keepdims=True)
        case ops.Concat():
            return np.hstack([x, y, *others])
        case ops.Reduce():
            return getattr(np, op.function)(x, 0, keepdims=True)
        case ops.PadOrTrim():
            return x[: op.steps]
        case ops.Pad():
            return padded(x, op.framing)
        case ops.Frame():
            return _windows(x, op.framing)
        case ops.Filter():
            return _windows(x, op.framing) @ op.taps
        case ops.FramePreemphasis():
            return _emphasised(op, x)
        case ops.PowerSpectrum():
            return abs(np.fft.rfft((_emphasised(op.emphasis, x) if op.emphasis else x) * op.window, op.n_fft)) ** 2
        case ops.SignalPreemphasis():
            result = x - op.coefficient * np.append(0 if y is None else y, x)[: len(x)]
            return np.append(3 * x[0] - x[1], result[1:]) if op.extrapolates else result
        case ops.Smooth():
            return _decayed(op.share, x * op.share, x[:1] if op.initial is None else np.full_like(x[:1], op.initial))
        case ops.Decay():
            return _decayed(op.share, x, y)
        case ops.Recurrence():
            rows = [np.append(np.zeros(len(op.matrix) - 1) if y is None else y, 0)]
            for sample in x:
                rows.append(np.append(rows[-1][:-1], sample) @ op.matrix)
            return rows[-1][None, :-1] if op.gives_state else np.array(rows)[1:, -1]
        case stream_ops.State():
            return y[op.offset :][: op.steps * int(np.prod(op.step_shape))].reshape(op.steps, *op.step_shape)
        case stream_ops.Positions():
            return np.arange(float(op.steps))
        case stream_ops.Append():
            return np.concatenate([x, y])
        case stream_ops.Take():
            return x[np.rint(y).astype(int)]
    raise NotImplementedError(op)
