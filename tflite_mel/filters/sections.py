"""Recursive filters as second-order sections, which are rows of `[b0, b1, b2, 1, a1, a2]`."""

import decimal
import functools

import numpy as np

#: Enough for a polynomial's value between roots that float64 can barely tell apart.
_DIGITS = 120
_MOST_ROUNDS = 400


@functools.lru_cache(64)
def sections_of(b: tuple[float, ...], a: tuple[float, ...]) -> np.ndarray:
    """Returns the sections of the filter that has the coefficients of `lfilter`. `b[0]` must not be zero."""
    from scipy.signal import zpk2sos

    return zpk2sos(_roots(b), _roots(a), b[0] / a[0])


def _roots(coefficients: tuple[float, ...]) -> np.ndarray:
    """Returns a polynomial's roots other than zero, to float64's last digits.

    At a high order or a low cut-off they lie so close together that `np.roots` alone would give another filter. So its
    results are polished by the Durand-Kerner method, with the polynomial's values in long decimals.
    """
    values = np.trim_zeros(np.array(coefficients), "b")
    count = len(values) - 1
    # The method would keep a conjugate pair one, even where the true roots are both real.
    roots = np.roots(values) + 1e-9 * np.exp(1j * (1 + np.arange(count)))
    for _ in range(_MOST_ROUNDS):
        before = roots.copy()
        for index in range(count):
            if spread := values[0] * np.prod(roots[index] - np.delete(roots, index)):
                roots[index] -= _value_at(values, roots[index]) / spread
        if np.all(abs(roots - before) <= 1e-15 * abs(roots)):
            break
    is_real = abs(roots.imag) < 1e-11 * abs(roots)
    upper = roots[~is_real & (roots.imag > 0)]
    return np.concatenate([roots[is_real].real, upper, upper.conj()])


def _value_at(coefficients: np.ndarray, point: complex) -> complex:
    with decimal.localcontext(decimal.Context(_DIGITS)):
        x, y, real, imaginary = map(decimal.Decimal, (point.real, point.imag, 0, 0))
        for coefficient in coefficients.tolist():
            real, imaginary = real * x - imaginary * y + decimal.Decimal(coefficient), real * y + imaginary * x
        return complex(real, imaginary)


def arranged_for_float32(sections: np.ndarray) -> np.ndarray:
    """Returns the same filter, with its sections in the order that magnifies their rounding least.

    A section rounds in proportion to the highest gain up to it, and the sections after it pass that on by their own
    highest gain. Each partial filter is also scaled to a gain of 1, where SciPy puts a factor such as 1e-23 first.
    """
    if len(sections) == 1 or not sections[:, :3].any(1).all():
        return sections
    peaks = [abs(np.angle(pole)) for section in sections for pole in np.roots(section[3:])]
    angles = np.concatenate([peaks, np.geomspace(1e-5, np.pi, 500), np.linspace(0, np.pi, 500)])
    delays = np.exp(-1j * np.outer(np.arange(3), angles))
    levels = np.log(abs(sections[:, :3] @ delays / (sections[:, 3:] @ delays)) + 1e-30)
    left, order = list(range(len(sections)))[::-1], list[int]()
    while left:
        first = levels[order].sum(0) + levels[left]
        order.append(left.pop(int(np.argmin(first.max(1) + (levels.sum(0) - first).max(1)))))
    arranged, gains = sections[order], levels[order].cumsum(0).max(1)[:-1]
    arranged[:, :3] *= np.exp(-np.diff([0, *gains, 0]))[:, None]
    return arranged


def steady_gain(section: np.ndarray) -> float:
    """Returns a section's gain for a constant input."""
    return float(section[:3].sum() / section[3:].sum())


def release_of(section: np.ndarray) -> np.ndarray:
    """Returns the section whose impulse response is what `section` gives once an input that was always 1 has ended."""
    remainder = steady_gain(section) * section[3:] - section[:3]
    return np.array([remainder[0], -remainder[2], 0, *section[3:]])


def state_matrix(section: np.ndarray) -> np.ndarray:
    """Returns the matrix from `[*state, input]` to `[*next state, output]`.

    At a low cut-off the direct form's two delayed values are nearly equal, and float32 loses their difference. So the
    second value of the state is the part of the older one that the newer does not explain.
    """
    b0, b1, b2, _, a1, a2 = section
    direct = np.array([[-a1, 1, b1 - b0 * a1], [-a2, 0, b2 - b0 * a2], [1, 0, b0]])
    correlation = -a1 / (1 + a2)
    to_direct = np.array([[1, correlation, 0], [0, np.sqrt(1 - correlation**2), 0], [0, 0, 1]])
    return to_direct @ direct @ np.linalg.inv(to_direct)
