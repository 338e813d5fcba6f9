"""Generates documents and commands from the rules in the `.rules` files beside this one.

A rule is `name = alternative | alternative`, in the notation of the text cases; an indented line continues the one
above. `<name>` stands for one expansion, `<name>*` for up to three and `<name>+` for one to three, with commas between
them. `5x alternative` makes it five times as likely. Alternatives that recurse go after `||`: they are not taken once
an expansion is deep.
"""

import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import case_json

_REFERENCE = re.compile(r"<([\w-]+)>([*+]?)")
_WEIGHT = re.compile(r"(\d+)x (.*)")
_FREE_DEPTH = 3
_CHANCE_TO_GO_DEEPER = 0.55


@dataclass(frozen=True)
class Rule:
    shallow: list[str]
    deep: list[str]


def _alternatives(text: str) -> list[str]:
    alternatives: list[str] = []
    for alternative in text.strip().split(" | "):
        weighted = _WEIGHT.fullmatch(alternative)
        alternatives += [weighted[2]] * int(weighted[1]) if weighted else [alternative]
    return alternatives


def read_rules() -> dict[str, Rule]:
    text = "".join(path.read_text() for path in sorted(Path(__file__).parent.glob("*.rules")))
    rules = {}
    for name, body in re.findall(r"^([\w-]+) = (.*)", re.sub(r"\n +", " ", text), re.MULTILINE):
        shallow, _, deep = body.partition(" || ")
        rules[name] = Rule(_alternatives(shallow), _alternatives(deep) if deep else [])
    return rules


class Generator:
    def __init__(self, rules: dict[str, Rule], seed: str) -> None:
        self._rules = rules
        self.random = random.Random(seed)

    def make(self, name: str) -> Any:
        return case_json.parse(self._expand(name, 0))

    def _expand(self, name: str, depth: int) -> str:
        rule = self._rules[name]
        goes_deeper = bool(rule.deep) and depth < _FREE_DEPTH and self.random.random() < _CHANCE_TO_GO_DEEPER
        template = self.random.choice(rule.deep if goes_deeper else rule.shallow)

        def replace(reference: re.Match[str]) -> str:
            count = {"": 1, "*": self.random.randint(0, 3), "+": self.random.randint(1, 3)}[reference[2]]
            return ", ".join(self._expand(reference[1], depth + goes_deeper) for _ in range(count))

        return _REFERENCE.sub(replace, template)
