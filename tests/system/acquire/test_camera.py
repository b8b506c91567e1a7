"""The camera driver over the simulator's Canon."""

import contextlib
import time

import pytest

from acquire.clocks.clock import Clock
from acquire.device import DeviceError
from acquire.drivers.acoustic.kind import KIND as AUDIO
from acquire.drivers.camera import body, transfer
from acquire.drivers.camera.kind import KIND
from acquire.kinds import Surroundings
from acquire.snapshot import film_briefly
from rigs import load_rig
from rigs.sections.camera import CameraSetup
from sessions.formats.video import probe_clip
from sim.live.bench import Bench, BenchSetup
from sim.standins import acoustic, camera
from sim.standins.movies import Shot
from tests.support.openssh import wait_until

pytest.importorskip("av", reason="needs the camera extra")
pytest.importorskip("cv2", reason="needs the vision extra")


class Studio:
    def __init__(self, folder, stack):
        setup = CameraSetup(position=(7, 2, 1), resolution=(192, 108), settings={"ISO": 800})
        self.rig = load_rig("laboratory").model_copy(update={"camera": setup})
        self.bench, self.stack = Bench(folder, "video"), stack
        self.true = Clock(-2 * time.perf_counter(), 2)
        self.bench.prepare(BenchSetup(rig=self.rig, seed=1, true_clock=self.true))
        (self.spec,) = KIND.specs(self.rig)
        self.canon = camera.edge(self.spec, self.bench)

    def driver(self, **changes):
        options = KIND.read_options(self.spec)
        options = options.model_copy(update={"camera": options.camera.model_copy(update=changes)})
        around = Surroundings(self.canon, self.bench.host_clock, self.bench.disk / "spool")
        return self.stack.enter_context(contextlib.closing(KIND.build(self.spec, options, around)))

    def fault(self, name, present=True):
        self.bench.set_fault("video", name, present)


@pytest.fixture
def studio(tmp_path):
    with contextlib.ExitStack() as stack:
        yield Studio(tmp_path, stack)


@pytest.fixture
def driver(studio):
    (driver := studio.driver()).open()
    return driver


def film(driver, take, seconds=0.6):
    driver.arm(take)
    return driver.stop(take, driver.read_clock() + seconds)


def retrieve(driver, take):
    wait_until(lambda: not driver.retrieve(take).pending)
    return driver.stop(take)


def names(capture):
    return [path[-8:-4] for path in capture.evidence["card_files"]]


def test_clips_wait_on_the_card_tied_to_their_takes_and_leave_it_only_when_released(studio, driver):
    (foreign := studio.canon.card.folder / "MVI_0007.MP4").write_bytes(b"someone's holiday")
    for take in "abc":
        capture = film(driver, take)
        assert capture.pending and capture.settings["iso"] == "800"
    driver.close()

    (later := studio.driver()).open()
    captures = {take: retrieve(later, take) for take in "cab"}
    assert [names(captures[take]) for take in "abc"] == [["0008"], ["0009"], ["0010"]]
    assert not any(capture.findings for capture in captures.values())
    assert len(studio.canon.card.names()) == 4
    for take in "abc":
        later.release(take)
    wait_until(lambda: studio.canon.card.names() == [foreign.name])
    film(later, "d")
    assert names(retrieve(later, "d")) == ["0008"]


def test_the_cue_in_the_sound_track_places_the_clip(studio, driver):
    spec, bench = AUDIO.specs(studio.rig)[0], Bench(studio.bench.folder, "speaker")
    around = Surroundings(acoustic.edge(spec, bench), bench.host_clock, bench.disk)
    with contextlib.closing(AUDIO.build(spec, AUDIO.read_options(spec), around)) as speaker:
        speaker.open()
        speaker.arm("a")
        driver.arm("a")
        speaker.cue("start", speaker.read_clock() + 1)
        speaker.clock.sleep(2)
        left = speaker.stop("a", speaker.read_clock()).timing.start_s
    driver.cue("start", speaker.clock.convert(left, driver.clock))
    assert driver.stop("a", driver.read_clock()).timing.uncertainty_s == 0.5
    shot = Shot.model_validate_json((studio.canon.card.shots / "MVI_0001.MP4.json").read_bytes())
    timing = retrieve(driver, "a").timing
    assert driver.clock.convert(timing.start_s, studio.true) == pytest.approx(shot.start, abs=0.005)

    driver.arm("unheard")
    driver.cue("start", driver.read_clock())
    driver.stop("unheard", driver.read_clock() + 1)
    assert "start cue is not in" in retrieve(driver, "unheard").findings[0].message


