from types import SimpleNamespace

import pytest

from xgait_proc.batch.trial import Errors, Summary
from xgait_proc.report.wins import best_links, fusion_wins, wins_by_group

COLUMNS = ["wifi", "acoustic", "fused"]


def walk(name, *paths):
    errors = {
        links: Errors(links=3, path=path, end=0, timed=0, length_ratio=1, within_1m=1, quantiles=[])
        for links, path in zip(COLUMNS, paths, strict=True)
        if path
    }
    return SimpleNamespace(name=name), Summary(errors=errors)


def test_wins_count_walks_with_every_track_and_fusion_loses_a_tie():
    rows = [
        walk("small gain", 0.3, 0.4, 0.2),
        walk("large gain", 0.9, 0.6, 0.1),
        walk("tie", 0.2, 0.4, 0.2),
        walk("sound", 0.3, 0.1, 0.2),
        walk("no sound", 0.3, None, 0.2),
    ]
    winners = [best_links(summary) for _, summary in rows]
    assert winners == ["fused", "fused", "wifi", "acoustic", None]
    results = SimpleNamespace(rows=rows)
    assert wins_by_group("path", {1: results}, COLUMNS).rows == [[1, 4, "25.0%", "25.0%", "50.0%"]]
    gains = {row[0]: row[-1] for row in fusion_wins(results, COLUMNS).rows}
    assert list(gains) == ["large gain", "small gain"] and gains["large gain"] == pytest.approx(0.5)
