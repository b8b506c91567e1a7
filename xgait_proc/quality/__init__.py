"""Whether a take is good, judged from its signals: live, and as soon as it stops."""

from xgait_proc.quality.live import Waterfall, walk_detector
from xgait_proc.quality.verdict import judge, judge_devices
from xgait_proc.quality.warm_up import warm_up

__all__ = ["Waterfall", "judge", "judge_devices", "walk_detector", "warm_up"]
