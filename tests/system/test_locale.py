import os


def test_a_name_that_the_locale_lacks_does_not_end_a_command(xgait, tmp_path):
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    said = xgait("rig", "new", "café.yaml", "--from", "home", cwd=tmp_path, env=ascii_only).stdout
    assert "Wrote caf\\xe9.yaml" in said and (tmp_path / "café.yaml").exists()
