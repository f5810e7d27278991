"""Collects the parts of a C file: tables, functions, and the parts of the library that those call."""

import re
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from string import Template

from ..text import block, comment, listed, wrapped

_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)


class Code:
    """A table or a function that is asked for twice is written once."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, ...], str] = {}
        self.tables: list[str] = []
        self.functions: list[str] = []

    def table(self, kind: str, name: str, items: Iterable[object], about: str) -> str:
        """Adds a constant array, and returns its name."""
        text = listed(map(str, items))
        name, is_new = self._named(name, kind, text)
        if is_new:
            self.tables.append(f"{comment(about)}\nstatic const {kind} {name}[] = {{\n{text}\n}};")
        return name

    def function(self, kind: str, name: str, parameters: str, lines: Sequence[str], about: str) -> str:
        """Adds a function, and returns its name. `kind` is all that stands before the name."""
        name, is_new = self._named(name, parameters, *lines)
        if is_new:
            self.functions.append(f"{comment(about)}\n{wrapped(block(f'{kind} {name}({parameters})', lines))}")
        return name

    def _named(self, name: str, *content: str) -> tuple[str, bool]:
        if content in self._names:
            return self._names[content], False
        taken = set(self._names.values())
        self._names[content] = next(n for k in range(1, len(taken) + 2) if (n := f"{name}_{k}") not in taken)
        return self._names[content], True


def library_for(text: str, files: Sequence[str]) -> str:
    """Returns the sections of these library files that the text uses. A compiler would warn of any other.

    A line `//: names` starts a section. It is wanted if one of the names is, and `*` always is.
    """
    folder = resources.files(__package__) / "library"
    parts = re.split(r"^//: (.*)\n", "\n".join((folder / f"{file}.c").read_text() for file in files), flags=re.M)
    sections = [(set(names.split()), body.strip()) for names, body in zip(parts[1::2], parts[2::2], strict=True)]
    used = {"*", *_names_in(text)}
    # A section uses only those before it.
    wanted = []
    for names, body in reversed(sections):
        if names & used:
            wanted.append(body)
            used |= _names_in(body)
    return "\n\n".join(reversed(wanted))


def _names_in(text: str) -> set[str]:
    return set(re.findall(r"\w+(?=\()|\bphasor\b", _COMMENT.sub("", text)))


def template(file: str) -> str:
    """Returns the text of a file in templates/."""
    return (resources.files(__package__) / "templates" / file).read_text()


def filled(text: str, values: Mapping[str, object]) -> str:
    """Fills in a template. A value may have placeholders of its own, and an empty one takes its line with it."""
    while "$" in text:
        lines = [(line, Template(line).substitute(values)) for line in text.splitlines(keepends=True)]
        text = "".join(new for old, new in lines if new.strip() or not old.strip())
    return text
