"""Finding receivers that were given one and the same signal, which would bend a track."""

import hashlib
from collections.abc import Mapping

from xgait_proc.dsp.link_spectrum import LinkSpectrum


def fingerprint(spectrum: LinkSpectrum) -> str:
    """Return a digest of some of the frames. Noise makes it differ between real receivers."""
    frames = spectrum.power[:: len(spectrum.power) // 16 + 1]
    return hashlib.blake2b(frames.tobytes(), digest_size=12).hexdigest()


def find_twins(fingerprints: Mapping[str, str]) -> dict[str, str]:
    """Return another link with the same signal for each link that has one."""
    return {
        link: other
        for link, own in fingerprints.items()
        for other, its in reversed(list(fingerprints.items()))
        if its == own and other != link
    }
