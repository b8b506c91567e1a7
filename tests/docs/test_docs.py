import json
import re
import runpy

import pytest
import typer

from rigs.design.writing import rig_schema
from tests.support.pages import commands
from tests.support.paths import DOCS, ROOT
from xgait_cli import build_app

PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture(scope="module")
def root():
    return typer.main.get_command(build_app())


@each_page
def test_every_command_and_option_that_a_page_names_exists(page, root):
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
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


@each_page
def test_no_fenced_block_is_indented(page):
    """A code host shows one inside a list, but MkDocs runs its lines together."""
    assert not re.findall(r"^ +```.*", page.read_text(encoding="utf-8"), re.M)


def test_the_published_schema_is_the_current_one():
    stored = json.loads((ROOT / "docs/rig.schema.json").read_text(encoding="utf-8"))
    assert stored == json.loads(rig_schema()), "run: xgait rig schema > docs/rig.schema.json"


def test_the_generated_reference_is_the_current_one():
    for file, text in runpy.run_path(DOCS / "tools/reference.py")["pages"]().items():
        assert file.read_text(encoding="utf-8") == text, "run: make reference"


def test_every_page_with_commands_is_named_by_a_test():
    tests = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("tests/docs/*.py"))
    pages = [page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")]
    pages.remove("reference/commands.md")  # its examples are those of --help
    assert [page for page in pages if commands(page) and f'"{page}"' not in tests] == []


def test_the_pages_that_the_source_names_exist():
    sources = [*ROOT.glob("[!.]*/**/*.py"), ROOT / "Makefile"]
    text = "".join(file.read_text(encoding="utf-8") for file in sources)
    named = set(re.findall(r"(?<![\w/])docs/[\w/-]+\.md", text))
    assert [name for name in named if not (ROOT / name).exists()] == []
