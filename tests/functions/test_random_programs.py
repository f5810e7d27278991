"""Random chains of array operations. A refusal is allowed, but a wrong trace is not."""

import random

import numpy as np

from tests.support import assert_same_in_range, voice
from tflite_mel import Extractor, MelError, Spec
from tflite_mel.converters import convert

ON_SAMPLES = [
    lambda y: y * 3,
    lambda y: y[700:],
    lambda y: y[:-333],
    lambda y: y[:9000],
    lambda y: np.pad(y, 150, "reflect"),
    lambda y: np.pad(y, (0, max(0, 12000 - len(y)))),
    lambda y: np.concatenate([np.zeros(77), y]),
    lambda y: y / (np.abs(y).max() + 1e-4),
    lambda y: np.append(y[0], y[1:] - 0.9 * y[:-1]),
    lambda y: np.clip(y, -0.3, 0.3),
]
# Each takes and gives [frames, bands].
ON_FRAMES = [
    lambda x: x[1:],
    lambda x: x[:-2],
    lambda x: x[::2],
    lambda x: x[:40],
    lambda x: x[:, ::-1],
    lambda x: x[:, 1:],
    lambda x: x[:, np.arange(x.shape[1]) * 5 % x.shape[1]],
    lambda x: np.roll(x, 2, 1),
    lambda x: 2 - x / 3,
    lambda x: x * np.linspace(1, 2, x.shape[1]),
    lambda x: np.maximum(x, x.mean()),
    lambda x: x - x.max(0),
    lambda x: x - x.min(1, keepdims=True),
    lambda x: x / (x.std() + 0.1),
    lambda x: np.abs(x) ** 2,
    lambda x: np.diff(x, axis=0),
    lambda x: np.hstack([x, x[:, :2] * 2]),
    lambda x: np.hstack([x[1:], x[:-1]]),
    lambda x: np.column_stack([x.var(1), x]),
    lambda x: np.pad(x, [(2, 1), (0, 0)], "edge"),
    lambda x: np.pad(x, [(0, 3), (1, 2)], constant_values=-1.5),
    lambda x: np.vstack([x, np.zeros((max(0, 70 - len(x)), x.shape[1]))]),
    lambda x: (np.cos(np.outer(np.arange(7), np.arange(x.shape[1]))) @ x.T).T,
]
ENDINGS = [
    lambda x: x,
    lambda x: x.T[None],
    lambda x: x.ravel(),
    lambda x: x.T.reshape(-1, 1),
    lambda x: np.stack([x, -x], -1),
    lambda x: np.stack([x.T] * 2),
    lambda x: np.r_[x.mean(0), x.std(0)],
    lambda x: x.max(1),
]


def program(seed):
    pick = random.Random(seed)
    before, after = pick.sample(ON_SAMPLES, pick.randrange(3)), pick.sample(ON_FRAMES, pick.randrange(1, 5))
    ending = pick.choice(ENDINGS)

    def function(x):
        for operation in before:
            x = operation(x)
        frames = np.lib.stride_tricks.sliding_window_view(x, 200)[::130]
        x = np.log(np.abs(np.fft.rfft(frames * np.hanning(200)))[:, 2:14] + 0.01)
        for operation in after:
            x = operation(x)
        return ending(x)

    return function


def converts(seed):
    function = program(seed)
    try:
        spec = Spec.from_function(function, sample_rate=8000)
    except MelError as error:
        assert "differ" not in str(error)
        return False
    extractor = Extractor(convert(spec))
    for clip in (voice(5003, seed), voice(30001, seed)):
        assert_same_in_range(extractor(clip), function(clip.astype(float)))
    return True


def test_they_convert_exactly():
    assert sum(map(converts, range(10))) >= 9
