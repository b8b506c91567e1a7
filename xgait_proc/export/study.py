"""`xgait export`: from sessions to one folder that is fit to publish."""

import hashlib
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
from sessions.session import Session, Trial
from sessions.storage.atomic import make_private_folder, write_atomically
from xgait_proc.batch.parallel import map_items
from xgait_proc.batch.request import open_request
from xgait_proc.batch.study import process_study
from xgait_proc.batch.trial import Settings
from xgait_proc.derived.exports import OPTIONS_FILE
from xgait_proc.derived.folder import check_not_recordings, participants
from xgait_proc.derived.ledger import FolderSummary
from xgait_proc.derived.people import Person
from xgait_proc.derived.registry import remember
from xgait_proc.export.choices import ExportOptions
from xgait_proc.export.description import describe_export
from xgait_proc.export.draft import open_draft
from xgait_proc.export.factors import write_factors
from xgait_proc.export.inventory import Inventory
from xgait_proc.export.labels import write_labels
from xgait_proc.export.redaction import device_names, public_rig
from xgait_proc.export.scenario import scenario_text
from xgait_proc.export.trial import ExportJob, ExportOutcome, export_trial
from xgait_proc.links import by_modality, matching_links
from xgait_proc.method import find_method
from xgait_proc.modalities.registry import find_modality


@dataclass
class _Room:
    """Trials that share one geometry, which is all that a `senario_cfg.json` can describe."""

    session: Session
    rig: Rig
    name: str
    withheld: list[str]
    """The keys of the rig that are left out because export does not know them."""
    trials: list[Trial] = field(default_factory=list)


@dataclass(frozen=True)
class Exported:
    """What an export holds, and what was left out of it."""

    trials: int
    inventory: Inventory
    omitted: dict[int, str]
    """Users who are left out, with the reason."""
    problems: dict[str, str]
    """Trials that are left out, with the reason."""
    withheld: tuple[str, ...]
    """Keys of the rig that are left out, because their text could be private."""


