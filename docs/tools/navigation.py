"""A MkDocs hook that orders the menu as docs/index.md lists the pages.

The menu comes from the folders. A page that the index does not list comes last in its folder.
"""

import re
from pathlib import Path

from mkdocs.structure.nav import Navigation

SECTIONS = ["Tutorials", "How to", "Reference", "Explanation"]


def on_nav(nav: Navigation, config: dict, files: object) -> Navigation:
    index = Path(config["docs_dir"], "index.md").read_text(encoding="utf-8")
    listed = re.findall(r"\]\(([^)#]+\.md)\)", index.partition("## Tutorials")[2])
    places = {name: place for place, name in enumerate(listed)}
    pages = [item for item in nav.items if item.is_page]
    sections = [item for item in nav.items if item.is_section]
    sections.sort(key=lambda section: SECTIONS.index(section.title))
    for section in sections:
        section.children.sort(key=lambda page: places.get(page.file.src_uri, len(places)))
    nav.items = pages + sections
    nav.pages = pages + [page for section in sections for page in section.children]
    for before, page, after in zip([None, *nav.pages], nav.pages, [*nav.pages[1:], None]):  # noqa: B905
        page.previous_page, page.next_page = before, after
    return nav
