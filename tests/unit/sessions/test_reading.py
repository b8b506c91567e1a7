import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from rigs import XgaitError, dump_model, load_rig
from rigs.sections.nodes import NAME_PATTERN
from sessions.formats.truth import MisnumberedTruthError, read_truth
from sessions.formats.wav import read_wav
from sessions.names import TrialId, parse_stream, parse_trial
from sessions.selection import Selection
from sessions.session import open_session, open_study

numbers = st.integers(0, 10**6)
words = st.from_regex(r"[a-zé走][a-z0-9_]{0,12}", fullmatch=True)


def make(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "rig.yaml").write_text(dump_model(load_rig("laboratory")))
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


@given(numbers, numbers | words, numbers, st.none() | words, words)
def test_names_round_trip(user, task, repetition, day, receiver):
    name = TrialId(user, task, repetition, day)
    assert parse_trial(str(name)) == parse_trial(str(name).upper()) == name
    assert parse_stream(f"{name}-{receiver}") == (name, receiver)


@given(st.text() | st.from_regex(rf"(user)?\d+-(\d+|{NAME_PATTERN})-\d+(-.*)?", fullmatch=True))
def test_any_text_is_a_safe_name_or_none(text):
    if name := parse_trial(text):
        assert not set(str(name)) & set("/\\. ")
        assert parse_trial(str(name)) == name


def test_a_folder_as_people_leave_it(tmp_path):
    session = open_session(
        make(
            tmp_path / "Lab données",
            *("User1/WiFi/USER1-3-2-R1.DAT", "User1/acoustic/1-3-2-r1.wav"),
            *("User1/WiFi/._user1-3-2-r2.dat", "User1/.DS_Store", "user10-1-1-r1.dat"),
            *("user2/wifi/user2-1-1-d1-r1.dat", "user2/wifi/user2-1-1-d2-r1.dat"),
            *("user2/wifi/user3-1-1-r1.dat", "user2/wifi/user2-1-1-d1-r1 copy.dat"),
            "rejected/user1-1-1.x/user1/wifi/user1-1-1-r1.dat",
        )
    )
    assert list(map(str, session.trials)) == [
        "user1-3-2",
        "user2-1-1-d1",
        "user2-1-1-d2",
        "user10-1-1",
    ]
    assert set(session["user1-3-2"].files) == {"wifi/r1", "acoustic/r1"}
    assert {file.name for file in session.ignored} == {
        "user3-1-1-r1.dat",
        "user2-1-1-d1-r1 copy.dat",
    }


def test_truth_without_the_day_tag_serves_only_one_trial(tmp_path):
    days = [f"user1/wifi/user1-1-{name}-r1.dat" for name in ("1-d1", "2-d1", "2-d2")]
    truths = [f"user1/track_groundTruth/user1-1-{n}.npy" for n in (1, 2)]
    session = open_session(make(tmp_path, *days, *truths))
    assert [bool(trial.truth_file) for trial in session] == [True, False, False]


def test_a_study_is_found_below_its_parent_with_distinct_names(tmp_path):
    for folder in ("data/FusionGait/Home", "data/FusionGait/Lab", "more/Home"):
        make(tmp_path / folder, "user1/wifi/user1-1-1-r1.dat")
    make(tmp_path)
    names = [session.name for session in open_study([tmp_path, tmp_path / "more/Home"])]
    assert names == ["FusionGait-Home", "FusionGait-Lab", "more-Home"]


def test_refusals_name_the_way_out(tmp_path):
    with pytest.raises(XgaitError, match=r"neither rig\.yaml nor senario_cfg\.json"):
        open_study([tmp_path])
    sessions = open_study([make(tmp_path, "user1/wifi/user1-4-1-r1.dat")])
    with pytest.raises(XgaitError, match="It has users 1; paths 4"):
        Selection(users=[2]).apply(sessions)


def test_truth_is_checked_against_the_repetitions_parity(tmp_path):
    make(
        tmp_path,
        *(f"user1/wifi/user1-1-{n}-r1.dat" for n in (1, 2, 3)),
        "user1/track_groundTruth/x",
    )
    forwards = np.linspace([1, 1, 0], [5.5, 3.5, 0], 40)
    np.save(tmp_path / "user1/track_groundTruth/user1-1-1.npy", forwards[:, :2].T)
    np.save(tmp_path / "user1/track_groundTruth/user1-1-2.npy", forwards)
    first, second, third = open_session(tmp_path)
    np.testing.assert_allclose(read_truth(first).positions, forwards[:, :2])
    with pytest.raises(MisnumberedTruthError, match=r"user1-1-2\.npy"):
        read_truth(second)
    assert read_truth(third) is None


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
