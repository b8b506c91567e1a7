import re
import subprocess
import sys

from tests.support.pages import blocks, run_page


def test_the_demo_records_and_reports_and_the_tutorial_runs_on_it(xgait, tmp_path, monkeypatch):
    printed = xgait("demo", cwd=tmp_path).stdout
    report = tmp_path / printed.splitlines()[-1].removeprefix("Report: ")
    assert "Simulated: 4 of 4" in report.read_text(encoding="utf-8")
    assert float(re.search(r"median path error: ([\d.]+)", printed)[1]) < 0.2
    monkeypatch.chdir(tmp_path)
    _, verified = run_page("tutorials/demo.md")
    assert "OK. Trials: 4" in verified
    script = "\n".join(blocks("how-to/use-python.md", "python"))
    result = subprocess.run(
        [sys.executable, "-W", "error", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "360, 40)" in result.stdout
    assert {file.name for file in tmp_path.glob("*.png")} == {
        "trial.png",
        "walk.png",
        "velocity.png",
    }
