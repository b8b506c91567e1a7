from .compiled_code import warm_up as warm_up
from .compiled_code import warm_up_live as warm_up_live
from .live import LiveSpectra as LiveSpectra
from .live import Waterfall as Waterfall
from .live import live_tracker as live_tracker
from .live import walk_detector as walk_detector
from .verdict import judge as judge
from .verdict import judge_devices as judge_devices
