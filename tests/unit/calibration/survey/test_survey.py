import numpy as np
import pytest

from calibration.pictures import Picture, save_picture
from calibration.survey.room import calibrate_room, surveyed_spots
from calibration.survey.survey import survey_room
from rigs import XgaitError, dump_model, load_model, load_rig
from rigs.design.editing import moved_rig
from rigs.design.writing import rig_text
from rigs.geometry.spots import Spot, marker_spots, node_spots
from sessions.formats.calibration import Calibration, check_replaceable
from sessions.storage.own_files import may_replace
from sim.film.photos import fixed_view
from tests.support.calibrated_room import measured, retagged


def spots(rig):
    return node_spots(rig) | marker_spots(rig)


def test_without_a_tape_measure_everything_is_found_to_2_cm(den):
    moves, _ = surveyed_spots(den.rig, den.survey)
    assert moves.keys() == spots(den.rig).keys()
    for name, true in spots(den.rig).items():
        assert moves[name].position == pytest.approx(true.position, abs=0.02), name


def test_the_command_corrects_rough_positions_and_keeps_everything_else(den, tmp_path):
    rough = [Spot(key, (at[0] + 0.4, at[1] - 0.3, *at[2:])) for key, at in spots(den.rig).values()]
    text = rig_text(moved_rig(measured(den.rig), rough)) + "# Key is with Ana.\n"
    (file := tmp_path / "den.yaml").write_text(text)
    (lens := tmp_path / "camera.yaml").write_text(dump_model(den.lens))
    for picture in (den.view, *den.photos):
        save_picture(tmp_path / picture.name, picture.image)

    said = calibrate_room(file, [lens], tmp_path / "view.jpg", [tmp_path / "survey"])

    for name, spot in spots(load_rig(file)).items():
        assert spot.position == pytest.approx(spots(den.rig)[name].position, abs=0.02), name
    assert [line.partition("#")[2] for line in file.read_text().splitlines()] == [
        line.partition("#")[2] for line in text.splitlines()
    ]
    calibration = load_model(tmp_path / "den.calibration.yaml", Calibration)
    assert f"Reprojection error {calibration.reprojection_px:.2f} px" in said
    assert calibration.reprojection_px < 0.4
    assert (tmp_path / "den.calibration.png").stat().st_size > 100_000
    # A second survey may replace both results.
    check_replaceable(tmp_path / "den.calibration.yaml", Calibration)
    assert may_replace(tmp_path / "den.calibration.png")


def test_the_overlay_never_replaces_the_view_that_it_is_drawn_on(den, tmp_path):
    (file := tmp_path / "den.yaml").write_text(rig_text(measured(den.rig)))
    (lens := tmp_path / "camera.yaml").write_text(dump_model(den.lens))
    save_picture(view := tmp_path / "room.png", den.view.image)
    before = view.read_bytes()
    with pytest.raises(XgaitError, match="will not be replaced"):
        calibrate_room(file, [lens], view, out=tmp_path / "room.yaml")
    assert view.read_bytes() == before


def test_an_offset_leads_from_the_tag_to_its_node(den):
    number = next(n for n, tag in den.rig.tags.placed.items() if tag.marks == ("wifi/r2",))
    rig = measured(den.rig, (), **{f"t{number}": {"marks": "wifi/r2", "offset": [0, 0.2, -0.1]}})
    # That node is beyond the paths in y, so behind its tag is further along y.
    assert surveyed_spots(rig, den.survey)[0]["wifi/r2"].position == pytest.approx(
        (2.2, 3.8, 1.1), abs=0.02
    )


@pytest.mark.parametrize("family", ["tag36h11", "tagCustom48h12"])
def test_one_picture_of_measured_tags_gives_the_camera(den, family):
    rig = retagged(den.rig, family=family)
    survey = survey_room(measured(rig, range(6)), [den.lens], fixed_view(rig))
    assert survey.calibration.position == pytest.approx(rig.camera.position, abs=0.03)


@pytest.mark.parametrize("size", [0.2, 0.265])
def test_a_wrong_tag_size_is_refused_and_the_right_one_named(den, size):
    with pytest.raises(XgaitError, match=r"tags.size: .* at odds .* size of 0\.2(4[89]|5[012]) m"):
        survey_room(retagged(measured(den.rig), size=size), [den.lens], den.view, den.photos[:4])


def test_a_grossly_wrong_size_is_refused_even_without_measurements(den):
    with pytest.raises(XgaitError, match="at odds"):
        survey_room(retagged(den.rig, size=0.16), [den.lens], den.view, den.photos[:4])


def test_intrinsics_for_another_resolution_are_refused(den):
    with pytest.raises(XgaitError, match="small is 400x225, but the intrinsics are for another"):
        survey_room(den.rig, [den.lens], den.view, [Picture("small", den.view.image[::2, ::2])])


def test_intrinsics_for_another_zoom_are_refused(den):
    matrix = np.array(den.lens.camera_matrix) * [[1.15, 1, 1], [1, 1.15, 1], [1, 1, 1]]
    lens = den.lens.model_copy(update={"camera_matrix": matrix.tolist()})
    with pytest.raises(XgaitError, match="zoom"):
        survey_room(measured(den.rig), [lens], den.view, den.photos)


@pytest.mark.parametrize("heights", [[1.0], [0.8, 1.2]])
def test_distant_head_on_tags_are_ambiguous(den, heights):
    placed = {n: {"position": [0.1, 2.2, z], "facing": [5.7, 1.2]} for n, z in enumerate(heights)}
    rig = retagged(den.rig, placed=placed)
    with pytest.raises(XgaitError, match="ambiguous"):
        survey_room(rig, [den.lens], fixed_view(rig))


def test_a_mismeasured_tag_is_named(den):
    x, y, z = den.rig.tags.placed[3].near
    rig = measured(den.rig, (0, 1, 2, 4, 5), t3={"position": [x, y, z + 0.15]})
    with pytest.raises(XgaitError, match=r"^tags.placed.3.position: [^\n]*$"):
        survey_room(rig, [den.lens], den.view, den.photos)


def test_a_tag_that_moved_between_pictures_is_left_out(den):
    x, y, z = den.rig.tags.placed[3].near
    view = fixed_view(measured(den.rig, (), t3={"near": [x, y, z + 0.1]}))
    survey = survey_room(den.rig, [den.lens], view, den.photos)
    assert any(note.startswith("Left out tag 3 in") for note in survey.notes)
    assert survey.calibration.position == pytest.approx(den.rig.camera.position, abs=0.03)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"family": "tagCustom48h12"}, "none of the rig's tagCustom48h12 tags"),
        ({"placed": {0: {}, 1: {}, 2: {}}}, "says where the floor is"),
        ({"placed": {2: {"position": [0, 3, 1]}}}, "which way the room's axes run"),
    ],
)
def test_tags_that_cannot_fix_the_room_say_what_is_missing(den, changes, message):
    with pytest.raises(XgaitError, match=message):
        survey_room(retagged(den.rig, **changes), [den.lens], den.view)