def test_a_split_movie_comes_in_order(studio, driver, monkeypatch):
    monkeypatch.setattr(transfer, "CHUNK_BYTES", 10_000)
    studio.canon.card.split_s = 0.8
    film(driver, "a", 1.6)
    capture = retrieve(driver, "a")
    assert {".mp4", "-part2.mp4"} <= {file.suffix for file in capture.files}
    assert names(capture)[:2] == ["0001", "0002"] and not capture.findings
    assert (driver.spool / "a/data-part2.mp4").read_bytes() == (
        studio.canon.card.folder / "MVI_0002.MP4"
    ).read_bytes()


def test_a_busy_camera_is_retried_for_a_bounded_time(studio, driver, monkeypatch):
    film(driver, "a")
    assert not film(driver, "b").findings  # it was still closing the first
    monkeypatch.setattr(body, "BUSY_FOR_S", 0.3)
    studio.fault("busy")
    with pytest.raises(DeviceError, match="stays busy"):
        driver.arm("c")
    studio.fault("busy", False)
    monkeypatch.undo()
    film(driver, "d")
    assert [names(retrieve(driver, take)) for take in "abcd"] == [["0001"], ["0002"], [], ["0003"]]


def test_a_camera_too_busy_to_stop_is_stopped_later(studio, driver, monkeypatch):
    driver.arm("a")
    monkeypatch.setattr(body, "BUSY_FOR_S", 0.3)
    studio.fault("busy")
    assert "busy" in driver.stop("a").findings[0].message
    studio.fault("busy", False)
    assert names(retrieve(driver, "a")) == ["0001"]
    assert not studio.canon.card.recording


def test_it_reconnects_after_sleep(studio, driver):
    studio.fault("asleep")
    assert not film(driver, "a").findings
    assert names(retrieve(driver, "a")) == ["0001"]


def test_a_camera_that_vanishes_fails_the_take_and_its_clip_is_still_fetched(studio, driver):
    driver.arm("a")
    studio.fault("gone")
    wait_until(lambda: driver.status().problem)
    assert [finding.check for finding in driver.stop("a").findings] == ["camera"]
    studio.fault("gone", False)
    wait_until(lambda: not driver.status().problem)
    assert names(retrieve(driver, "a")) == ["0001"]


def test_a_movie_left_running_by_a_killed_agent_goes_to_its_take(studio, driver):
    driver.arm("a")
    driver._closing.set()  # as if killed: its thread ends and nothing is tidied
    driver._watcher.join()
    driver._armed = driver._body = None
    (later := studio.driver()).open()
    film(later, "b")
    assert retrieve(later, "a").findings[0].check == "interrupted"
    assert [names(retrieve(later, take)) for take in "ab"] == [["0001"], ["0002"]]


def test_another_card_with_the_same_names_is_neither_copied_nor_cleared(studio, driver):
    film(driver, "a")
    retrieve(driver, "a")
    film(driver, "b")
    driver.close()
    for file in studio.canon.card.folder.iterdir():
        file.write_bytes(b"another card")
    driver.open()
    with pytest.raises(DeviceError, match=r"MVI_0002\.MP4 is not on the card"):
        driver.retrieve("b")
    driver.release("a")
    driver.release("b")
    driver.close()
    assert len(studio.canon.card.names()) == 2


def filmed_movie(studio, driver, seconds=0.6):
    """Film take `a`, and give its rendered movie before the driver has copied it."""
    film(driver, "a", seconds)
    wait_until(lambda: studio.canon.card.ensure_rendered("MVI_0001.MP4"))
    return studio.canon.card.folder / "MVI_0001.MP4"


