"""`xgait export`: from sessions to one folder that is fit to publish."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rigs import Rig, XgaitError, dump_model
from rigs.scenario import SCENARIO_FILE
from sessions import layout
from sessions.formats.calibration import stored_calibrations
from sessions.people.consent import unshareable
from sessions.people.participants import Participant, Participants, read_participants
from sessions.selection import EVERYTHING, Selection
from sessions.session import Session, Trial, open_study
from sessions.storage.atomic import PARTIAL_SUFFIX, write_atomically
from xgait_proc.analysis import check_link_choice
from xgait_proc.batch.parallel import map_items
from xgait_proc.batch.study import check_out, process_study
from xgait_proc.batch.trial import Settings
from xgait_proc.export.choices import ExportOptions
from xgait_proc.export.description import describe_export
from xgait_proc.export.inventory import Inventory
from xgait_proc.export.redaction import device_names, public_rig
from xgait_proc.export.scenario import scenario_text
from xgait_proc.export.speech import cutoff_hz
from xgait_proc.export.trial import ExportJob, ExportOutcome, export_trial
from xgait_proc.method import find_method


@dataclass
class _Room:
    """Trials that share one geometry, which is all that a `senario_cfg.json` can describe."""

    session: Session
    rig: Rig
    name: str
    trials: list[Trial] = field(default_factory=list)


@dataclass(frozen=True)
class Exported:
    trials: int
    inventory: Inventory
    omitted: dict[int, str]
    """Users who are left out, with the reason."""
    problems: dict[str, str]
    """Trials that are left out, with the reason."""


def export_study(
    folders: Iterable[Path],
    out: Path,
    choices: ExportOptions,
    *,
    selection: Selection = EVERYTHING,
    vouched: Collection[int] = (),
    jobs: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Exported:
    """Write the export beside `out` and rename it, so that a half-made one is never published."""
    sessions = open_study(folder.absolute() for folder in folders)
    check_out(out, sessions)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise XgaitError(
            f"{out} is not empty, and all of it would be published. Name a new folder."
        )
    check_link_choice(choices.links, [link for s in sessions for link in s.rig.links()])
    find_method(choices.method)
    chosen, omitted = _consenting(sessions, selection, vouched)
    problems: dict[str, str] = {}
    rooms = _rooms(chosen, choices, problems)

    out = out.resolve()
    draft = out.with_name(f".{out.name}{PARTIAL_SUFFIX}")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        places = [draft / room.name if len(rooms) > 1 else draft for room in rooms]
        digests = _write_trials(rooms, places, choices, problems, jobs, progress)
        if not any(room.trials for room in rooms):
            raise XgaitError(f"No trial could be exported. {next(iter(problems.values()))}")
        for room, place in zip(rooms, places, strict=True):
            if "dataset" in choices.formats and room.trials:
                _write_setting(room, place, choices)
        if "figures" in choices.formats:
            users = {trial.id.user for _, trial in chosen}
            _write_figures(sessions, replace(selection, users=users), choices, draft, jobs)
        known = {file.relative_to(draft).as_posix(): digest for file, digest in digests.items()}
        inventory = describe_export(draft, choices, known)
        if out.exists():
            out.rmdir()
        draft.rename(out)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return Exported(sum(len(room.trials) for room in rooms), inventory, omitted, problems)


def _consenting(
    sessions: Sequence[Session], selection: Selection, vouched: Collection[int]
) -> tuple[list[tuple[Session, Trial]], dict[int, str]]:
    selected, barred = selection.apply(sessions), unshareable(sessions, vouched)
    omitted = {t.id.user: barred[t.id.user] for _, t in selected if t.id.user in barred}
    if chosen := [(session, trial) for session, trial in selected if trial.id.user not in omitted]:
        return chosen, omitted
    user, reason = next(iter(omitted.items()))
    raise XgaitError(
        f"Nobody here has agreed to being shared (user {user}: {reason}). For each who has, give "
        f"--consented N, or write 'users: {{N: {{share: yes}}}}' in the session's "
        f"{layout.PARTICIPANTS_FILE}."
    )


def _rooms(
    chosen: list[tuple[Session, Trial]], choices: ExportOptions, problems: dict[str, str]
) -> list[_Room]:
    rooms: list[_Room] = []
    by_version: dict[tuple[str, int], _Room] = {}
    for session, trial in chosen:
        try:
            version, rig = trial.record.rig_version if trial.record else 1, trial.rig
        except XgaitError as error:
            problems[f"{session.name}/{trial.id}"] = str(error)
            continue
        if (key := (session.name, version)) not in by_version:
            names = device_names(rig, choices.links, choices.included)
            rig = public_rig(rig, names, choices.included)
            if rig.acoustic and "dataset" in choices.formats and "speech" not in choices.included:
                cutoff_hz(rig.acoustic)
            own = [room for room in rooms if room.session is session]
            if not (room := next((room for room in own if room.rig == rig), None)):
                rooms.append(
                    room := _Room(session, rig, session.name + f"-rig{version}" * bool(own))
                )
            by_version[key] = room
        by_version[key].trials.append(trial)
    return rooms


def _write_trials(
    rooms: list[_Room],
    places: list[Path],
    choices: ExportOptions,
    problems: dict[str, str],
    jobs: int | None,
    progress: Callable[[int, int], None],
) -> dict[Path, str]:
    """Leave in each room the trials that were written, and give their files' checksums."""
    work = []
    digests: dict[Path, str] = {}
    for room, place in zip(rooms, places, strict=True):
        rig_sha256 = hashlib.sha256(dump_model(room.rig).encode()).hexdigest()
        work += [
            (room, ExportJob(t, room.session.folder, place, rig_sha256, choices))
            for t in room.trials
        ]
    crashed = ExportOutcome(problem="It crashed its worker, perhaps for want of memory.")
    outcomes = map_items(
        export_trial, [job for _, job in work], on_crash=lambda _: crashed, jobs=jobs
    )
    for done, (index, outcome) in enumerate(outcomes, 1):
        room, job = work[index]
        digests |= outcome.digests
        if outcome.problem:
            problems[f"{room.session.name}/{job.trial.id}"] = outcome.problem
            room.trials.remove(job.trial)
        progress(done, len(work))
    for path in sorted({p for place in places for p in place.rglob("*")}, reverse=True):
        if path.is_file() and path not in digests:
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()
    return digests


