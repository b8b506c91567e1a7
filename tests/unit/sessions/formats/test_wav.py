import numpy as np
import pytest
import soundfile

from sessions.formats.wav import read_wav


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "PCM_32", "FLOAT"])
@pytest.mark.parametrize("channels", [1, 2])
def test_every_wav_format_gives_the_same_samples(tmp_path, subtype, channels):
    samples = 0.5 * np.sin(2.5 * np.arange(4000))
    stored = np.column_stack([np.zeros(4000), samples])[:, -channels:]
    soundfile.write(tmp_path / "a.wav", stored, 44_100, subtype)
    audio = read_wav(tmp_path / "a.wav")
    assert audio.rate == 44_100
    np.testing.assert_allclose(audio.samples, samples, atol=1e-4)


@pytest.mark.parametrize(
    "header", [lambda h: b"", lambda h: bytes(44), lambda h: h[:4] + bytes(4) + h[8:40] + bytes(4)]
)
def test_a_wav_with_a_missing_or_unfinished_header_keeps_its_samples(tmp_path, header):
    samples, file = 0.5 * np.sin(2.5 * np.arange(4000)), tmp_path / "a.wav"
    soundfile.write(file, samples, 48_000, "PCM_16")
    data = file.read_bytes()
    file.write_bytes(header(data[:44]) + data[44:])
    np.testing.assert_allclose(read_wav(file).samples[-3900:], samples[-3900:], atol=1e-4)


def test_no_first_sample_makes_a_headerless_wav_pass_for_another_format(tmp_path, capfd):
    samples = (8000 * np.sin(2.5 * np.arange(40_000))).astype("<i2")
    for first in (-1, 0x0401, -1025, -3585):  # MPEG sync words, and the mark of Akai's samplers
        samples[0] = first
        samples.tofile(tmp_path / "a.wav")
        assert read_wav(tmp_path / "a.wav").headerless
    assert not capfd.readouterr().err