def assert_kept_on_the_card(driver, movie):
    before = movie.read_bytes()
    capture = retrieve(driver, "a")
    driver.release("a")
    driver.close()
    assert movie.read_bytes() == before
    (finding,) = capture.findings
    assert finding.fatal and "100CANON/MVI_0001.MP4" in finding.remedy
    assert "card reader" in finding.remedy
    return capture


@pytest.mark.parametrize("listing", ["zero", "wrapped"])
def test_a_movie_too_large_to_list_stays_on_the_card(studio, driver, listing):
    studio.canon.oversize_listing = listing
    studio.canon.size_limit = 100_000
    capture = assert_kept_on_the_card(driver, filmed_movie(studio, driver))
    assert all(file.size for file in capture.files)


@pytest.mark.parametrize("share", [0, 0.8])
def test_a_movie_whose_copy_does_not_decode_stays_on_the_card(studio, driver, monkeypatch, share):
    movie = filmed_movie(studio, driver)
    content = movie.read_bytes()
    first, end = content.index(b"mdat") + 4, content.index(b"moov") - 4
    first += round(share * (end - first))
    garbled = content[:first] + bytes(end - first) + content[end:]
    monkeypatch.setattr(body.CameraBody, "read", lambda _, path, at, size: garbled[at : at + size])
    assert_kept_on_the_card(driver, movie)


def test_a_movie_shorter_than_its_take_stays_on_the_card(studio, driver, monkeypatch):
    monkeypatch.setattr("sim.standins.movies.LONGEST_S", 0.3)
    assert_kept_on_the_card(driver, filmed_movie(studio, driver, 2))


def test_the_movies_of_a_card_put_in_during_a_take_stay_on_it(studio, driver):
    content = filmed_movie(studio, driver, 1.2).read_bytes()
    retrieve(driver, "a")
    driver.arm("b")
    for number in range(10, 18):
        (studio.canon.card.folder / f"MVI_00{number}.MP4").write_bytes(content)
    driver.stop("b")
    assert "9 movies appeared" in retrieve(driver, "b").findings[0].message
    driver.release("b")
    driver.close()
    assert len(studio.canon.card.names()) == 10


def test_a_clip_of_the_wrong_size_is_reported(studio, driver):
    studio.fault("wrong_size")
    film(driver, "a")
    (finding,) = retrieve(driver, "a").findings
    assert "160x120" in finding.message and "192x108" in finding.message


def test_battery_and_card_are_watched(studio, driver):
    studio.fault("low_battery")
    assert wait_until(lambda: driver.status().warning) == "The battery is low."
    studio.fault("disk_full")
    with pytest.raises(DeviceError, match="card is full"):
        driver.arm("a")


def test_a_setting_that_the_camera_ignores_is_refused(studio, monkeypatch):
    monkeypatch.setattr(body, "BUSY_FOR_S", 0.2)
    with pytest.raises(DeviceError, match=r"no value '16000' for 'iso'.*Did you mean '1600'"):
        studio.driver(settings={"iso": "16000"}).open()
    with pytest.raises(DeviceError, match=r"'D750'.*Canon EOS 80D"):
        studio.driver(model="D750").open()
    with pytest.raises(ValueError, match="opcode"):
        CameraSetup(position=(0, 0), settings={"opcode": "0x100f"})


def test_settings_are_taken_as_people_type_them(studio):
    typed = {"aperture": "f/8.0", "movieservoaf": "False", "whitebalance": "daylight"}
    studio.driver(settings=typed).open()
    assert [studio.canon.values[name] for name in typed] == ["8", "Off", "Daylight"]


@pytest.mark.parametrize(
    ("switch", "position", "words"), [("movie_mode", False, "movie mode"), ("dial", "AV", "to M")]
)
def test_a_switch_in_the_wrong_position_is_named(studio, driver, switch, position, words):
    setattr(studio.canon, switch, position)
    with pytest.raises(DeviceError, match=words):
        driver.arm("a")
    driver.close()
    with pytest.raises(DeviceError, match=words):
        driver.open()


def test_the_auto_mounter_is_named():
    assert "gio mount -s gphoto2" in str(body.CameraError(-53, "Could not claim the USB device"))


def test_a_snapshot_for_calibration(studio, tmp_path):
    assert probe_clip(film_briefly(studio.driver(), tmp_path / "out")).width == 192
    assert studio.canon.card.names() == []
