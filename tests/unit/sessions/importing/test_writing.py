import csv
import shlex

import numpy as np
import pytest
import soundfile

from rigs import XgaitError
from sessions.formats.labels_csv import read_labels
from sessions.formats.wav import read_wav
from sessions.session import open_session, open_study
from sessions.storage.atomic import checksum
from tests.support.folders import make_session
from tests.support.signals import csi_log, tone
from xgait_proc.learning.data.captures import find_captures

NAMES = [f"{user}/walk_{n}_rx{rx}" for user in ("ann", "bob") for n in (1, 2) for rx in (1, 2)]


def write_logs(folder, names, first_seed=0):
    times = np.arange(60) / 200
    for seed, name in enumerate(names, first_seed):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(csi_log(times, times, seed=seed))
    return folder


def state_of(folder):
    return {file: file.is_file() and checksum(file) for file in folder.rglob("*")}


@pytest.fixture
def source(tmp_path):
    return write_logs(tmp_path / "source", NAMES)


@pytest.mark.parametrize("how", [(), ("--copy",)])
@pytest.mark.parametrize("rig", [(), ("--rig", "laboratory")])
def test_an_import_opens_with_its_labels_and_leaves_the_source(source, tmp_path, xgait, how, rig):
    (source / "notes.txt").write_text("windy")
    before = state_of(source)
    said = xgait("import", source, "--out", tmp_path / "set", *how, *rig).stdout
    assert "{user}/walk_{repetition}_rx{receiver}" in said and "notes.txt" in said
    assert state_of(source) == before
    trial = open_session(tmp_path / "set")["user2-0-1"]
    assert trial.labels == {"user": "bob", "repetition": "1"}
    assert trial.has_rig == bool(rig)
    assert checksum(trial.files["wifi/r2"]) == checksum(source / "bob/walk_1_rx2")
    assert trial.files["wifi/r2"].is_relative_to(source) != bool(how)
    captures = find_captures([tmp_path / "set"])
    assert [(c.labels["user"], len(c.files), bool(c.rig)) for c in captures] == [
        (user, 2, bool(rig)) for user in ("ann", "ann", "bob", "bob")
    ]


def test_only_an_untouched_table_is_replaced(source, tmp_path, xgait):
    out = tmp_path / "set"
    xgait("import", source, "--out", out)
    xgait("import", source, "--out", out, "--pattern", "{room}/*")
    rows = read_labels(out / "labels.csv")
    assert [(row.labels["room"], len(row.files)) for row in rows].count(("ann", 2)) == 2
    with (out / "labels.csv").open("a") as table:
        table.write("# checked\n")
    assert "will not replace" in xgait("import", source, "--out", out, status=1).stderr
    assert "never changes" in xgait("import", source, "--out", source / "x", status=1).stderr


def test_a_label_is_no_formula_and_reads_back(tmp_path, xgait):
    source = write_logs(tmp_path / "source", ["=cmd()/1.dat", "-45/1.dat"])
    xgait("import", source, "--out", tmp_path / "set", "--pattern", "{angle}/*")
    assert ",=" not in (tmp_path / "set/labels.csv").read_text()
    rows = read_labels(tmp_path / "set/labels.csv")
    assert {row.labels["angle"] for row in rows} == {"=cmd()", "-45"}


@pytest.mark.parametrize(
    "command",
    ["process", "export", "reproduce", "truth", "withdraw --user 1", "evaluate --task user"],
)
def test_each_command_prints_the_import_line_that_works(source, tmp_path, xgait, command):
    name, *options = command.split()
    if name not in ("truth", "withdraw"):
        options += ["--out", "results"]
    refusal = xgait(name, "source", *options, cwd=tmp_path, status=1).stderr
    program, *words = shlex.split(refusal.splitlines()[-1])
    assert program == "xgait"
    xgait(*words, cwd=tmp_path)
    assert len(open_session(tmp_path / "source-imported")) == 4


def test_a_rig_among_unknown_names_gets_the_import_line_too(source):
    with pytest.raises(XgaitError, match=r"No trials(.|\n)*xgait import"):
        open_study([make_session(source)])


def test_a_file_is_never_called_a_missing_folder(source, xgait):
    with pytest.raises(XgaitError, match="is a file"):
        open_study([source / NAMES[0]])
    assert "it is a file" in xgait("import", source / NAMES[0], status=1).stderr


