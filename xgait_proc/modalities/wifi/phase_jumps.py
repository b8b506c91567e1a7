"""The Intel 5300's receive chains jump in phase by quarter turns. This finds and undoes that."""

import numpy as np

from rigs.compiling import compiled
from sessions.formats.intel5300 import Intel5300Log

_JUMP_SAMPLE = 3000


def phase_jump_share(log: Intel5300Log) -> float:
    """Return the share of packets at which the phase between two antennas leaps by quarter turns.

    A body turns it little between packets, and unevenly over the band. The card's own jumps turn
    every subcarrier alike.
    """
    csi = log.select(slice(_JUMP_SAMPLE)).iq()[:, 0].astype(np.float32).view(np.complex64)[..., 0]
    pairs = csi * np.roll(csi, 1, axis=1).conj()
    changes = pairs[1:] * pairs[:-1].conj()
    turn = changes.sum(-1)
    alike = np.abs(turn) > 0.9 * np.abs(changes).sum(-1)
    quarters = np.abs(np.angle(turn)) / (np.pi / 2)
    jumps = alike & (quarters > 0.5) & (np.abs(quarters - np.rint(quarters)) < 0.15)
    return float(jumps.any(1).sum() / max(len(jumps), 1))


@compiled(fastmath=True, nogil=True)
def undo_phase_jumps(iq: np.ndarray, reference: int, usual: np.ndarray) -> None:
    """Turn back, in place, antennas that jumped by a multiple of 90 degrees.

    The card's receive chains do that in some packets. The phase between two antennas hardly
    moves from one packet to the next, so a few subcarriers show it. `usual` follows it, from one
    call to the next.
    """
    product = np.empty(3, np.complex64)
    for n in range(len(iq)):
        for a in range(3):
            if a == reference:
                continue
            turn = np.complex64(0)
            for i in range(3):
                k = 4 + 10 * i
                own = np.complex64(complex(iq[n, a, k, 0], iq[n, a, k, 1]))
                product[i] = own * np.complex64(
                    complex(iq[n, reference, k, 0], -iq[n, reference, k, 1])
                )
                turn += product[i] * usual[a, i].conjugate()
            quarters = 0
            if abs(turn.imag) > 2 * abs(turn.real):
                quarters = 1 if turn.imag > 0 else 3
            elif -turn.real > 2 * abs(turn.imag):
                quarters = 2
            for _ in range(quarters):
                for k in range(30):
                    iq[n, a, k, 0], iq[n, a, k, 1] = (
                        iq[n, a, k, 1],
                        min(-np.int64(iq[n, a, k, 0]), 127),
                    )
                for i in range(3):
                    product[i] *= np.complex64(-1j)
            for i in range(3):
                usual[a, i] = (usual[a, i] + product[i]) * np.float32(0.5)
