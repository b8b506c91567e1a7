"""Cameras, tags and video to metres. It takes pictures and clips, never devices."""

from rigs import import_extra

for _module in ("cv2", "av", "pupil_apriltags"):
    import_extra(_module, "vision")
