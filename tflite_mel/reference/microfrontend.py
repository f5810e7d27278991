"""Computes each part of TFLite Micro's microfrontend in NumPy's 64-bit integers."""

import numpy as np

from tflite_mel.filters import microfrontend as tables

_UINT32 = 2**32 - 1


def to_pcm(audio: np.ndarray) -> np.ndarray:
    """Returns `audio` as 16-bit values, in the way that training does: times 32768, clipped and truncated."""
    return np.clip(np.nan_to_num(audio) * 32768, -32768, 32767).astype(np.int64)


def _int16(x: np.ndarray) -> np.ndarray:
    return x.astype(np.int16).astype(np.int64)


def _bit_length(x: np.ndarray) -> np.ndarray:
    return np.frexp(x)[1].astype(np.int64)


def _rounded(product: np.ndarray) -> np.ndarray:
    return _int16((product + 2**14) >> 15)


def _rotated(z: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Rotates `z` by `turns` of a circle. A complex number has its two parts along the last axis."""
    (real, imaginary), (cosine, sine) = np.moveaxis(z, -1, 0), np.moveaxis(tables.twiddles(turns), -1, 0)
    return _rounded(np.stack([real * cosine - imaginary * sine, real * sine + imaginary * cosine], -1))


def _fft(z: np.ndarray) -> np.ndarray:
    """Returns the FFT of `z`, which is [..., points, 2], by decimation in time. Each pass divides by its radix."""
    points = z.shape[-2]
    if points == 1:
        return z
    radix = 2 if points == 2 else 4
    # [..., radix, points / radix, 2]: the DFT of every radix-th point.
    parts = _fft(z.reshape(*z.shape[:-2], -1, radix, 2).swapaxes(-3, -2))
    turns = np.outer(np.arange(radix), np.arange(points // radix)) / points
    terms = np.moveaxis(_rotated(_rounded(parts * (tables.INT16_MAX // radix)), turns), -3, 0)
    if radix == 2:
        return _int16(np.concatenate([terms[0] + terms[1], terms[0] - terms[1]], -2))
    a, b, c, d = terms
    turned = (b - d)[..., ::-1] * [1, -1]
    return _int16(np.concatenate([a + c + b + d, a - c + turned, a + c - b - d, a - c - turned], -2))


def _real_fft(frames: np.ndarray) -> np.ndarray:
    """Returns each frame's bins, as [frames, n_fft / 2, 2]. The bin at 0 Hz, which no band takes, is left at zero."""
    z = _rounded(_fft(frames.reshape(len(frames), -1, 2)) * (tables.INT16_MAX // 2))
    points, bins = z.shape[1], np.zeros_like(z)
    k = np.arange(1, points // 2 + 1)
    own, mirrored = z[:, k], z[:, points - k] * [1, -1]
    odd = _rotated(own - mirrored, (k / points + 0.5) / 2)
    bins[:, k] = (own + mirrored + odd) >> 1
    bins[:, points - k] = ((own + mirrored - odd) * [1, -1]) >> 1
    return bins


def _restarted_peak(frame: np.ndarray) -> int:
    peak = 0
    for sample in frame.tolist():
        if sample > peak:
            peak = sample
        elif -sample > peak:
            peak = -32768 if sample == -32768 else -sample
    # With no peak, the frame gets no gain.
    return peak if peak > 0 else tables.INT16_MAX


def _root(sums: np.ndarray) -> np.ndarray:
    """Returns the square roots, rounded to the nearest. `sums` are under 2 ** 42, so float64's floor is exact."""
    root = np.sqrt(sums).astype(np.int64)
    root += sums > root * (root + 1)
    return np.where(sums <= _UINT32, np.minimum(root, 65535), root)


def bands(frames: np.ndarray, window: np.ndarray, n_fft: int, bank: np.ndarray, *, restarts_peak: bool) -> np.ndarray:
    """Returns the square root of each band's power, for `frames` of PCM."""
    windowed = (frames * window) >> tables.WEIGHT_BITS
    # In 16 bits, the magnitude of -32768 is negative.
    peaks = _int16(abs(windowed)).max(1, initial=0)
    if restarts_peak:
        for frame in np.flatnonzero((windowed == -32768).any(1)):
            peaks[frame] = _restarted_peak(windowed[frame])
    shifts = 15 - _bit_length(peaks)[:, None]
    bins = _real_fft(np.pad(_int16(windowed << shifts), [(0, 0), (0, n_fft - len(window))]))
    # float64 holds these sums exactly, and has a fast product.
    sums = (bins**2).sum(-1)[:, : len(bank)].astype(np.float64) @ bank
    return _root(sums.astype(np.int64)) >> shifts


def noise_estimates(signal: np.ndarray, shares: np.ndarray, bits: int) -> np.ndarray:
    """Returns each band of `signal` smoothed over time, starting from zero, with `bits` fraction bits."""
    estimates, estimate, rest = np.empty_like(signal), 0, 2**tables.SHARE_BITS - shares
    for index, drive in enumerate((signal << bits) * shares):
        estimates[index] = estimate = (drive + rest * estimate) >> tables.SHARE_BITS
    return estimates


def without_noise(signal: np.ndarray, noise: np.ndarray, bits: int, least_share: int) -> np.ndarray:
    """Subtracts `noise` from `signal`, but always keeps `least_share` of the signal."""
    return np.maximum(((signal << bits) - noise) >> bits, (signal * least_share) >> tables.SHARE_BITS)


def _fraction(x: np.ndarray, bits: int) -> np.ndarray:
    """Returns the `bits` bits that follow the leading one of `x`."""
    return ((x << (bits + 1)) >> _bit_length(x)) & (2**bits - 1)


def gain(noise: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """Returns PCAN's int16 gain for `noise`. Where `curve` leaves its ceiling it overshoots, and the gain wraps."""
    (start, slope, bend), way = np.moveaxis(curve[_bit_length(noise)], -1, 0), _fraction(noise, 10)
    return _int16(start + (((((bend * way) >> 5) + (slope << 5)) * way + 2**14) >> 15))


def pcan(signal: np.ndarray, noise: np.ndarray, curve: np.ndarray, shift: int) -> np.ndarray:
    """Divides `signal` by a power of its `noise`, and shrinks weak values."""
    ratio = ((signal * (gain(noise, curve) & _UINT32)) >> shift) & _UINT32
    return np.where(ratio < 8192, np.minimum(ratio, 8192) ** 2 >> 20, (ratio >> 6) - 64)


def logarithm(signal: np.ndarray, correction_bits: int, shift: int) -> np.ndarray:
    """Returns about `ln(signal << correction_bits) << shift`, and zero where `signal` is zero."""
    x = np.maximum(signal << correction_bits if correction_bits > 0 else signal >> -correction_bits, 1)
    fraction, corrections = _fraction(x, 16), tables.log_corrections()
    below, above = corrections[fraction >> 9], corrections[(fraction >> 9) + 1]
    log2 = ((_bit_length(x) - 1) << 16) + fraction + below + (((above - below) * (fraction & 511)) >> 16)
    return ((((tables.LN_2 * log2 + 2**15) >> 16) << shift) + 2**15) >> 16
