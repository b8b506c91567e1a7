"""The two inner loops of rendering: complex exponentials and cubic interpolation."""

import numpy as np

from rigs.compiling import compiled

_TURNS_PER_RADIAN = np.float32(1 / (2 * np.pi))


def _polynomial(wave: np.ufunc, lowest_power: int) -> np.ndarray:
    """Fit every second power to one turn of a wave about zero. The fit is good to 1e-5."""
    turns = np.cos(np.linspace(0, np.pi, 200)) / 2
    powers = turns[:, None] ** np.arange(lowest_power, 11, 2)
    return np.linalg.lstsq(powers, wave(2 * np.pi * turns))[0].astype(np.float32)


_SINE = _polynomial(np.sin, 1)
_COSINE = _polynomial(np.cos, 0)


def phasors(phases: np.ndarray) -> np.ndarray:
    """Return exp(j phase) as complex64, in a tenth of the time of the complex exponential."""
    result = np.empty(phases.shape, np.complex64)
    _unit(np.ascontiguousarray(phases, np.float32).ravel(), result.ravel().view(np.float32))
    return result


def fields(
    phases: np.ndarray, amplitudes: np.ndarray, places: np.ndarray, *, summed: bool
) -> np.ndarray:
    """Return complex waves between knots, interpolating phase and amplitude separately.

    :param phases: float32 (knot, source, point), like `amplitudes`.
    :param places: fractional knot numbers, counted from the second knot.
    :returns: complex64 (place, source, point), with one source if they are summed.
    """
    knots, sources, points = phases.shape
    result = np.empty((len(places), 1 if summed else sources, points), np.complex64)
    flat = result.reshape(len(places), -1).view(np.float32)
    _fields(phases.reshape(knots, -1), amplitudes.reshape(knots, -1), *cubic(places, knots), flat)
    return result


def cubic(places: np.ndarray, knots: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the first of four knots round each place, and their Lagrange weights (place, 4).

    Places are fractional knot numbers, counted from the second knot.
    """
    first = places.astype(np.int64).clip(0, knots - 4)
    x = (places - first).astype(np.float32)
    inner = x * (x - 1) / 6
    outer = (x + 1) * (x - 2) / 2
    return first, np.stack([inner * (2 - x), outer * (x - 1), -outer * x, inner * (x + 1)], -1)


def interpolate(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Interpolate float32 (knot, ...) cubically at places counted from the second knot."""
    result = np.empty((len(places), *values.shape[1:]), np.float32)
    flat = result.reshape(len(places), -1)
    _interpolate(values.reshape(len(values), -1), *cubic(places, len(values)), flat)
    return result


@compiled(inline="always")
def _cosine_and_sine(phase: np.float32) -> tuple[np.float32, np.float32]:
    x = phase * _TURNS_PER_RADIAN
    x -= np.rint(x)
    u = x * x
    c = _COSINE
    s = _SINE
    cosine = c[0] + u * (c[1] + u * (c[2] + u * (c[3] + u * (c[4] + u * c[5]))))
    sine = x * (s[0] + u * (s[1] + u * (s[2] + u * (s[3] + u * s[4]))))
    return cosine, sine


# Signatures make these compile on import, and so never inside a stream's callback.
@compiled("(f4[::1], f4[::1])", fastmath=True, nogil=True)
def _unit(phases: np.ndarray, out: np.ndarray) -> None:
    for n in range(len(phases)):
        out[2 * n], out[2 * n + 1] = _cosine_and_sine(phases[n])


@compiled("(f4[:, ::1], i8[::1], f4[:, ::1], f4[:, ::1])", fastmath=True, nogil=True)
def _interpolate(v: np.ndarray, first: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for t in range(len(first)):
        k = first[t]
        row = out[t]
        a, b, c, d = weights[t, 0], weights[t, 1], weights[t, 2], weights[t, 3]
        v0, v1, v2, v3 = v[k], v[k + 1], v[k + 2], v[k + 3]
        for n in range(len(row)):
            row[n] = a * v0[n] + b * v1[n] + c * v2[n] + d * v3[n]


@compiled(
    "(f4[:, ::1], f4[:, ::1], i8[::1], f4[:, ::1], f4[:, ::1])",
    fastmath=True,
    nogil=True,
)
def _fields(
    phases: np.ndarray, sizes: np.ndarray, first: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` for `fields`, with real and imaginary parts interleaved."""
    count = phases.shape[1]
    width = out.shape[1]
    waves = np.empty(2 * count, np.float32)
    for t in range(len(first)):
        k = first[t]
        row = out[t]
        a, b, c, d = weights[t, 0], weights[t, 1], weights[t, 2], weights[t, 3]
        p0, p1, p2, p3 = phases[k], phases[k + 1], phases[k + 2], phases[k + 3]
        s0, s1, s2, s3 = sizes[k], sizes[k + 1], sizes[k + 2], sizes[k + 3]
        for n in range(count):
            cosine, sine = _cosine_and_sine(a * p0[n] + b * p1[n] + c * p2[n] + d * p3[n])
            size = a * s0[n] + b * s1[n] + c * s2[n] + d * s3[n]
            waves[2 * n], waves[2 * n + 1] = size * cosine, size * sine
        for n in range(width):
            row[n] = waves[n]
        # If the row has room for one source only, the others are added to it.
        for start in range(width, 2 * count, width):
            more = waves[start : start + width]
            for n in range(width):
                row[n] += more[n]
