"""Finds people with a YOLOv8-pose network in ONNX form, which the user supplies."""

import threading
from pathlib import Path

import cv2
import numpy as np

from calibration.truth.silhouettes import DetectedPerson
from rigs import XgaitError

# The network's input and output, as YOLOv8-pose defines them.
INPUT_PX = 640
PADDING = 114
KEYPOINTS = 17
HIPS = [11, 12]
ANKLES = [15, 16]
CHANNELS = 4 + 1 + KEYPOINTS * 3
"""Each candidate has a box, a score, and each keypoint's x, y and score."""

# These thresholds are chosen, and have not been tried with trained weights.
MIN_SCORE = 0.4
MAX_OVERLAP = 0.5
MIN_KEYPOINT_SCORE = 0.3

_EXPORT = "Export it with: yolo export model=yolov8n-pose.pt format=onnx imgsz=640"


class PoseNetwork:
    """A pose network that OpenCV runs. Threads may share it."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._running = threading.Lock()
        weights = np.fromfile(file, np.uint8)
        try:
            self._net = cv2.dnn.readNetFromONNX(weights)
            shape = self._run(np.zeros((INPUT_PX, INPUT_PX, 3), np.uint8)).shape
        except cv2.error:
            raise XgaitError(
                f"{file}: OpenCV cannot run this as an ONNX network on a {INPUT_PX}x{INPUT_PX} "
                f"picture. {_EXPORT}"
            ) from None
        if len(shape) != 3 or shape[1] != CHANNELS:
            raise XgaitError(
                f"{file}: its output has shape {shape}, not a pose model's (1, {CHANNELS}, N). "
                f"{_EXPORT}"
            )

    def find_people(self, frame: np.ndarray) -> list[DetectedPerson]:
        """Return the people whose hips and at least one ankle show."""
        size = np.array(frame.shape[1::-1])
        fitted = (size * INPUT_PX / size.max()).round().astype(int)
        corner = (INPUT_PX - fitted) // 2
        left, top = corner
        square = np.full((INPUT_PX, INPUT_PX, 3), PADDING, np.uint8)
        square[top : top + fitted[1], left : left + fitted[0]] = cv2.resize(frame, fitted.tolist())
        rows = self._run(square)[0].T
        rows = rows[rows[:, 4] > MIN_SCORE]
        box_corners = rows[:, :2] - rows[:, 2:4] / 2 - corner
        boxes = np.c_[box_corners, rows[:, 2:4]] * np.tile(size / fitted, 2)
        people = []
        for i in cv2.dnn.NMSBoxes(boxes.tolist(), rows[:, 4].tolist(), MIN_SCORE, MAX_OVERLAP):
            keypoints = rows[i, 5:].reshape(KEYPOINTS, 3)
            pixels = (keypoints[:, :2] - corner) * size / fitted - 0.5
            ankles, hips = (
                pixels[part][keypoints[part, 2] > MIN_KEYPOINT_SCORE] for part in (ANKLES, HIPS)
            )
            if len(ankles) and len(hips):
                x, y, width, height = boxes[i].round().astype(int).tolist()
                box = (x, y, x + width, y + height)
                people.append(
                    DetectedPerson(box, ankles, hips.mean(0)[None], np.zeros(1), ankles=True)
                )
        return people

    def _run(self, square: np.ndarray) -> np.ndarray:
        with self._running:
            self._net.setInput(cv2.dnn.blobFromImage(square, 1 / 255, swapRB=True))
            return self._net.forward().copy()
