"""What a recording says about its microphone and the tone."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from rigs.compiling import compiled
from rigs.geometry.links import SPEED_OF_SOUND
from rigs.sections.quality import USUAL_LIMITS, QualitySetup
from sessions.formats.wav import CLIPPED
from sessions.records import Finding
from sessions.tone import tone_level
from xgait_proc.dsp.filters import quantile
from xgait_proc.dsp.link_spectrum import MIN_DURATION_S
from xgait_proc.method import DEFAULT
from xgait_proc.modalities.acoustic.demodulation import MIN_TONE_DB, Sound

DROPOUT_S = 0.02
"""No live microphone repeats one value for this long."""
TONE_LOST_S = 0.2
FADE_DB = 20.0
NOISE_PEAK_DB = 12.0
"""A passing body fades the tone. It is lost only where nothing stands out from the noise."""

_STEADY_S = 0.05
_FALL_S = 0.01
_HOLE_S = 0.015
_HOLE_DB = 17.0
"""In a hole, the tone stays this far below the least that it was just before."""

_LOUD_QUANTILE = 0.9
_HANN_BANDWIDTH = 1.5


def check_sound(
    sound: Sound, *, tone_hz: float, limits: QualitySetup = USUAL_LIMITS
) -> list[Finding]:
    """Return everything that is wrong with one microphone's samples."""
    samples, rate = sound.samples, sound.rate
    is_short = sound.duration_s < MIN_DURATION_S
    if is_short or _frozen_blocks(samples, len(samples))[0]:
        what = "next to no samples" if is_short else "only silence"
        return [
            Finding(
                check="no_data",
                message=f"The recording holds {what}.",
                remedy="Check that the microphone is plugged in, is not muted, and that the "
                "system lets the terminal use it.",
            )
        ]
    return [
        *_check_clipping(samples, limits),
        *_check_dropouts(samples, rate),
        *_check_tone(sound, tone_hz, limits),
    ]


def _check_clipping(samples: np.ndarray, limits: QualitySetup) -> Iterator[Finding]:
    if (share := _clipped_count(samples) / len(samples)) > limits.clipping_warning:
        yield Finding(
            check="clipping",
            message=f"{share:.3%} of the samples are clipped.",
            remedy="Lower the microphone's gain or the speaker's volume.",
            fatal=share > limits.clipping_failure,
        )


@compiled(nogil=True)
def _clipped_count(samples: np.ndarray) -> int:
    count = 0
    for n in range(len(samples)):
        count += abs(samples[n]) >= np.float32(CLIPPED)
    return count


def _frozen_blocks(samples: np.ndarray, block: int) -> np.ndarray:
    """Return whether each whole block repeats one value."""
    frozen = np.ones(len(samples) // block, np.bool_)
    _clear_changing(samples, block, frozen)
    return frozen


@compiled(nogil=True)
def _clear_changing(samples: np.ndarray, block: int, frozen: np.ndarray) -> None:
    for number in range(len(frozen)):
        first = number * block
        for n in range(first + 1, first + block):
            if samples[n] != samples[first]:
                frozen[number] = False
                break


def _check_dropouts(samples: np.ndarray, rate: int) -> Iterator[Finding]:
    block = round(DROPOUT_S * rate / 2)
    if (frozen := _frozen_blocks(samples, block)).any():
        yield Finding(
            check="dropout",
            message=f"{frozen.sum() * block / rate:.2f} s of the recording are blank, from "
            f"{frozen.argmax() * block / rate:.1f} s into it.",
            remedy="Check the microphone's cable, and turn off noise suppression.",
        )


def _check_tone(sound: Sound, tone_hz: float, limits: QualitySetup) -> Iterator[Finding]:
    samples, rate = sound.samples, sound.rate
    if tone_hz >= rate / 2:
        message = f"{rate} samples/s cannot hold the {tone_hz:g} Hz tone."
        yield Finding(check="tone_level", message=message, remedy="Raise the sample rate.")
        return
    heard = sound.around(tone_hz, DEFAULT.acoustic.spectrogram.max_rate * tone_hz / SPEED_OF_SOUND)
    mixed, height = heard.baseband, heard.height_db
    if not height >= MIN_TONE_DB:
        yield Finding(
            check="tone_level",
            message=f"The {tone_hz:g} Hz tone is not heard.",
            remedy="If every microphone says so, check the speaker's power and volume. If only "
            "this one does, turn off its enhancements and voice isolation, and use no Bluetooth.",
        )
        return
    level = height - 10 * np.log10(len(samples) / rate / _HANN_BANDWIDTH)
    # Reflections can cancel most of the tone and leave its echoes strong, so this only warns.
    if level < limits.tone_warning_db:
        yield Finding(
            check="tone_level",
            message=f"The tone is {level:.0f} dB above the noise, which is faint.",
            remedy="Turn the speaker up, or move the microphone by a centimetre.",
            fatal=False,
        )
    power = np.abs(mixed.samples[0]) ** 2
    if (hole := _first_hole(power, mixed.rate)) is not None:
        yield Finding(
            check="tone_lost",
            message=f"The tone drops out {hole:.1f} s into the recording.",
            remedy="Check the speaker's cable, close other programs on its machine, and keep it "
            "from switching itself to standby.",
        )
        return
    block = round(TONE_LOST_S * mixed.rate)
    power = power[: len(power) // block * block].reshape(-1, block).mean(1)
    faded = np.flatnonzero(power < quantile(power, _LOUD_QUANTILE) * 10 ** (-FADE_DB / 10))
    heard_until = (samples[: round((n + 1) * block / mixed.rate * rate)] for n in faded)
    lost = [tone_level(part, rate, tone_hz).above_noise_db < NOISE_PEAK_DB for part in heard_until]
    if any(lost):
        at = faded[lost][0] * TONE_LOST_S
        yield Finding(
            check="tone_lost",
            message=f"The tone drops out {at:.1f} s into the recording.",
            remedy="Check the speaker's cable and that it does not switch itself to standby.",
        )


def _first_hole(power: np.ndarray, rate: float) -> float | None:
    """Return when a steady tone first vanishes faster than a passing body could fade it."""
    steady, fall, hole = (max(round(s * rate), 1) for s in (_STEADY_S, _FALL_S, _HOLE_S))
    count = len(power) - steady - fall - hole
    if count <= 0:
        return None
    if power.min() >= power.max() * 10 ** (-_HOLE_DB / 10):
        return None
    before = minimum_filter1d(power, steady, origin=-(steady // 2))[:count]
    after = maximum_filter1d(power, hole, origin=-(hole // 2))[steady + fall :][:count]
    holes = np.flatnonzero(after < before * 10 ** (-_HOLE_DB / 10))
    return (holes[0] + steady + fall) / rate if len(holes) else None
