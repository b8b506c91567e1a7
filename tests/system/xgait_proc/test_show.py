import numpy as np
import pytest

from rigs import XgaitError
from tests.support.folders import make_session
from tests.support.signals import csi_log, write_trial
from xgait_proc import show
from xgait_proc.modalities.view import Given
from xgait_proc.viewing.subject import find_subject


def test_a_pdf_embeds_truetype_and_never_replaces_a_file_of_the_users(tmp_path, xgait):
    times = np.arange(400) / 400
    (file := tmp_path / "$1 歩_$.dat").write_bytes(csi_log(times, times))
    said = xgait("show", file, "--out", tmp_path / "a.PDF")
    assert "--carrier" in said.stdout and "Warning" not in said.stderr
    content = (tmp_path / "a.PDF").read_bytes()
    assert b"/FontFile2" in content and b"/Type3" not in content
    (tmp_path / "mine.png").write_text("mine")
    with pytest.raises(XgaitError, match="will not be replaced"):
        show(file, tmp_path / "mine.png")


def test_a_trial_shows_every_link_and_its_track(tmp_path):
    write_trial(make_session(tmp_path), "user1-4-1")
    (tmp_path / "user1/wifi/user1-4-1-r3.dat").write_bytes(b"")
    subject = find_subject([tmp_path / "user1-4-1"], Given())
    assert [bool(view.spectrum) for view in subject.views] == [True, True, False, True, True, True]
    assert any(note.startswith("wifi/r3 has no spectrogram") for note in subject.notes)
    for view in (view for view in subject.views if view.spectrum):
        spectrum, middle = view.spectrum, len(subject.track.times) // 2
        frame = np.searchsorted(spectrum.times, subject.track.times[middle])
        drawn = spectrum.doppler_hz[spectrum.power[frame].argmax()]
        slack = 0.2 / spectrum.link.wavelength
        assert subject.ridges[view.name][middle] == pytest.approx(drawn, abs=slack)
    # One of its files takes the carrier from the rig.
    [view] = find_subject([tmp_path / "user1/wifi/user1-4-1-r1.dat"], Given()).views
    assert not view.is_speed_assumed
