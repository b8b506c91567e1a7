"""Which recorded walk each trial of a plan is given."""

import re
from collections.abc import Mapping
from pathlib import Path

from rigs import XgaitError
from sessions.names import TrialId
from sessions.plan import Plan
from sim.seeds import generator
from sim.walker.mocap.cycle import read_cycle
from sim.walker.mocap.reading import SUFFIXES

MOTION_LABEL = "motion"
"""The label under which a trial keeps the name of its recording."""


def recorded_people(folder: Path) -> list[list[Path]]:
    """Return each person's motion files. A person is a subfolder, and they come in name order."""
    if not folder.is_dir():
        raise XgaitError(f"--motion {folder} is not a folder. Give the folder of the recordings.")
    subfolders = sorted((each for each in folder.iterdir() if each.is_dir()), key=_by_number)
    people = [walks for each in subfolders if (walks := _motion_files(each))]
    if not people and (walks := _motion_files(folder)):
        return [walks]
    if not people:
        raise XgaitError(
            f"{folder} has no .bvh or .amc files. Give a folder with a subfolder of walks for "
            "each person."
        )
    return people


def assign_walks(folder: Path, plan: Plan) -> Mapping[TrialId, Path]:
    """Give user N the walks of the Nth person, one for each trial until they run out.

    No walk is used twice, since it could then be in both training and test.
    """
    if plan.activities:
        raise XgaitError("Recorded motion walks paths only. Take 'activities' out of the plan.")
    people = recorded_people(folder)
    assigned: dict[TrialId, Path] = {}
    for user in plan.users:
        if not 1 <= user <= len(people):
            raise XgaitError(
                f"The plan has user {user}, and {folder} has walks for users 1 to {len(people)}. "
                "Change the plan's 'users', or add a subfolder for each person."
            )
        walks = people[user - 1]
        order = generator(plan.seed, "motion", user, plan.day).permutation(len(walks))
        repetitions = range(1, plan.size // (len(plan.users) * len(plan.paths)) + 1)
        trials = [TrialId(user, path, n, plan.day) for n in repetitions for path in plan.paths]
        assigned |= {trial: walks[place] for trial, place in zip(trials, order, strict=False)}
    for file in sorted(set(assigned.values())):
        read_cycle(file)  # refuses a bad file before anything is written
    return assigned


def check_same_motion(
    recorded: Mapping[TrialId, Mapping[str, str]], folder: Path | None, session: Path
) -> None:
    """Refuse to let one user be a recorded person in some walks and a simulated one in others."""
    walks = [labels for trial, labels in recorded.items() if trial.path]
    if any((MOTION_LABEL in labels) != bool(folder) for labels in walks):
        how = "without" if folder else "with"
        raise XgaitError(
            f"{session} has walks that were made {how} --motion. Carry on {how} it, or name a "
            "new --out."
        )


def _by_number(folder: Path) -> str:
    """Return a key that puts `user2` before `user10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), folder.name.casefold())


def _motion_files(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.iterdir()
        if file.suffix.lower() in SUFFIXES and not file.name.startswith(".")
    )
