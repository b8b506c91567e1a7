"""Finding receivers that were given one and the same signal, which would bend a track."""

import hashlib
from collections.abc import Mapping

from xgait_proc.dsp.link_spectrum import LinkSpectrum


def fingerprint(spectrum: LinkSpectrum) -> str:
    """Return a digest of some of the frames. Noise makes it differ between real receivers."""
    frames = spectrum.power[:: len(spectrum.power) // 16 + 1]
    return hashlib.blake2b(frames.tobytes(), digest_size=12).hexdigest()


def same_signals(fingerprints: Mapping[str, str]) -> dict[str, str]:
    """Return why each link that shares its signal is unusable. Nothing shows whose it is."""
    problems = {}
    for link, own in fingerprints.items():
        if twins := [other for other, its in fingerprints.items() if its == own and other != link]:
            problems[link] = (
                f"it holds the same signal as {twins[0]}; give each receiver its own file, "
                "or each microphone its own 'channel' in the rig"
            )
    return problems
