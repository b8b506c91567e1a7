from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigs import XgaitError
from sessions.formats.labels_csv import labels_file, read_labels, unlabelled

PLAIN = "file,user,activity,session\na/1.dat,ann,jump,0510\na/2.dat,bo,jump,0512\n"


def read(folder, text):
    file = folder / "labels.csv"
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return [
        (row.name, {k: f.relative_to(folder).as_posix() for k, f in row.files.items()}, row.labels)
        for row in read_labels(file)
    ]


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " , "),
        PLAIN.replace("/", "\\"),
        PLAIN.replace("\n", ",,\n") + ",,,,,\n\n",
        "My study, May\n\n" + PLAIN + "# checked\n",
        PLAIN.replace("file,user", "File,USER").replace("bo,jump", '"bo",Jump'),
        PLAIN.replace("a/2", "file,user,activity,session\na/2"),
    ],
)
def test_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == [
        ("a/1", {"wifi/r1": "a/1.dat"}, {"user": "ann", "activity": "jump", "session": "0510"}),
        ("a/2", {"wifi/r1": "a/2.dat"}, {"user": "bo", "activity": "jump", "session": "0512"}),
    ]


def test_the_receivers_of_one_take_are_one_capture(tmp_path):
    names = ["wifi/user1-1-1-r1.dat", "wifi/user1-1-1-r2.dat", "acoustic/user1-1-1-r1.wav"]
    [(_, files, _)] = read(tmp_path, "file,user\n" + "".join(f"{name},1\n" for name in names))
    assert files == dict(zip(["wifi/r1", "wifi/r2", "acoustic/r1"], names, strict=True))
    [(name, files, labels)] = read(tmp_path, "file,capture,user\nx.dat,7,1\ny.dat,7,1\n")
    assert (name, files, labels) == ("7", {"wifi/r1": "x.dat", "wifi/r2": "y.dat"}, {"user": "1"})
    assert [len(row.files) for row in unlabelled(map(Path, [*names, "other.dat"]))] == [3, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no column is called 'file'"),
        ("file,user\n", "no rows"),
        ("file,user,User\na.dat,1,2", "two columns are called 'user'"),
        ("file,user\n,1", ":2: the 'file' cell is empty"),
        ("file,user\na.txt,1", "'a.txt' is not a recording"),
        ("file,user\na.dat,1\n./a.dat,2", ":3: './a.dat' is already listed"),
        ("file,user\na.dat,Smith, Jo", "3 cells under 2"),
        ('file,user\na.dat,"1\nb.dat,2\n', "unclosed quote"),
        ("file,user\na-r1.dat,1\na-r2.dat,2", "another 'user'"),
        ("file,user\na.dat,Zoë".encode("cp1252"), "not UTF-8"),
    ],
)
def test_names_what_is_wrong(tmp_path, text, message):
    with pytest.raises(XgaitError, match=message):
        read(tmp_path, text)


def test_finds_the_file_in_any_case(tmp_path):
    assert labels_file(tmp_path) is None
    (tmp_path / "Labels.CSV").touch()
    assert labels_file(tmp_path).name == "Labels.CSV"


@given(st.lists(st.sampled_from(["a.dat", "b-r1.wav", "..", "/", ",", ";", '"', "\n", "x", "\0"])))
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    file = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    file.write_text("file,user\n" + "".join(pieces))
    try:
        assert all(row.files for row in read_labels(file))
    except XgaitError as error:
        assert str(file) in str(error)


def test_one_name_in_two_unicode_spellings_is_one_person(tmp_path):
    text = "file,user\na.dat,Jos\u00e9\nb.dat,JOSE\u0301\n"
    (file := tmp_path / "labels.csv").write_text(text, encoding="utf-8")
    assert {row.labels["user"] for row in read_labels(file)} == {"Jos\u00e9"}


def test_a_number_is_one_value_however_it_is_written_and_a_missing_one_is_none(tmp_path):
    cells = ["3", "03", "3.0", "30", "3.10", "0", "NaN", "#N/A", "#REF!", "n/a", "Nan"]
    text = "file,session\n" + "".join(f"{n}.dat,{cell}\n" for n, cell in enumerate(cells))
    (file := tmp_path / "labels.csv").write_text(text)
    read_as = [row.labels.get("session") for row in read_labels(file)]
    assert read_as == ["3", "3", "3", "30", "3.10", "0", None, None, None, None, "Nan"]
