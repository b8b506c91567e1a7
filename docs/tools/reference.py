"""Writes the manual's reference for the commands and the Python API, from the source.

make reference
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

import xgait_proc
from xgait_cli import build_app

REFERENCE = Path(__file__).parents[1] / "reference"
NOTICE = "<!-- Written by `make reference`. Edit the source, not this page. -->"


def pages() -> dict[Path, str]:
    """Return the text of each generated page."""
    return {
        REFERENCE / "commands.md": "\n\n".join(commands_page()) + "\n",
        REFERENCE / "python-api.md": "\n\n".join(api_page()) + "\n",
    }


def commands_page() -> Iterator[str]:
    root = typer.main.get_command(build_app())
    commands = dict(sorted(leaf_commands("xgait", root)))
    yield "# Commands"
    yield NOTICE
    yield (
        "This page has the same text as `--help`. Every command also takes `--debug`, which "
        "shows the log and any traceback."
    )
    yield table(
        ["Command", "What it does"],
        [
            [f"[`{name}`](#{name.replace(' ', '-')})", command.help.partition("\n\n")[0]]
            for name, command in commands.items()
        ],
    )
    for name, command in commands.items():
        parameters = [parameter for parameter in command.params if not parameter.hidden]
        arguments = [typed_as(each) for each in parameters if each.param_type_name == "argument"]
        yield f"## {name}"
        yield help_text(command.help)
        yield "```text\nUsage: " + " ".join([name, *arguments, "[OPTIONS]"]) + "\n```"
        if parameters:
            yield table(
                ["Argument or option", "Meaning", "Default"],
                [[f"`{typed_as(each)}`", meaning(each), default(each)] for each in parameters],
            )


def leaf_commands(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        yield name, command
        return
    for word, inner in command.commands.items():
        if not inner.hidden:
            yield from leaf_commands(f"{name} {word}", inner)


def help_text(text: str) -> str:
    """A paragraph that begins with a backspace keeps its lines, as it does in `--help`."""
    paragraphs = inspect.cleandoc(text).split("\n\n")
    return "\n\n".join(
        f"```text\n{each[2:]}\n```" if each.startswith("\b\n") else as_markdown(each)
        for each in paragraphs
    )


def typed_as(parameter: Any) -> str:
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        value = value.strip("[].") + ("..." if parameter.nargs == -1 else "")
        return value if parameter.required else f"[{value}]"
    names = " / ".join([*parameter.opts, *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {value}"


def meaning(parameter: Any) -> str:
    return as_markdown(parameter.help or "")


def default(parameter: Any) -> str:
    if parameter.required:
        return "required"
    if isinstance(parameter.show_default, str):
        return parameter.show_default
    if parameter.default is None or parameter.default is False or parameter.default in ("", [], ()):
        return ""
    if isinstance(parameter.default, list | tuple):
        return ", ".join(f"`{value}`" for value in parameter.default)
    return "on" if parameter.default is True else f"`{parameter.default}`"


def api_page() -> Iterator[str]:
    yield "# Python API"
    yield NOTICE
    yield "These are the names that `xgait_proc` exports, with their docstrings."
    names = sorted(xgait_proc.__all__, key=str.lower)
    yield ", ".join(f"[`{name}`](#{name.lower()})" for name in names)
    for name in names:
        thing = getattr(xgait_proc, name)
        [node] = ast.parse(textwrap.dedent(inspect.getsource(thing))).body
        yield f"## {name}"
        if inspect.isclass(thing):
            node.body += inherited_methods(thing, node)
            yield from describe_class(node)
        else:
            yield from describe_function(node)


def inherited_methods(thing: type, node: Any) -> list[ast.FunctionDef]:
    """Return the methods that a class takes unchanged from its bases in `xgait_proc`."""
    own = {each.name for each in node.body if isinstance(each, ast.FunctionDef)}
    bases = [base for base in thing.__mro__[1:] if base.__module__.startswith("xgait_proc")]
    members = (each for base in bases for each in ast.parse(inspect.getsource(base)).body[0].body)
    return [each for each in members if isinstance(each, ast.FunctionDef) and each.name not in own]


def describe_function(node: Any) -> Iterator[str]:
    yield f"```python\n{signature(node, node.name)}\n```"
    yield from docstring(node)


def describe_class(node: Any) -> Iterator[str]:
    methods = [each for each in node.body if isinstance(each, ast.FunctionDef)]
    constructors = [each for each in methods if each.name == "__init__"]
    yield from (f"```python\n{signature(each, node.name)}\n```" for each in constructors)
    for each in [node, *constructors]:
        yield from docstring(each)
    if fields := list(field_rows(node)):
        yield table(["Field", "Type", "Meaning"], fields)
    for method in methods:
        if method.name.startswith("_"):
            continue
        yield f"### {node.name}.{method.name}"
        if any("property" in ast.unparse(each) for each in method.decorator_list):
            yield f"```python\n{method.name}: {ast.unparse(method.returns)}\n```"
            yield from docstring(method)
        else:
            yield from describe_function(method)


def field_rows(node: Any) -> Iterator[list[str]]:
    for field, following in zip(node.body, [*node.body[1:], None], strict=True):
        if isinstance(field, ast.AnnAssign) and not field.target.id.startswith("_"):
            said = following.value.value if isinstance(following, ast.Expr) else ""
            yield [f"`{field.target.id}`", f"`{type_words(field.annotation)}`", as_markdown(said)]


def type_words(annotation: ast.expr) -> str:
    """A bar would end a table's cell."""
    return ast.unparse(annotation).replace(" | ", " or ")


def signature(node: Any, name: str) -> str:
    arguments = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(node.args))
    result = f" -> {ast.unparse(node.returns)}" if node.returns and name == node.name else ""
    return textwrap.fill(f"{name}({arguments}){result}", 88, subsequent_indent="    ")


def docstring(node: Any) -> Iterator[str]:
    """Turn the `:param` fields into a list, and indented examples into code blocks."""
    text = ast.get_docstring(node) or ""
    for paragraph in filter(None, re.split(r"\n\n+(?! )|(?<=::)\n\n", text)):
        if paragraph.startswith((" ", ">>>")):
            yield f"```python\n{textwrap.dedent(paragraph)}\n```"
        elif paragraph.startswith(":"):
            fields = re.findall(r"(?ms)^:([^:\n]+): (.*?)(?=^:|\Z)", paragraph)
            yield "\n".join(
                f"- {field_name(name)}: {one_line(as_markdown(said))}" for name, said in fields
            )
        else:
            yield as_markdown(paragraph.replace("::", ":"))


def field_name(name: str) -> str:
    kind, _, subject = name.partition(" ")
    if kind == "param":
        return f"`{subject}`"
    return f"{kind.capitalize()} `{subject}`" if subject else kind.capitalize()


def as_markdown(text: str) -> str:
    """Keep `<` and `*` as text, except in code, where they already are."""
    parts = re.split(r"(`[^`]*`)", text)
    parts[::2] = [part.replace("<", "&lt;").replace("*", r"\*") for part in parts[::2]]
    return "".join(parts)


def one_line(text: str) -> str:
    return " ".join(text.split())


def table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([one_line(cell).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


if __name__ == "__main__":
    for file, text in pages().items():
        file.write_text(text, encoding="utf-8")
