"""A MkDocs hook that turns TeX between dollar signs into MathML, which browsers draw unaided.

GitHub draws the same TeX, and the built site needs no script from the internet.
"""

import re

from latex2mathml.converter import convert

CODE_OR_TEX = re.compile(r"```.*?```|`[^`]*`|\$\$(?P<block>.+?)\$\$|\$(?P<inline>[^$`]+)\$", re.S)
TAG = re.compile(r"\\tag\{(\w+)\}")
PLACEHOLDER = re.compile(r'<span data-tex="([0-9a-f]+)" data-display="(\w+)"></span>')


def on_page_markdown(markdown: str, **_: object) -> str:
    """Hide each equation from Markdown, which would take its underscores for emphasis."""

    def hide(match: re.Match) -> str:
        if match.lastgroup is None:
            return match[0]
        encoded = match[match.lastgroup].encode().hex()
        return f'<span data-tex="{encoded}" data-display="{match.lastgroup}"></span>'

    return CODE_OR_TEX.sub(hide, markdown)


def on_page_content(content: str, **_: object) -> str:
    def draw(match: re.Match) -> str:
        tex = bytes.fromhex(match[1]).decode()
        numbered = TAG.sub(lambda tag: rf"\qquad ({tag[1]})", tex)
        return convert(numbered, display=match[2])

    return PLACEHOLDER.sub(draw, content)
