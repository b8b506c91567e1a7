"""The `camera` section of a rig: the DSLR that films the ground truth."""

from rigs.nodes import Node


class CameraSetup(Node):
    """A camera driven through gphoto2."""
