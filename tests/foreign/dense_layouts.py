"""Power spectra by a dense DFT, in the ways that people write one. Each takes [1, samples]."""

import itertools

import numpy as np
import scipy.signal
import tensorflow as tf

LENGTH, HOP, N_FFT, BINS = 48, 16, 64, 33
WINDOW = scipy.signal.get_window("hann", LENGTH).astype(np.float32)


def parts(n_fft=N_FFT, bins=range(BINS), start=0, sign=-1):
    angles = 2 * np.pi * np.outer(start + np.arange(LENGTH), bins) / n_fft
    return np.float32(np.cos(angles)), np.float32(sign * np.sin(angles))


def frames(x, window):
    return tf.signal.frame(x, LENGTH, HOP) * window


def strided(x, matrix):
    return tf.nn.conv1d(x[..., None], matrix[:, None], HOP, "VALID")


#: Each gives [1, frames, columns]. Those that get no window need it folded into the matrix.
PRODUCTS = {
    "matmul": lambda x, window, matrix: frames(x, window) @ matrix,
    "rows": lambda x, window, matrix: (frames(x[0], window) @ matrix)[None],
    "from the left": lambda x, window, matrix: tf.transpose(
        tf.matmul(matrix.T, frames(x, window), transpose_b=True), [0, 2, 1]
    ),
    "einsum": lambda x, window, matrix: tf.einsum("btn,kn->btk", frames(x, window), matrix.T),
    "pointwise": lambda x, window, matrix: tf.nn.conv1d(frames(x, window), matrix[None], 1, "VALID"),
    "across frames": lambda x, window, matrix: tf.nn.conv2d(
        frames(x, window)[..., None], matrix[None, :, None], 1, "VALID"
    )[:, :, 0],
    "strided": lambda x, window, matrix: strided(x, matrix * np.reshape(window, (-1, 1))),
    "in blocks": lambda x, window, matrix: tf.nn.conv1d(
        tf.reshape(x, [1, -1, HOP]), (matrix * np.reshape(window, (-1, 1))).reshape(3, HOP, -1), 1, "VALID"
    ),
    "depthwise": lambda x, window, matrix: tf.nn.depthwise_conv2d(
        x[:, None, :, None], (matrix * np.reshape(window, (-1, 1)))[None, :, None], [1, HOP, HOP, 1], "VALID"
    )[:, 0],
}


def _pairs(y, *shape):
    return tf.reshape(y, [*y.shape[:2], *shape])


def _halves_squared_first(y):
    return tf.add(*tf.split(tf.square(y), 2, -1))


#: Each takes the product with a matrix as a function, and the two parts' matrices.
ARRANGEMENTS = {
    "apart": lambda times, re, im: times(re) ** 2 + times(im) ** 2,
    "apart, then stacked": lambda times, re, im: tf.reduce_sum(tf.stack([times(re), times(im)], -1) ** 2, -1),
    "stacked": lambda times, re, im: sum(part * part for part in tf.split(times(np.hstack([re, im])), 2, -1)),
    "imaginary first": lambda times, re, im: _halves_squared_first(times(np.hstack([im, re]))),
    "stacked, then summed": lambda times, re, im: tf.reduce_sum(_pairs(times(np.hstack([re, im])), 2, -1) ** 2, 2),
    "interleaved": lambda times, re, im: (
        (y := times(np.dstack([re, im]).reshape(LENGTH, -1)))[..., ::2] ** 2 + y[..., 1::2] ** 2
    ),
    "interleaved, imaginary first": lambda times, re, im: (
        tf.norm(_pairs(times(np.dstack([im, re]).reshape(LENGTH, -1)), -1, 2), axis=-1) ** 2
    ),
    "summed by a matrix": lambda times, re, im: (
        times(np.hstack([re, im])) ** 2 @ np.vstack([np.eye(re.shape[1], dtype=np.float32)] * 2)
    ),
}

#: The matrices of the two parts, and the DFT's length.
MATRICES = {
    "usual": (parts(), N_FFT),
    "positive sines": (parts(sign=1), N_FFT),
    "whole": (parts(bins=range(N_FFT)), N_FFT),
    "some bins": (parts(bins=range(3, 27), sign=1), N_FFT),
    "no last bin": (parts(bins=range(32)), N_FFT),
    "odd": (parts(51, range(26)), 51),
    "unpadded": (parts(LENGTH, range(25)), LENGTH),
    "centred": (parts(start=8), N_FFT),
    "reversed": (parts(start=1 - LENGTH), N_FFT),
    "scaled": (tuple(-part / 8 for part in parts()), N_FFT),
}


def power_spectrum(product, arrangement, matrices, is_folded):
    (re, im), _ = MATRICES[matrices]
    inside, outside = (WINDOW[:, None], np.float32(1)) if is_folded else (np.float32(1), WINDOW)

    def spectrum(x):
        power = ARRANGEMENTS[arrangement](lambda m: PRODUCTS[product](x, outside, m), re * inside, im * inside)
        return power[..., :BINS]

    return spectrum


def pairs():
    """Every arrangement with every matrix, while the product and the window's place take turns."""
    combinations = enumerate(itertools.product(ARRANGEMENTS, MATRICES))
    return [(list(PRODUCTS)[n % len(PRODUCTS)], *rest, n // 3 % 2 == 1) for n, rest in combinations]