def _write_setting(room: _Room, place: Path, choices: ExportOptions) -> None:
    users, source = {trial.id.user for trial in room.trials}, room.session.folder
    write_atomically(place / layout.RIG_FILE, dump_model(room.rig))
    write_atomically(place / SCENARIO_FILE, scenario_text(room.rig, users))
    if "attributes" in choices.included:
        people = {
            user: Participant(height_m=person.height_m, weight_kg=person.weight_kg)
            for user, person in read_participants(source).users.items()
            if user in users
        }
        write_atomically(place / layout.PARTICIPANTS_FILE, dump_model(Participants(users=people)))
    if "video" in choices.included:
        for version, calibration in stored_calibrations(source).items():
            text = dump_model(calibration.model_copy(update={"source": "withheld"}))
            write_atomically(place / layout.calibration_version_file(version), text)


def _write_figures(
    sessions: Sequence[Session],
    selection: Selection,
    choices: ExportOptions,
    out: Path,
    jobs: int | None,
) -> None:
    from xgait_proc.report.tracking import figure_files

    # The report itself names paths on this machine, so only its figures are kept.
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        settings = Settings(Path(scratch), find_method(choices.method), choices.links)
        results = process_study(
            [s.folder for s in sessions], settings, selection=selection, jobs=jobs
        )
        for name, content in figure_files(results).items():
            write_atomically(out / name, content)
