import pytest

from rigs.sections.activities import activity_named


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("empty", "empty"),
        ("sit_by_door", "sit"),
        ("left_standing", "stand"),
        ("walk_up", "walk"),
        ("sit_down", "gesture"),
        ("sit_to_stand", "gesture"),
        ("situp", "gesture"),
    ],
)
def test_an_activitys_kind_is_read_from_its_name(name, kind):
    assert activity_named(name).kind == kind
