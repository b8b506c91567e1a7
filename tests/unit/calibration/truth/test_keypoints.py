import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from calibration.truth.floor import WalkingArea
from calibration.truth.keypoints import ANKLES, CHANNELS, HIPS, PoseNetwork
from rigs import XgaitError
from sim.film.optics import rig_camera


def network_file(folder, channels=CHANNELS):
    """A network with YOLOv8-pose's input and output that really looks at the picture.

    It puts the ankles at the centroid of what is red and the hips at that of what is blue, and
    reports the person twice, as such networks do.
    """
    y, x = np.indices((640, 640), np.float32).reshape(2, -1) + 0.5
    table = np.zeros((6, channels), np.float32)  # from (red, green, blue) x (x, y)
    bias = np.zeros((channels, 3), np.float32)
    if channels == CHANNELS:
        table[4, 0] = table[5, 1] = 1
        bias[2], bias[3], bias[4] = 40, 150, (0.9, 0.8, 0.1)
        for keypoints, colour in ((ANKLES, 0), (HIPS, 4)):
            for first in 5 + 3 * np.array(keypoints):
                table[colour, first] = table[colour + 1, first + 1] = bias[first + 2] = 1
    constants = {
        "flat": np.array([3, -1]),
        "half": np.array([0.5], np.float32),
        "places": np.c_[x, y],
        "ones": np.ones((640 * 640, 1), np.float32),
        "row": np.array([1, 6]),
        "table": table,
        "column": np.array([1, channels, 1]),
        "bias": bias[None],
    }
    steps = [
        ("Reshape", "images flat", "planes"),
        ("Sub", "planes half", "centred"),
        ("Relu", "centred", "bright"),
        ("MatMul", "bright places", "moments"),
        ("MatMul", "bright ones", "weights"),
        ("Div", "moments weights", "centroids"),
        ("Reshape", "centroids row", "features"),
        ("MatMul", "features table", "values"),
        ("Reshape", "values column", "person"),
        ("Add", "person bias", "output0"),
    ]
    graph = helper.make_graph(
        [helper.make_node(kind, inputs.split(), [output]) for kind, inputs, output in steps],
        "pose",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, 640, 640])],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, [1, channels, 3])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 12)])
    (file := folder / "pose.onnx").write_bytes(model.SerializeToString())
    return file


def test_keypoints_come_back_to_the_frames_pixels_and_onto_the_floor(den, tmp_path):
    camera = rig_camera(den.rig)
    frame = np.zeros((450, 800, 3), np.uint8)
    frame[:8, :8, 1] = 255
    pixels = camera.project(np.array([[2.5, 2.0, 0.075], [2.5, 2.0, 0.95]])).round().astype(int)
    for (x, y), channel in zip(pixels, (2, 0), strict=True):
        frame[y - 5 : y + 6, x - 5 : x + 6, channel] = 255
    (person,) = PoseNetwork(network_file(tmp_path)).find_people(frame)
    assert np.array([person.lowest, person.spine[0]]) == pytest.approx(pixels, abs=0.3)
    assert WalkingArea(den.rig, camera).locate(person).point == pytest.approx((2.5, 2.0), abs=0.03)


def test_other_networks_are_refused(tmp_path):
    with pytest.raises(XgaitError, match=r"shape \(1, 84, 3\)"):
        PoseNetwork(network_file(tmp_path, 84))
    (tmp_path / "weights.pt").write_bytes(b"PK\x03\x04 not ONNX")
    with pytest.raises(XgaitError, match="format=onnx"):
        PoseNetwork(tmp_path / "weights.pt")
