"""The differential tester's own parts. `make differential` runs it, since it needs a mongod."""

import re
from pathlib import Path

import pytest

from differential.grammar import Generator, read_rules
from differential.shrinking import Shrinker
from support.case_json import render
from support.errors import code_of

COMPATIBILITY = Path(__file__).parents[2] / "docs" / "compatibility.md"
# They answer with the state of one server, which no other shares.
ABOUT_THE_SERVER = {"$changeStream", "$currentOp", "$listLocalSessions", "$listSessions"}
ABOUT_THE_SERVER |= {"$changeStreamSplitLargeEvent", "$listCatalog", "$listClusterCatalog"}


def test_the_grammar_reaches_every_operator_and_stage():
    lists = [line for line in COMPATIBILITY.read_text().partition("## What exists")[2].splitlines() if line[:2] == "`$"]
    built = set(re.findall(r"\$\w+", " ".join(lists)))
    rules, reached, pending, text = read_rules(), set(), ["command"], ""
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            body = " ".join(rules[name].shallow + rules[name].deep)
            pending += re.findall(r"<([\w-]+)>", body)
            text += f" {body}"
    assert len(built) > 200
    assert built - set(re.findall(r"\$\w+", text)) <= ABOUT_THE_SERVER


def test_a_seed_gives_the_same_commands_again():
    first, again, other = (Generator(read_rules(), seed).make("pipeline-command") for seed in ["1", "1", "2"])
    assert render(first) == render(again) != render(other)


@pytest.mark.mayfly_only
def test_most_generated_commands_succeed(connection, db, seed):
    generator = Generator(read_rules(), str(seed))
    indexes = [{"name": str(number), **index} for number, index in enumerate(generator.make("indexes")[:4])]
    connection.command(db.name, {"createIndexes": "c", "indexes": indexes})
    connection.command(db.name, {"insert": "c", "documents": [generator.make("document") for _ in range(10)]})
    codes = [code_of(connection.command(db.name, generator.make("command"))) for _ in range(500)]
    assert codes.count(0) > 400


def test_shrinking_keeps_only_what_matters():
    value = {"keep": [1, 2], "a": [0, {"$add": [1, {"$abs": "$x"}]}], "b": {"c": {"$not": [{"$abs": 2}]}, "d": 3}}
    shrunk = Shrinker(500).shrink(value, lambda smaller: "$abs: 2" in render(smaller), frozenset(["keep"]))
    assert shrunk == {"keep": [1, 2], "b": {"c": [{"$abs": 2}]}}
