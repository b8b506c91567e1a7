"""The `labels.csv` of an export whose trials got their labels from a table or a folder's name."""

from collections.abc import Sequence
from pathlib import Path

from sessions.formats.labels_csv import LABELS_FILE, table_text
from sessions.listing import index_files
from sessions.session import Trial
from sessions.storage.atomic import write_atomically
from xgait_proc.batch.arrays import public_labels
from xgait_proc.links import modality_name
from xgait_proc.modalities.registry import MODALITIES


def write_labels(trials: Sequence[Trial], place: Path) -> None:
    """List a room's published files with their labels. People become numbers."""
    if not any(trial.labels for trial in trials):
        return
    published = {str(name): files for name, files in index_files(place)[0].items()}
    rows = []
    for trial in trials:
        labels = public_labels(trial)
        for link, file in published.get(str(trial.id), {}).items():
            if modality_name(link) in MODALITIES:
                names = {"file": file.relative_to(place).as_posix(), "capture": str(trial.id)}
                rows.append(names | {"receiver": link.partition("/")[2]} | labels)
    write_atomically(place / LABELS_FILE, table_text(rows))
