"""The XGait paper's tracking evaluation, beside the figures that it reports."""

from sessions.selection import Selection
from xgait_proc.batch.results import Results
from xgait_proc.report.page import Table

SUBSET = Selection(users=(1, 2, 3, 13))
METRIC = (
    "Ours: the share of track points within 1 m of the truth point that dynamic time warping "
    "matches them with, both curves resampled evenly by arc length. The paper does not say how "
    "it paired points, so the figures are comparable only roughly."
)

_MEASURES = (
    "Wi-Fi points within 1 m",
    "Acoustic points within 1 m",
    "Fusion is best",
    "Fused points within 1 m",
)
_PUBLISHED = {
    "laboratory": ("about 90%", "about 70%", "20.4%", "-"),
    "home": ("under 75%", "below Wi-Fi", "29.75%", "-"),
    "meetingroom": ("about 45%", "about 40%", "48%", "-"),
}


def beside_published(results: Results) -> Table:
    """Set each room's scores beside the paper's. A room is recognised by its folder's name."""
    rows: list[list[object]] = []
    for session, room in results.grouped(lambda job: job.session).items():
        near = {name: accuracy.within_1m for name, accuracy in room.accuracy().items()}
        fusion_wins = room.win_ratios().get("Fusion is best")
        ours = near.get("wifi"), near.get("acoustic"), fusion_wins, near.get("fused")
        letters = "".join(filter(str.isalpha, str(session).lower()))
        published = _PUBLISHED.get(letters, ("-",) * len(_MEASURES))
        for measure, share, figure in zip(_MEASURES, ours, published, strict=True):
            shown = "-" if share is None else f"{share:.1%}"
            rows.append([session, len(room.rows), measure, shown, figure])
    return Table(["Room", "Trials", "Measure", "Ours", "Published"], rows)
