import pytest

from sessions import layout
from sessions.storage.verify import verify
from tests.support.staged_takes import TRIAL, VIDEO, WIFI, attach, flip, staged


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda s: flip(s / WIFI[0]), "checksum differs"),
        (lambda s: flip(s / VIDEO), "checksum differs"),
        (lambda s: flip(next(s.glob("rejected/*/user1/wifi/*"))), "checksum differs"),
        (lambda s: (s / WIFI[0]).write_bytes(b""), "0 bytes, recorded as"),
        (lambda s: (s / WIFI[1]).unlink(), "missing"),
        (lambda s: (s / layout.record_file(TRIAL)).unlink(), "no record lists it"),
        (lambda s: (s / layout.record_file(TRIAL)).write_text("{"), "not valid JSON"),
        (lambda s: (s / "rig.yaml").unlink(), "rig.yaml: missing"),
        (lambda s: (s / "rig.yaml").write_text("format: 1\nname: other"), "edited since"),
    ],
)
def test_verify_finds_damage(session, damage, complaint):
    session.reject(*staged(session, b"bad"), "failed", "why")
    session.accept(*staged(session, b"new"))
    attach(session, b"new")
    assert not verify(session.folder).problems
    damage(session.folder)
    assert complaint in "\n".join(verify(session.folder).problems)


def test_the_verify_command_exits_zero_only_for_a_sound_session(session, xgait, tmp_path):
    session.accept(*staged(session, b"new"))
    assert "pending: user1-1-1 video" in xgait("verify", session.folder).stdout
    flip(session.folder / WIFI[0])
    assert WIFI[0].name in xgait("verify", session.folder, status=1).stderr
    assert "no checksums to verify" in xgait("verify", tmp_path, status=1).stderr
