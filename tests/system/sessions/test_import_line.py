import os
import shlex
import subprocess
import sys

import numpy as np

from sessions.session import open_session
from tests.support.signals import csi_log


def test_the_printed_line_works_when_it_is_pasted_into_a_shell(tmp_path, xgait):
    name = '-Zoë\'s "new" $HOME; `data` {1,2} *'
    times = np.arange(20) / 100
    for inner in ("-it's [1]/Zoë/a 1.dat", "-it's [1]/Zoë/a 2.dat", "-it's [1]/Bo/a 1.dat"):
        (tmp_path / name / inner).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name / inner).write_bytes(csi_log(times, times))
    refusal = xgait("process", f".{os.sep}{name}", "--out", "results", cwd=tmp_path, status=1)
    function = f'xgait() {{ {shlex.quote(sys.executable)} -m xgait_cli "$@"; }}'
    line = refusal.stderr.splitlines()[-1]
    subprocess.run(["sh", "-c", f"{function}\n{line}"], cwd=tmp_path, check=True)
    trials = open_session(tmp_path / f"{name}-imported")
    assert [trial.labels["user"] for trial in trials] == ["Bo", "Zoë", "Zoë"]
