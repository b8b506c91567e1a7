"""Input past docs/reference/limits.md is refused within a cap on memory and processor time."""

import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from sessions.formats.intel5300 import encode_csi

resource = pytest.importorskip("resource", reason="the caps are POSIX resource limits")

MEMORY_CAP = 200 << 20
"""On top of what the imports take."""
CPU_CAP_S = 30
"""For all cases together."""

READER = f"""
import json, resource, sys
from pathlib import Path
from rigs import XgaitError, load_rig
from sessions.formats.intel5300 import parse_csi
from sessions.formats.describe import describe
from sessions.formats.labels_csv import read_labels
from sessions.plan import load_plan
from xgait_proc.trial_links import read_spectrum
from xgait_proc.dsp.link_spectrum import UnusableLinkError

lab = load_rig("laboratory")
readers = dict(
    rig=lambda file: [path.route() for path in load_rig(file).paths.values()],
    plan=lambda file: load_plan(file, lab),
    labels=read_labels,
    inspect=describe,
    spectrum=lambda file: read_spectrum(file, lab.links()[0], lab),
)
parse_csi(b"").csi()
pages = int(Path("/proc/self/statm").read_text().split()[0]) if sys.platform == "linux" else 1 << 40
resource.setrlimit(resource.RLIMIT_AS, [pages * resource.getpagesize() + {MEMORY_CAP}] * 2)
spent = int(resource.getrusage(resource.RUSAGE_SELF).ru_utime)
resource.setrlimit(resource.RLIMIT_CPU, [spent + {CPU_CAP_S}] * 2)
for file in sorted(Path(sys.argv[1]).iterdir()):
    try:
        readers[file.name.partition("-")[0]](file)
        outcome = "it was read"
    except (XgaitError, UnusableLinkError) as error:
        outcome = str(error)
    except MemoryError:
        outcome = "out of memory"
    print(json.dumps([file.name, outcome]), flush=True)
"""

HEAD = "format: 1\nname: x\n"


def bomb(level):
    return "a0: &a0 {x: y}\n" + "".join(level(n) for n in range(12))


def npy_claiming(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream := io.BytesIO(), header)
    return stream.getvalue() + bytes(64)


def flac_claiming_hours():
    soundfile.write(stream := io.BytesIO(), np.zeros(4096), 48_000, format="FLAC")
    data = bytearray(stream.getvalue())
    data[21] |= 0x0F  # the top bits of the header's count of samples
    return bytes(data)


def log_at(seconds):
    return encode_csi(np.full((len(seconds), 30, 3, 1), 20 + 5j), np.array(seconds) * 1e6)


CASES = {
    "rig-aliases.yaml": (bomb(lambda n: f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n"), "aliases"),
    "rig-merges.yaml": (
        bomb(lambda n: f"a{n + 1}: &a{n + 1} {{{f'<<: *a{n}, ' * 9}}}\n"),
        "aliases",
    ),
    "rig-long-alias.yaml": (f"a: &a {'X' * 500_000}\nb: [{'{*a : 1}, ' * 2000}]", "aliases"),
    "rig-brackets.yaml": ("[" * 900_000, "levels"),
    "rig-dashes.yaml": ("- " * 400_000, "levels"),
    "rig-values.yaml": (f"[{'1, ' * 300_000}]", "values"),
    "rig-unknown-keys.yaml": (HEAD + "".join(f"k{n}: 1\n" for n in range(5000)), "4980 more"),
    "rig-long-curve.yaml": (
        HEAD + f"paths: {{1: {{curved: true, points: [{'[-9999, 0], [9999, 1], ' * 500}]}}}}",
        "limit",
    ),
    "rig-large.yaml": (1_000_001, "over the limit"),
    "rig-deep.json": ("[" * 900_000, "not valid JSON"),
    "plan-huge.yaml": ("users: [1]\npaths: [1]\nrepetitions: 1000000000000", "over the limit"),
    "labels-large.csv": ((64 << 20) + 1, "over the limit"),
    "inspect-large.dat": ((4 << 30) + 1, "4 GiB limit"),
    "inspect-large.wav": ((4 << 30) + 1, "4 GiB limit"),
    "inspect-large.sigmf-meta": (200_000_001, "over the limit"),
    "inspect-deep.sigmf-meta": ("[" * 900_000, "recursion limit"),
    "inspect-hollow.npy": (npy_claiming((10**12, 2)), "not a NumPy array"),
    "inspect-packed.wav": (flac_claiming_hours(), "4 GiB limit"),
    "spectrum-days.dat": (log_at(np.arange(3000) // 10 * 2000.0 + np.arange(3000) / 1e3), "hour"),
}
"""Each file's text, bytes or size, and what its refusal must say."""


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (content, _) in CASES.items():
        with (folder / name).open("wb") as file:
            if isinstance(content, int):
                file.truncate(content)
            else:
                file.write(content.encode() if isinstance(content, str) else content)
    run = subprocess.run([sys.executable, "-c", READER, folder], capture_output=True, text=True)
    for file in folder.iterdir():
        file.unlink()
    found = dict(map(json.loads, run.stdout.splitlines()))
    return {name: found.get(name, f"stopped by {run.returncode}: {run.stderr}") for name in CASES}


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_within_the_caps(outcomes, name):
    # The path, which repeats words such as "aliases", must not stand in for the reason.
    reason = re.sub(rf"\S*{re.escape(name)}", "", outcomes[name])
    assert CASES[name][1] in reason
    assert len(outcomes[name]) < 10_000
