import pytest

from sessions.storage.writer import SessionWriter
from tests.support.staged_takes import PLAN, RIG


@pytest.fixture
def session(tmp_path):
    with SessionWriter.start(tmp_path / "s", RIG, PLAN) as writer:
        yield writer
