"""Tiny studies: slow Wi-Fi logs with a known cause for every label, and simulated sessions."""

import itertools

import numpy as np
import pytest

from rigs import load_rig
from sessions.formats.intel5300 import encode_csi
from sessions.plan import Plan
from sim.offline import simulate_session
from tests.support.rendering import render_once

RHYTHMS_HZ = {"sway": 0.5, "wave": 1.5, "shake": 4.0}


def _channel(*key):
    rng = np.random.default_rng(key)
    return rng.normal(size=(30, 3)) + 1j * rng.normal(size=(30, 3))


def slow_log(user, activity, session, repetition):
    """The activity sets a rhythm. The user changes only the standing channel, anew each session."""
    number = list(RHYTHMS_HZ).index(activity)
    rng = np.random.default_rng([user, number, session, repetition])
    times = np.arange(80) / 20
    swing = 1.5 * np.sin(2 * np.pi * (RHYTHMS_HZ[activity] * times + rng.random()))
    standing = 25 * _channel(session, user) + 6 * _channel(session, user, number, repetition)
    csi = standing + 8 * np.exp(1j * swing)[:, None, None] * _channel(9, rng.integers(10**6))
    csi = (csi + rng.normal(size=csi.shape)) * np.exp(2j * np.pi * rng.random((80, 1, 1)))
    return encode_csi(csi[..., None], times * 1e6)


def write_logs(folder, users=(1, 2, 3), repetitions=(1, 2, 3)):
    """Three activities in two sessions, with a labels.csv."""
    folder.mkdir(exist_ok=True)
    rows = ["file,user,activity,session,pace,time"]
    takes = itertools.product((1, 2), repetitions, users, RHYTHMS_HZ)
    for time, (session, repetition, user, activity) in enumerate(takes):
        name = f"{session}_{user}_{activity}_{repetition}.dat"
        (folder / name).write_bytes(slow_log(user, activity, session, repetition))
        pace = "slow" if activity == "sway" else "fast"
        rows.append(f"{name},user{user},{activity},0{session},{pace},{time}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="session")
def logs(tmp_path_factory):
    return write_logs(tmp_path_factory.mktemp("logs"))


@pytest.fixture(scope="session")
def walks(tmp_path_factory):
    """Two people on five paths, in two rooms and outfits."""
    return render_once(tmp_path_factory, "walks", _render_walks)


def _render_walks(folder):
    for room, clothing in (("laboratory", "shirt"), ("home", "coat")):
        plan = Plan(
            users=(1, 2), paths=(1, 2, 3, 4, 5), repetitions=1, labels={"clothing": clothing}
        )
        simulate_session(load_rig(room), plan, folder / room, jobs=1)


@pytest.fixture(scope="session")
def radio(tmp_path_factory):
    """Two people doing three activities in FR3, on two days with another layout each."""
    return render_once(tmp_path_factory, "fr3-activities", _render_radio)


def _render_radio(folder):
    for day, layout in (("d1", "a"), ("d2", "b")):
        activities = ("empty", "sit_left", "walk_right")
        plan = Plan(
            users=(1, 2),
            activities=activities,
            repetitions=1,
            day=day,
            layouts=(layout,),
            duration=0.3,
        )
        simulate_session(load_rig("fr3-lab"), plan, folder / day, jobs=1)


@pytest.fixture(scope="session")
def context(tmp_path_factory):
    """One folder for all tests, so that features are made once."""
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from xgait_proc.learning.data.features import RunContext

    torch.set_num_threads(1)
    return RunContext(tmp_path_factory.mktemp("out"), jobs=1)


@pytest.fixture(scope="session")
def score(context):
    from xgait_proc.learning.data.captures import find_captures
    from xgait_proc.learning.evaluation.evaluate import evaluate
    from xgait_proc.learning.evaluation.experiment import Experiment

    return lambda folder, **settings: evaluate(
        find_captures([folder]), Experiment(**settings), context
    )
