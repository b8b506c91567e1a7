"""The pictures that `show` saved of one participant."""

from dataclasses import dataclass

from sessions.people.withdrawal import Traces
from sessions.storage.atomic import checksum
from xgait_proc.derived.pictures import SavedPicture, saved_pictures
from xgait_proc.withdrawal.derived import not_ours_to_delete
from xgait_proc.withdrawal.participant import Leaver


@dataclass
class PictureClearance:
    """The deletion of one picture, and of its note."""

    traces: Traces
    picture: SavedPicture
    keys: set[str]
    """Those of the participant, among the picture's people."""

    def carry_out(self) -> None:
        self.traces.delete()
        if not self.picture.file.exists():
            self.picture.note.unlink(missing_ok=True)


def plan_pictures(leaver: Leaver) -> list[PictureClearance]:
    """Find what would be deleted, and what is the user's to delete. This changes nothing."""
    return [
        PictureClearance(_traces(picture), picture, keys)
        for picture in saved_pictures()
        if (keys := leaver.keys_in(picture.summary, is_named=False))
    ]


def _traces(picture: SavedPicture) -> Traces:
    file = picture.file
    if not file.is_file():
        return Traces(file.parent, notes=[f"The picture {file} was deleted or moved."])
    if checksum(file) != picture.sha256:
        return Traces(file.parent, missed=not_ours_to_delete([file]))
    return Traces(file.parent, [file])
