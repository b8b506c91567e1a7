"""How long `xgait show` takes on one file, against importing numpy, scipy.signal and Matplotlib.

python benchmarks/showing.py FILE...
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

RUNS = 3
IMPORTS = [sys.executable, "-c", "import numpy, scipy.signal, matplotlib.figure"]


def processor_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for file in sys.argv[1:]:
            for ending in ("", ".png", ".pdf"):
                command = [sys.executable, "-m", "xgait_cli", "show", file]
                if ending:
                    command += ["--out", f"{scratch}/picture{ending}"]
                pairs = [
                    (processor_seconds(command), processor_seconds(IMPORTS)) for _ in range(RUNS)
                ]
                ours, imports = map(median, zip(*pairs, strict=True))
                print(
                    f"{Path(file).name:28} {ending or 'terminal':9} {ours:.2f} s, "
                    f"{ours / imports:.2f} times the imports"
                )


if __name__ == "__main__":
    main()
