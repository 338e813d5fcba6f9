"""Reads and rewrites the files in tests/cases, whose README describes the format."""

import re
from dataclasses import dataclass
from pathlib import Path

from support import case_json
from support.wire import Document

_LINE_WIDTH = 120
_ENTRY = re.compile(r".*\n(?:[ \t]+\S.*\n)*")


@dataclass(frozen=True)
class Reply:
    """An error, a document, or the documents of a cursor; each rendered as text."""

    content: str | tuple[str, ...]

    @staticmethod
    def parse(text: str) -> "Reply":
        if text.startswith("error"):
            return Reply(text)
        value = case_json.parse(text)
        return Reply(tuple(map(case_json.render, value)) if isinstance(value, list) else case_json.render(value))

    def sorted(self) -> "Reply":
        return self if isinstance(self.content, str) else Reply(tuple(sorted(self.content)))

    def __str__(self) -> str:
        if isinstance(self.content, str):
            return f"< {self.content}"
        one_line = f"< [{', '.join(self.content)}]"
        return one_line if len(one_line) <= _LINE_WIDTH else "< [" + ",\n   ".join(self.content) + "]"


@dataclass
class Case:
    line: int
    text: str
    command: Document
    unordered: bool
    expected: Reply | None = None


@dataclass(frozen=True)
class DeclaredIndex:
    text: str
    collection: str
    specification: Document


@dataclass(frozen=True)
class Comment:
    text: str


class CaseFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: list[Case | DeclaredIndex | Comment] = []
        line = 1
        for text in _ENTRY.findall(path.read_text().rstrip() + "\n"):
            try:
                self._add(text.rstrip(), line)
            except ValueError as error:
                raise ValueError(f"{path}:{line}: {error}") from None
            line += text.count("\n")

    @property
    def cases(self) -> list[Case]:
        return [entry for entry in self.entries if isinstance(entry, Case)]

    def save(self) -> None:
        lines = [f"{entry.text}\n{entry.expected}" if isinstance(entry, Case) else entry.text for entry in self.entries]
        self.path.write_text("\n".join(lines) + "\n")

    def _add(self, text: str, line: int) -> None:
        marker, _, rest = text.partition(" ")
        if marker in (">", ">~"):
            self.entries.append(Case(line, text, case_json.parse(rest), unordered=marker == ">~"))
        elif marker == "<" and self.entries and isinstance(self.entries[-1], Case):
            self.entries[-1].expected = Reply.parse(rest)
        elif marker == "index":
            collection, _, arguments = rest.partition(" ")
            key, *options = case_json.parse(f"[{arguments}]")
            specification = {"key": key, "name": f"line{line}", **dict(*options)}
            self.entries.append(DeclaredIndex(text, collection, specification))
        elif not text or text.startswith("#"):
            self.entries.append(Comment(text))
        else:
            raise ValueError("expected a command, its reply, an index or a comment")