@pytest.mark.parametrize("has_rig", [False, True])
def test_widar3_names_open_with_the_day_of_their_folder(tmp_path, has_rig):
    days = ["20181109", "20181130_user5_10_11"]
    write_logs(tmp_path, [f"{d}/user5/user5-2-3-4-1-r{r}.dat" for d in days for r in (1, 2)])
    if has_rig:
        make_session(tmp_path)
    assert [session["user5-2-3-4-1"].has_rig for session in open_study([tmp_path])] == [has_rig] * 2
    wanted = {"user": "user5", "gesture": "2", "location": "3", "orientation": "4"}
    captures = find_captures([tmp_path])
    assert all(wanted.items() <= c.labels.items() and len(c.files) == 2 for c in captures)
    assert [c.labels["day"] for c in captures] == ["20181109", "20181130"]


def test_a_session_takes_logs_with_any_ending(tmp_path):
    write_logs(make_session(tmp_path), ["user1/wifi/user1-1-1-r1.log", "user1-1-1-r2"])
    (tmp_path / "user1/wifi/user1-1-1-r3.txt").write_text("unplugged")
    assert open_session(tmp_path)["user1-1-1"].files.keys() == {"wifi/r1", "wifi/r2"}


def test_withdrawal_leaves_the_source_and_says_so(source, tmp_path, xgait):
    out, before = tmp_path / "set", state_of(source)
    xgait("import", source, "--out", out)
    said = xgait("withdraw", out, "--user", 1, "--confirm", "user1", status=1).stderr
    assert "not gone yet" in said and str(source / "ann/walk_2_rx2") in said and "bob" not in said
    assert state_of(source) == before
    assert "ann" not in (out / "labels.csv").read_text()
    assert [str(trial.id) for trial in open_session(out)] == ["user2-0-1", "user2-0-2"]


def test_withdrawal_goes_by_the_table_and_not_by_numbered_folders(tmp_path, xgait):
    names = {"1/1-1-1-r1.dat": 2, "1/2-1-1-r1.dat": 1, "2/a.dat": 1}
    folder = write_logs(tmp_path / "set", names)
    (folder / "labels.csv").write_text(
        "file,user\r\n" + "".join(f"{n},{u}\r\n" for n, u in names.items())
    )
    xgait("withdraw", folder, "--user", 1, "--confirm", "user1")
    assert [file.name for file in folder.rglob("*.dat")] == ["1-1-1-r1.dat"]
    assert (folder / "labels.csv").read_bytes() == b"file,user\r\n1/1-1-1-r1.dat,2\r\n"


def test_people_with_names_are_not_withdrawn_by_a_number_that_could_shift(source, xgait):
    (source / "labels.csv").write_text("file,user\nann/walk_1_rx1,ann\nbob/walk_1_rx1,bob\n")
    said = xgait("withdraw", source, "--user", 1, "--confirm", "user1", status=1).stderr
    assert "xgait import" in said and (source / "ann/walk_1_rx1").exists()


@pytest.mark.parametrize("rig", [(), ("--rig", "laboratory")])
def test_an_export_has_the_files_and_labels_but_no_names(source, tmp_path, xgait, rig):
    out, export = tmp_path / "set", tmp_path / "export"
    xgait("import", source, "--out", out, "--pattern", "{user}/{pace}_*", *rig)
    xgait("export", out, "--out", export, "--jobs", 1, "--consented", 1, "--consented", 2)
    files = [file for file in export.rglob("*") if file.is_file()]
    assert not any(file.is_symlink() or bytes(source) in file.read_bytes() for file in files)
    assert "bob" not in (export / "labels.csv").read_text() + (export / "index.csv").read_text()
    assert [
        (c.labels["user"], c.labels["pace"], len(c.files)) for c in find_captures([export])
    ] == [(f"user{user}", "walk", 2) for user in (1, 1, 2, 2)]
    xgait("withdraw", out, "--user", 1, "--confirm", "user1", status=1)
    assert {trial.id.user for trial in open_session(export)} == {2}
    assert "user1" not in (export / "labels.csv").read_text()
    xgait("verify", export)


