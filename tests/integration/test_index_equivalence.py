"""An index changes speed, never the answer: random queries on an indexed collection and on its twin without indexes."""

import random

import pytest
from bson import Decimal128, Int64, Regex

from support.case_json import render
from support.errors import code_of, succeeded
from support.observing import ids

SCALARS = [None, 0, 1, 1.0, Int64(2), 2.5, Decimal128("3"), -1, float("nan"), "", "a", "ab", "b", True]
PATHS = ["a", "a", "a.x", "a.x", "a.y", "a.x.y", "a.0", "a.0.x", "k"]
PARTIAL_FILTERS = [{"k": {"$gt": 0}}, {"a": {"$exists": True}}, {"a.x": {"$lte": 2}}, {"k": {"$in": [1, "a"]}}]
TRIALS = 12
ROUNDS = 20
QUERIES_PER_ROUND = 10


class Generator(random.Random):
    def several(self, make, least=0, most=3):
        return [make() for _ in range(self.randint(least, most))]

    def one_of(self, *makers):
        return self.choice(makers)()

    def some_of(self, fields):
        return {name: value for name, value in fields.items() if self.random() < 0.8}

    def scalar(self):
        return self.choice(SCALARS)

    def value(self, depth=3):
        if depth == 0:
            return self.scalar()

        def an_object():
            return self.some_of({"x": self.value(depth - 1), "y": self.scalar()})

        return self.one_of(
            self.scalar,
            an_object,
            lambda: self.several(an_object),
            lambda: self.several(lambda: self.value(depth - 1)),
        )

    def document(self):
        """`k` and `y` are never arrays, so that compound indexes with them accept every document."""
        return self.some_of({"a": self.value(2), "k": self.scalar()})

    def operand(self):
        return self.scalar() if self.random() < 0.8 else self.value(1)

    def comparisons(self):
        return {name: self.operand() for name in self.sample(["$gt", "$gte", "$lt", "$lte"], self.randint(1, 2))}

    def condition(self):
        return self.one_of(
            self.comparisons,
            self.comparisons,
            lambda: {self.choice(["$eq", "$eq", "$ne"]): self.operand()},
            lambda: {self.choice(["$in", "$in", "$nin", "$all"]): self.several(self.operand)},
            lambda: {"$exists": self.random() < 0.5},
            lambda: {"$type": self.choice(["number", "string", "null", "array", "object"])},
            lambda: {"$regex": Regex(self.choice(["^a", "^ab?", "b$", "^a|b"]))},
            lambda: {"$not": self.comparisons()},
            lambda: {"$elemMatch": self.comparisons()},
            lambda: {"$elemMatch": {name: self.condition() for name in self.sample("xy", self.randint(1, 2))}},
        )

    def filter(self, paths):
        def conjunction():
            return {path: self.condition() for path in self.choices(paths, k=self.randint(1, 2))}

        return self.one_of(
            conjunction,
            conjunction,
            lambda: {self.choice(["$or", "$and"]): self.several(conjunction, 2)},
            lambda: conjunction() | {"$or": self.several(conjunction, 2)},
            lambda: conjunction() | self.choice(PARTIAL_FILTERS),
        )

    def index(self, name):
        paths = self.choice(
            [[self.choice(PATHS)], ["k", self.choice(PATHS)], [self.choice(PATHS), "k"], ["a.x", "a.y"]]
        )
        options = self.choice([{}, {}, {"sparse": True}, {"partialFilterExpression": self.choice(PARTIAL_FILTERS)}])
        return {"name": name, "key": {path: self.choice([1, -1]) for path in paths}, **options}

    def update(self):
        return self.one_of(
            self.document,
            lambda: {"$set": {self.choice(["a", "a.x", "a.0"]): self.value(1)}},
            lambda: {"$set": {"k": self.scalar()}},
            lambda: {"$unset": {self.choice(PATHS): 1}},
            lambda: {self.choice(["$push", "$addToSet", "$pull"]): {"a": self.value(1)}},
        )


