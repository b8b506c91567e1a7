import json
import re

import pytest
import typer

from rigs.design.writing import rig_schema
from tests.support.paths import ROOT
from xgait_cli import build_app

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_every_command_and_option_that_a_page_names_exists(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    root = typer.main.get_command(build_app())
    for line in re.findall(r"(?:^ {4,}|^|`)xgait ([a-z][^`\n#]*)(?:`|#|$)", text, re.M):
        words, command = line.split(), root
        if f"\nxgait {line}" in text and words[0] not in root.commands:
            continue  # a sentence that begins with the name
        while hasattr(command, "commands") and words and not words[0].startswith("-"):
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        known = {name for param in command.params for name in (*param.opts, *param.secondary_opts)}
        assert set(re.findall(r"(?<!\w)--[a-z0-9-]+", line)) <= known | {"--help"}, line


@each_page
def test_links_lead_to_pages_and_headings_that_exist(page):
    for target in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = target.partition("#")
        file = page.parent / name if name else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_published_schema_is_the_current_one():
    stored = json.loads((ROOT / "docs/rig.schema.json").read_text(encoding="utf-8"))
    assert stored == json.loads(rig_schema()), "run: xgait rig schema > docs/rig.schema.json"
