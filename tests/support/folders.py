"""Folders of empty recordings, for testing what is found in them."""

from rigs import dump_model, load_rig


def make_session(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "rig.yaml").write_text(dump_model(load_rig("laboratory")))
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder
