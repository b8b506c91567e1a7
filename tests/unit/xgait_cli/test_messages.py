import pytest

from xgait_cli import learning
from xgait_cli.messages import describe_os_error, wrapped


def test_a_long_message_breaks_between_words_and_keeps_paths_and_commands_whole():
    path = "/data/" + "long-name/" * 9
    command = f"xgait show {path}walk.dat --out picture.png"
    text = f"xgait: {path} is a file, and this takes a folder. Look at it with: {command}"
    assert wrapped(text, 40).splitlines() == [
        "xgait:",
        f"  {path}",
        "  is a file, and this takes a folder.",
        "  Look at it with:",
        f"  {command}",
    ]
    assert wrapped(f"Try:\n\n    {command}", 40) == f"Try:\n\n    {command}"


def test_a_refusal_by_the_system_names_the_file_and_the_way_out(tmp_path):
    with pytest.raises(OSError) as caught:
        (tmp_path / "absent.yaml").read_text()
    said = describe_os_error(caught.value)
    assert said.startswith(f"{tmp_path / 'absent.yaml'}: No such file or directory. Check the name")


def test_a_common_problem_is_said_once_and_hides_no_rare_one(capsys):
    problems = {f"user1-1-{n}": f"user1-1-{n}-r1.dat: it has {n} records" for n in range(9)}
    learning.warn(problems | {"user2-1-1": "nothing moves"}, [])
    assert capsys.readouterr().err.splitlines() == [
        "user1-1-0 and 8 more: user1-1-0-r1.dat: it has 0 records",
        "user2-1-1: nothing moves",
    ]