@pytest.mark.parametrize(("name", "dtype", "scale"), [("s16le", "<i2", 2**15), ("f32le", "<f4", 1)])
def test_raw_audio_becomes_a_wav_with_the_same_samples(tmp_path, xgait, name, dtype, scale):
    samples = (np.stack([tone(np.zeros(9000)), np.zeros(9000)], 1) * scale).astype(dtype)
    (tmp_path / "source").mkdir()
    samples.tofile(tmp_path / "source/take1.RAW")
    assert "--rate" in xgait("import", tmp_path / "source", status=1).stderr
    layout = "--rate", 44_100, "--channels", 2, "--sample-format", name
    xgait("import", tmp_path / "source", "--out", tmp_path / "set", *layout)
    [file] = (tmp_path / "set").rglob("*.wav")
    assert soundfile.info(file).samplerate == 44_100
    assert np.array_equal(read_wav(file).channels * scale, samples)


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 6, 8])
@pytest.mark.parametrize("hertz", [17_000, 19_000, 20_000, 21_500])
def test_several_channels_without_a_header_are_never_read_as_one(tmp_path, channels, hertz):
    lengths = np.zeros(20_000)
    columns = [
        np.roll(tone(lengths, hertz=hertz, seed=n), 7 * n) / (n + 1) for n in range(channels)
    ]
    (np.stack(columns, 1) * 2**15).astype("<i2").tofile(tmp_path / "take.wav")
    if channels == 1:
        assert read_wav(tmp_path / "take.wav").headerless
    else:
        with pytest.raises(XgaitError, match="--rate and --channels"):
            read_wav(tmp_path / "take.wav")


def test_process_checks_a_set_that_has_no_rig(source, tmp_path, xgait):
    (source / "bob/walk_2_rx1").rename(source / "bob/walk_2_rx1.dat")
    (source / "bob/walk_2_rx1.dat").write_bytes(b"")
    xgait("import", source, "--out", tmp_path / "set")
    said = xgait("process", tmp_path / "set", "--out", tmp_path / "out", "--jobs", 1).stdout
    assert "--rig" in said
    with (tmp_path / "out/trials.csv").open() as table:
        rows = [(row["label_user"], row["links"], row["tracked"]) for row in csv.DictReader(table)]
    assert rows == [("ann", "2", "0"), ("ann", "2", "0"), ("bob", "2", "0"), ("bob", "1", "0")]


def test_withdrawal_from_a_study_spares_a_set_that_numbers_other_people(source, tmp_path, xgait):
    study = tmp_path / "study"
    write_logs(make_session(study / "ours"), ["user1/wifi/user1-1-1-r1.dat"], first_seed=99)
    xgait("import", source, "--out", study / "theirs", "--copy")
    assert "passed over" in xgait("withdraw", study, "--user", 1, "--confirm", "user1").stdout
    assert len(list(study.rglob("*.dat"))) == len(NAMES)


def test_a_walk_that_is_renumbered_keeps_its_direction(tmp_path):
    write_logs(make_session(tmp_path), ["a.dat", "b.dat"])
    (tmp_path / "labels.csv").write_text("file,user,path,repetition\na.dat,1,4,2\nb.dat,1,4,2\n")
    assert [str(trial.id) for trial in open_session(tmp_path)] == ["user1-4-2", "user1-4-4"]


@pytest.fixture
def numbered(tmp_path):
    names = [f"user{user}/wifi/user{user}-1-{n}-r1.dat" for user in (3, 7) for n in (1, 2)]
    return write_logs(make_session(tmp_path / "lab/source"), names)


@pytest.mark.parametrize("how", [(), ("--copy",)])
def test_withdrawal_from_the_source_reaches_its_imports(numbered, tmp_path, xgait, how):
    out, export = tmp_path / "far/away/set", tmp_path / "export"
    xgait("import", numbered, "--out", out, *how)
    xgait("export", out, "--out", export, "--jobs", 1, "--consented", 3, "--consented", 7)
    out = out.rename(out.with_name("moved"))
    assert str(out) in xgait("withdraw", numbered, "--user", 3, "--confirm", "user3").stdout
    assert not list(tmp_path.rglob("user3*")) and "user3" not in (out / "labels.csv").read_text()
    for folder in (numbered, out, export):
        assert [trial.id.user for trial in open_session(folder) if trial.files] == [7, 7]


def test_an_import_that_mixes_people_is_named_and_kept(numbered, tmp_path, xgait):
    out = tmp_path / "set"
    xgait("import", numbered, "--out", out, "--copy", "--pattern", "*/wifi/user*-1-{user}-r1")
    said = xgait("withdraw", numbered, "--user", 3, "--confirm", "user3", status=1).stderr
    assert str(out) in said and "import again" in said
    assert len(list(out.rglob("*.dat"))) == 4


def test_nothing_is_imported_into_a_session(source, numbered, xgait):
    assert "is a session" in xgait("import", source, "--out", numbered / "more", status=1).stderr