def export_study(
    folders: Iterable[Path | Session],
    out: Path,
    choices: ExportOptions,
    *,
    selection: Selection = EVERYTHING,
    vouched: Collection[int] = (),
    jobs: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Exported:
    """Write the export beside `out` and rename it, so that a half-made one is never published."""
    sessions = open_request(folders, out, choices.links, selection)
    for session in sessions:
        session.check_numbered()
        _check_without_rig(session, choices)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise XgaitError(
            f"{out} is not empty, and all of it would be published. Name a new folder."
        )
    check_not_recordings(out)
    find_method(choices.method)
    chosen, omitted = _consenting(sessions, selection, vouched)
    problems: dict[str, str] = {}
    rooms = _rooms(chosen, choices, problems)
    people = participants(chosen)

    out = out.resolve()
    with open_draft(out, people.values()) as draft:
        folder = draft / "export"
        make_private_folder(folder)
        places = [folder / room.name if len(rooms) > 1 else folder for room in rooms]
        digests = _write_trials(rooms, places, choices, problems, jobs, progress)
        if not any(room.trials for room in rooms):
            raise XgaitError(f"No trial could be exported. {next(iter(problems.values()))}")
        for room, place in zip(rooms, places, strict=True):
            if "dataset" in choices.formats and room.trials:
                _write_setting(room, place, choices)
            write_factors(room.session.folder, room.trials, place)
        if "figures" in choices.formats:
            users = {trial.id.user for _, trial in chosen}
            settings = Settings(draft / "results", find_method(choices.method), choices.links)
            _write_figures(sessions, replace(selection, users=users), settings, folder, jobs)
        summary = _summary([place.relative_to(folder) for place in places], rooms, people)
        withheld = tuple(dict.fromkeys(key for room in rooms for key in room.withheld))
        stored = choices.model_copy(update={"id": summary.id, "withheld": withheld})
        inventory = describe_export(folder, stored, digests)
        _publish(folder, out, summary)
    count = sum(len(room.trials) for room in rooms)
    return Exported(count, inventory, omitted, problems, withheld)


def _check_without_rig(session: Session, choices: ExportOptions) -> None:
    """Refuse, before any work, what cannot be published of a set that has no rig."""
    if session.has_rig:
        return
    if set(choices.formats) != {"dataset"}:
        raise XgaitError(
            f"{session.folder} has no rig, so it has no tracks for arrays or figures. "
            "Export it without --format, or import it again with --rig."
        )
    for modality in by_modality(matching_links(session.link_names(), choices.links)):
        find_modality(modality).datasheet_lines(session.rig, (), choices.included)


def _summary(
    places: list[Path], rooms: list[_Room], people: dict[tuple[str, int], Person]
) -> FolderSummary:
    """Record who is in which room. The figures also show those whose files were left out."""
    keys = {
        place.as_posix(): tuple(
            person.key for (session, _), person in people.items() if session == room.session.name
        )
        for place, room in zip(places, rooms, strict=True)
    }
    return FolderSummary(commands=("export",), people=tuple(people.values()), rooms=keys)


def _publish(folder: Path, out: Path, summary: FolderSummary) -> None:
    """Give the finished export its name. It is remembered first, in case of a kill in between."""
    remember(out, summary, folder / OPTIONS_FILE)
    if out.exists():
        out.rmdir()
    folder.rename(out)


def _consenting(
    sessions: Sequence[Session], selection: Selection, vouched: Collection[int]
) -> tuple[list[tuple[Session, Trial]], dict[int, str]]:
    """Return the selected trials that may be shared, and why each other user is left out."""
    selected = selection.apply(sessions)
    barred = unshareable(sessions, vouched)
    users = dict.fromkeys(trial.id.user for _, trial in selected)
    omitted = {user: barred[user] for user in users if user in barred}
    chosen = [(session, trial) for session, trial in selected if trial.id.user not in omitted]
    if not chosen:
        user, reason = next(iter(omitted.items()))
        raise XgaitError(
            f"Nobody here has agreed to being shared (user {user}: {reason}). For each who has, "
            f"give --consented N, or write 'users: {{N: {{share: yes}}}}' in the session's "
            f"{layout.PARTICIPANTS_FILE}."
        )
    return chosen, omitted


def _rooms(
    chosen: list[tuple[Session, Trial]], choices: ExportOptions, problems: dict[str, str]
) -> list[_Room]:
    """Group the trials by their session and their rig as it is published."""
    rooms: list[_Room] = []
    by_version: dict[tuple[str, int], _Room] = {}
    for session, trial in chosen:
        try:
            version = trial.record.rig_version if trial.record else 1
            rig = trial.rig
        except XgaitError as error:
            problems[f"{session.name}/{trial.id}"] = str(error)
            continue
        key = session.name, version
        if key not in by_version:
            rig, withheld = _published_rig(rig, choices)
            earlier = [room for room in rooms if room.session is session]
            room = next((room for room in earlier if room.rig == rig), None)
            if room is None:
                name = f"{session.name}-rig{version}" if earlier else session.name
                room = _Room(session, rig, name, withheld)
                rooms.append(room)
            by_version[key] = room
        by_version[key].trials.append(trial)
    if not rooms:
        raise XgaitError(f"No trial could be exported. {next(iter(problems.values()))}")
    return rooms


def _published_rig(rig: Rig, choices: ExportOptions) -> tuple[Rig, list[str]]:
    names = device_names(rig, choices.links, choices.included)
    rig, withheld = public_rig(rig, names, choices.included)
    if "dataset" in choices.formats:
        for modality in by_modality(link.name for link in rig.links()):
            # This refuses, before any work, what the modality cannot publish.
            find_modality(modality).datasheet_lines(rig, (), choices.included)
    return rig, withheld


def _write_trials(
    rooms: list[_Room],
    places: list[Path],
    choices: ExportOptions,
    problems: dict[str, str],
    jobs: int | None,
    progress: Callable[[int, int], None],
) -> dict[Path, str]:
    """Write the trials, take those that fail out of their rooms, and return the checksums."""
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
    """Write a room's rig and scenario, and the details and calibrations that were asked for."""
    users = {trial.id.user for trial in room.trials}
    source = room.session.folder
    write_atomically(place / layout.RIG_FILE, dump_model(room.rig))
    if room.session.has_rig:
        write_atomically(place / SCENARIO_FILE, scenario_text(room.rig, users))
    write_labels(room.trials, place)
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
    settings: Settings,
    out: Path,
    jobs: int | None,
) -> None:
    """Process the trials and keep the figures alone, since the report names local paths."""
    from xgait_proc.report.tracking import figure_files  # Matplotlib is slow to load

    folders = [session.folder for session in sessions]
    results = process_study(folders, settings, selection=selection, jobs=jobs)
    for name, content in figure_files(results).items():
        write_atomically(out / name, content)
