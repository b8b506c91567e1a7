"""The simulated X310 pair on a simulated host.

Faults: `gone` (neither answers), `unplugged` (the receiver's 10 MHz cable), `silent` (no signal
gets through) and `overflow` (once).
"""

from acquire.drivers.fr3.usrp import Fr3Edge
from acquire.kinds import DeviceSpec
from rigs.sections.fr3 import Fr3Setup
from sim.hardware.clock import DeviceClock
from sim.hardware.frontends import FrontEnds
from sim.hardware.multi_usrp import fr3_edge
from sim.hardware.x310 import Fault, X310Pair
from sim.live.bench import Bench, DeviceFault
from sim.seeds import generator
from sim.standins.stage import HostWorld
from sim.world import CHANGE_S

_FAULTS: dict[DeviceFault, Fault] = {"gone": "gone", "unplugged": "unlocked", "silent": "silent"}


def edge(spec: DeviceSpec, bench: Bench) -> Fr3Edge:
    setup = Fr3Setup.model_validate(spec.options)
    host_world = HostWorld(bench)
    true_clock = bench.setup.true_clock

    def update_faults() -> None:
        # Between takes nothing is being rendered, so a new scene need not be seen to fade in.
        host_world.follow(None if pair.streaming else true_clock.now() - CHANGE_S)
        pair.faults = {
            ours for theirs, ours in _FAULTS.items() if bench.has_fault(spec.name, theirs)
        }
        if bench.has_fault(spec.name, "overflow"):
            bench.set_fault(spec.name, "overflow", False)
            pair.accidents.append("overflow")

    pair = X310Pair(
        setup,
        FrontEnds(host_world.world, setup, bench.boot),
        true_clock,
        DeviceClock.following(bench.own_clock("card"), true_clock),
        generator(bench.setup.seed, "oscillators", bench.boot),
        seed=bench.setup.seed,
        update_faults=update_faults,
    )
    return fr3_edge(pair)
