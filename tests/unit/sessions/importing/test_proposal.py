from itertools import product
from pathlib import PurePosixPath
from string import Formatter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigs import XgaitError
from sessions.importing.pattern import Pattern
from sessions.importing.proposal import propose_pattern

VALUES = {
    "name": ("user", ["ann", "bob", "zoë"]),
    "full": ("user", ["Ann Lee", "Bob", "Cy van Dam"]),
    "id": ("user", ["01", "02", "10"]),
    "letter": ("user", ["a", "b", "c"]),
    "act": ("activity", ["walk", "fall", "run"]),
    "phrase": ("activity", ["walk", "sit_down", "stand_up"]),
    "pair": ("activity", ["sit down", "stand up"]),
    "code": ("activity", ["01", "02", "12"]),
    "n": ("repetition", ["1", "2", "3", "10"]),
    "rx": ("receiver", ["1", "2"]),
    "room": ("room", ["lab", "office"]),
    "env": ("room", ["1", "2"]),
    "day": ("day", ["20181109", "20181115"]),
    "iso": ("day", ["2023-05-20", "2023-06-01"]),
    "short": ("day", ["0510", "0512"]),
    "split": ("split", ["train", "test"]),
    "g": ("gesture", ["1", "2"]),
    "loc": ("location", ["1", "2"]),
    "ori": ("orientation", ["1", "5"]),
    "path": ("path", ["1", "4"]),
    "kind": (None, ["wifi", "acoustic"]),
    "clock": (None, ["2023-05-20_14-33-01", "2023-05-20_14-35-59"]),
    "epoch": (None, ["1597159688", "1597159999"]),
    "junk": (None, ["first try", "x", "3", "IMG_0001 (copy)"]),
    "deeper": (None, ["", "again/", "old/more/"]),
}


@pytest.mark.parametrize(
    "layout",
    [
        "{name}/5-20-{name}{n}.dat",
        "{name}_{n}",
        "{name}/{act}_{n}_rx{rx}.dat",
        "{act}_user{id}_rm{env}/{act}_user{id}_rm{env}_{n}.pcap",
        "{short}/{act}/user{id}-{n}.dat",
        "CSI/{day}/user{id}/user{id}-{g}-{loc}-{ori}-{n}-r{rx}.dat",
        "user{id}/{kind}/user{id}-{path}-{n}-r{rx}.dat",
        "Environment {env}/Subject {id}/E{env}_S{id}_A{code}_T{n}.csv",
        "{pair}/user_{id}_sample_{n}_{pair}.csv",
        "volunteer_{letter}/csi_a{code}_{n}.dat",
        "{split}/{act}/{act}{n}.dat",
        "{name}_{phrase}_{n}.dat",
        "{phrase}_{name}_{n}.dat",
        "{room}/{full}/{phrase}/{n}.csv",
        "{name}/{act}/{n}/rx{rx}.dat",
        "{iso}/{name}/{act}-{n}.txt",
        "{name}/{act}_{clock}.csv",
        "{act}/{name}_{epoch}.dat",
        "{act}/{junk}.dat",
        "{name}/{deeper}{n}.dat",
        "{id}/{n}.dat",
        "{id}_{code}_{n}.dat",
        "it's $HOME [1] {{x}}/{name}.{act}.{n}.dat",
    ],
)
def test_the_proposed_pattern_reads_the_labels_that_made_the_names(layout):
    fields = list(dict.fromkeys(name for _, name, _, _ in Formatter().parse(layout) if name))
    truth = {}
    for values in product(*(VALUES[name][1] for name in fields)):
        chosen = dict(zip(fields, values, strict=True))
        labels = {VALUES[name][0]: value for name, value in chosen.items() if VALUES[name][0]}
        truth[PurePosixPath(layout.format(**chosen))] = labels
    proposal = propose_pattern(truth)
    reading = Pattern(proposal.text).read(truth)
    found = {path: {k: v for k, v in pairs if k != "*"} for path, pairs in reading.values.items()}
    assert found == truth, proposal.text


@pytest.mark.parametrize("wanted", ["user", "activity", "gesture", "material"])
def test_folders_of_unknown_classes_take_the_label_that_was_asked_for(wanted):
    paths = [PurePosixPath(f"{kind}/{n}.dat") for kind in ("oak", "elm") for n in (1, 2)]
    proposal = propose_pattern(paths, wanted)
    assert proposal.text == f"{{{wanted}}}/{{repetition}}"
    assert proposal.guessed == [wanted]


names = st.text("ab1 2_-.{}*é٣'", min_size=1, max_size=8).filter(lambda name: name.strip("."))


@given(st.lists(st.lists(names, min_size=1, max_size=3), min_size=1, max_size=8))
def test_any_names_get_a_pattern_that_most_of_them_fit(parts):
    paths = {PurePosixPath(*each) for each in parts}
    reading = Pattern(propose_pattern(paths).text).read(paths)
    assert len(reading.values) >= len(paths) / 2


@pytest.mark.parametrize(
    ("pattern", "path", "labels"),
    [
        ("{user}/{activity}_{repetition}", "Ann/sit_down_2.dat", ["Ann", "sit_down", "2"]),
        ("{User}\\{activity}{repetition}.DAT", "ann/walk12.dat", ["ann", "walk", "12"]),
        ("./**/{user}_*.*", "a/b/ann_x_y.pcap", ["ann"]),
        ("{user}/**", "ann/1.dat", ["ann"]),
        ("{user}_{speed}", "ann_1.5", ["ann", "1.5"]),
    ],
)
def test_patterns_as_people_write_them(pattern, path, labels):
    [values] = Pattern(pattern).read([PurePosixPath(path)]).values.values()
    assert [value for name, value in values if name != "*"] == labels


def test_a_file_in_the_wrong_folder_is_left_over():
    stray = PurePosixPath("ann/bob1.dat")
    reading = Pattern("{user}/{user}{repetition}").read([stray, PurePosixPath("ann/Ann2.dat")])
    assert reading.misfits == {stray: "its path gives two different values for user"}


@pytest.mark.parametrize("pattern", ["", "{user", "{}", "{file}", "**/a/**/b", "*a*b*c*d"])
def test_a_bad_pattern_is_named(pattern):
    with pytest.raises(XgaitError, match="pattern"):
        Pattern(pattern)
