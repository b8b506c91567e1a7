"""Turns pictures of boards, tags and walkers into metres. It never talks to devices."""

from rigs import import_extra

for _module in ("cv2", "av", "pupil_apriltags"):
    import_extra(_module, "vision")