class Twins:
    def __init__(self, connection, database, generator):
        self.connection = connection
        self.database = database
        self.generator = generator
        self.indexes = []
        self.next_id = 0

    def run(self, name, collection, arguments):
        return self.connection.command(self.database, {name: collection, **arguments})

    def paths(self):
        """Mostly those that an index can serve."""
        return [path for index in self.indexes for path in index["key"]] * 4 + PATHS

    def add_index(self):
        index = self.generator.index(f"index{len(self.indexes)}")
        if all(index["key"] != other["key"] for other in self.indexes):
            succeeded(self.run("createIndexes", "indexed", {"indexes": [index]}))
            self.indexes.append(index)

    def write(self, name, arguments):
        replies = [self.run(name, collection, arguments) for collection in ["scanned", "indexed"]]
        scanned, indexed = ((reply["ok"], code_of(reply), reply.get("n"), reply.get("nModified")) for reply in replies)
        assert indexed == scanned, self.story(arguments)

    def insert(self, count):
        documents = [{"_id": self.next_id + offset, **self.generator.document()} for offset in range(count)]
        self.next_id += count
        self.write("insert", {"documents": documents})

    def change(self):
        generator = self.generator
        self.insert(3)
        # An update that can fail goes to one document: which of many it would reach first depends on the plan.
        for _ in range(3):
            self.write(
                "update", {"updates": [{"q": {"_id": generator.randrange(self.next_id)}, "u": generator.update()}]}
            )
        change = (
            {"$set": {"k": generator.scalar()}} if generator.random() < 0.8 else {"$set": {"a": generator.value(2)}}
        )
        some = {"_id": {"$mod": [5, generator.randrange(5)]}}
        self.write("update", {"updates": [{"q": generator.filter(self.paths()) | some, "u": change, "multi": True}]})
        self.write("delete", {"deletes": [{"q": generator.filter(self.paths()) | some, "limit": 0}]})

    def find(self, collection, arguments):
        return succeeded(self.run("find", collection, arguments | {"batchSize": 10_000}))["cursor"]["firstBatch"]

    def compare(self):
        generator = self.generator
        index = generator.choice(self.indexes)
        query = {"filter": generator.filter(self.paths()) if generator.random() < 0.9 else {}}
        # A hint may lose documents only if its index leaves some out.
        hint = {"hint": index["name"]} if set(index) == {"name", "key"} and generator.random() < 0.5 else {}
        if generator.random() < 0.6:
            scanned, indexed = self.find("scanned", query), self.find("indexed", query | hint)
            assert sorted(ids(indexed)) == ids(scanned), self.story(query | hint, indexed, scanned)
            assert self.run("count", "indexed", {"query": query["filter"]})["n"] == len(scanned), self.story(query)
        else:
            direction = generator.choice([1, -1])
            fields = list(index["key"].items())[generator.choice([0, -1]) :]
            self.compare_sorted(query | hint, {path: order * direction for path, order in fields})

    def compare_sorted(self, query, sort):
        """Ties may come in any order, so the test is that a stable sort of the indexed answer moves nothing."""
        indexed = self.find("indexed", query | {"sort": sort})
        scanned = self.find("scanned", {"filter": query["filter"]})
        assert sorted(ids(indexed)) == ids(scanned), self.story(query | {"sort": sort}, indexed, scanned)
        if indexed:
            self.run("delete", "order", {"deletes": [{"q": {}, "limit": 0}]})
            self.run("insert", "order", {"documents": [item | {"_id": at} for at, item in enumerate(indexed)]})
            resorted = self.find("order", {"sort": sort | {"_id": 1}})
            assert ids(resorted) == list(range(len(indexed))), self.story(query | {"sort": sort, "answer": indexed})

    def story(self, arguments, indexed=(), scanned=()):
        differing = set(map(render, indexed)) ^ set(map(render, scanned))
        return f"{render(arguments)}\nindexes: {render(self.indexes)}\nin only one answer: {sorted(differing)}"


@pytest.mark.mayfly_only
@pytest.mark.parametrize("trial", range(TRIALS))
def test_indexed_answers_equal_scanned_ones(connection, db, seed, trial):
    twins = Twins(connection, db.name, Generator(f"{seed}/{trial}"))
    twins.add_index()
    twins.insert(40)
    for number in range(ROUNDS):
        if number % 7 == 3:
            twins.add_index()
        twins.change()
        for _ in range(QUERIES_PER_ROUND):
            twins.compare()
    assert render(twins.find("indexed", {})) == render(twins.find("scanned", {}))
