"""An index changes speed, never the answer: random queries on an indexed collection and on its twin without indexes."""

import random

import pytest
from bson import Decimal128, Int64, Regex

from support.case_json import render
from support.errors import code_of, succeeded
from support.observing import ids

SCALARS = [None, 0, 1, 1.0, Int64(2), 2.5, Decimal128("3"), -1, float("nan"), "", "a", "A", "ab", "b", "10", "9", True]
SCALARS += ["á", "a-b"]
PATHS = ["a", "a", "a.x", "a.x", "a.y", "a.x.y", "a.0", "a.0.x", "k"]
PARTIAL_FILTERS = [{"k": {"$gt": 0}}, {"a": {"$exists": True}}, {"a.x": {"$lte": 2}}, {"k": {"$in": [1, "a"]}}]
COLLATIONS = [{"locale": "en", "strength": 1}, {"locale": "en", "numericOrdering": True}, {"locale": "simple"}]
COLLATIONS += [{"locale": "fr_CA", "caseFirst": "upper"}, {"locale": "en", "strength": 2, "alternate": "shifted"}]
SIMPLE = {"collation": {"locale": "simple"}}
KINDS = ["ordered", "collated", "unique", "hashed", "wildcard", "2d", "2dsphere", "text"]
CLUSTERED = {"clusteredIndex": {"key": {"_id": 1}, "unique": True}}
# Each kind meets each of these. Indexes and queries that name no collation take the collection's.
COLLECTION_OPTIONS = [{}, CLUSTERED, {"collation": COLLATIONS[0]}]
WORDS = ["ant", "bee", "cat", "dog", "elk", "fox"]
ROUNDS = 12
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
        places = {"flat": self.pairs(), "round": self.shape()}
        return self.some_of({"a": self.value(2), "k": self.scalar(), **places, "words": self.sample(WORDS, 2)})

    def pair(self):
        return [self.randint(-8, 8) * self.choice([0.25, 22.5]), self.randint(-8, 8) * self.choice([0.25, 11])]

    def pairs(self):
        return self.one_of(self.pair, lambda: self.several(self.pair))

    def triangle(self):
        (x, y), size = self.pair(), self.choice([0.001, 1, 40])
        x, y = x / 2, y / 2
        return {"type": "Polygon", "coordinates": [[[x, y], [x + size, y], [x, y + size], [x, y]]]}

    def shape(self):
        return self.one_of(
            self.triangle,
            lambda: {"type": "Point", "coordinates": self.pair()},
            lambda: {"type": "LineString", "coordinates": [self.pair(), [0.1, 0.1]]},
            lambda: {"type": "MultiPoint", "coordinates": self.several(self.pair, 1)},
        )

    def region(self):
        return self.one_of(
            lambda: {"$geoWithin": {"$box": [self.pair(), self.pair()]}},
            lambda: {"$geoWithin": {"$center": [self.pair(), self.choice([0, 1, 50])]}},
            lambda: {"$geoWithin": {"$polygon": self.several(self.pair, 3, 5)}},
            lambda: {"$geoWithin": {"$centerSphere": [self.pair(), self.choice([0, 0.02, 1, 3])]}},
            lambda: {"$geoWithin": {"$geometry": self.triangle()}},
            lambda: {"$geoIntersects": {"$geometry": self.shape()}},
        )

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
            chosen = self.choices(paths, k=self.randint(1, 2))
            return {path: self.region() if path in ["flat", "round"] else self.condition() for path in chosen}

        def expression():
            operands = [f"${self.choice(paths)}", {"$literal": self.operand()}][:: self.choice([1, -1])]
            return {"$expr": {self.choice(["$eq", "$lt", "$gte"]): operands}}

        return self.one_of(
            conjunction,
            conjunction,
            conjunction,
            expression,
            lambda: {self.choice(["$or", "$and"]): self.several(conjunction, 2)},
            lambda: conjunction() | {"$or": self.several(conjunction, 2)},
            lambda: conjunction() | self.choice(PARTIAL_FILTERS),
        )

    def index(self, name, kind):
        direction = self.choice([1, -1])
        if kind == "collated":
            return self.index(name, "ordered") | {"collation": self.choice(COLLATIONS)}
        if kind == "unique":
            return {"name": name, "key": {self.choice(PATHS): direction, "_id": 1}, "unique": True}
        if kind == "text":
            return {"name": name, "key": {"words": kind} | self.some_of({"k": direction})} | SIMPLE
        if kind == "hashed":
            key = self.choice([{"k": kind}, {"k": kind, "_id": direction}, {"_id": direction, "k": kind}])
            return {"name": name, "key": key} | self.some_of({"collation": self.choice(COLLATIONS)})
        if kind == "wildcard":
            return {"name": name} | self.choice(
                [
                    {"key": {"$**": direction}},
                    {"key": {"$**": direction}, "wildcardProjection": {"a.x": self.randint(0, 1)}},
                    {"key": {"a.$**": direction}, "collation": self.choice(COLLATIONS)},
                    {"key": {"k": 1, "a.$**": direction}},
                    {"key": {"a.x.$**": 1, "k": direction}},
                ]
            )
        if kind == "2d":
            return {"name": name, "key": {"flat": kind} | self.some_of({self.choice(PATHS): direction})} | SIMPLE
        if kind == "2dsphere":
            fields = [("round", kind), *self.some_of({self.choice(PATHS): direction}).items()]
            key = dict(fields[:: self.choice([1, -1])])
            return {"name": name, "key": key} | self.some_of({"collation": self.choice(COLLATIONS)})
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
    def __init__(self, connection, database, generator, options):
        self.connection = connection
        self.database = database
        self.generator = generator
        self.indexes = []
        self.next_id = 0
        self.has_text_index = False
        succeeded(self.run("create", "indexed", options))
        for plain in ["scanned", "order"]:
            succeeded(self.run("create", plain, {} if options is CLUSTERED else options))

    def run(self, name, collection, arguments):
        return self.connection.command(self.database, {name: collection, **arguments})

    def paths(self):
        """Mostly those that an index can serve."""
        return [path for index in self.indexes for path in index["key"] if "$" not in path] * 4 + PATHS

    def add_index(self, kind):
        index = self.generator.index(f"index{len(self.indexes)}", kind)
        if all(index["key"] != other["key"] for other in self.indexes) and not (kind == "text" and self.has_text_index):
            self.has_text_index |= kind == "text"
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
        if generator.random() < (0.7 if "collation" in index else 0.2):
            query["collation"] = generator.choice([index.get("collation", COLLATIONS[0])] * 3 + COLLATIONS)
        if "words" in index["key"]:
            self.compare_search(query)
            return
        # A hint may lose documents only if its index leaves some out.
        fields = [(path, order) for path, order in index["key"].items() if "$" not in path and order in [1, -1]]
        is_whole = len(fields) == len(index["key"]) and set(index) <= {"name", "key", "collation", "unique"}
        hint = {"hint": index["name"]} if is_whole and generator.random() < 0.5 else {}
        if generator.random() < 0.6:
            scanned, indexed = self.find("scanned", query), self.find("indexed", query | hint)
            assert sorted(ids(indexed)) == ids(scanned), self.story(query | hint, indexed, scanned)
            count = self.run("count", "indexed", {"query": query["filter"], "collation": query.get("collation", {})})
            assert count["n"] == len(scanned), self.story(query)
            self.compare_covered(query | hint, [path for path, _ in fields] or ["k"])
        else:
            direction = generator.choice([1, -1])
            fields = fields[generator.choice([0, -1]) :] or [(generator.choice(PATHS), 1)]
            self.compare_sorted(query | hint, {path: order * direction for path, order in fields})

    def compare_search(self, query):
        """A scan cannot run $text, so it asks for the same words as elements."""
        *wanted, unwanted = self.generator.sample(WORDS, 3)
        search = {"$text": {"$search": f"{' '.join(wanted)} -{unwanted}"}}
        elements = {"words": {"$in": wanted, "$ne": unwanted}}
        indexed = self.find("indexed", query | {"filter": {"$and": [search, query["filter"]]}})
        scanned = self.find("scanned", query | {"filter": {"$and": [elements, query["filter"]]}})
        assert sorted(ids(indexed)) == ids(scanned), self.story(query | search, indexed, scanned)

    def compare_covered(self, query, paths):
        """Keys give a missing field as null, and the fields in the index's order."""
        if paths[0] not in ["a", "k"]:
            return
        query = query | {"projection": {"_id": 0, paths[0]: 1}}
        unhinted = {name: value for name, value in query.items() if name != "hint"}
        answers = self.find("indexed", query), self.find("scanned", unhinted)
        indexed, scanned = (sorted(render(row.get(paths[0])) for row in rows) for rows in answers)
        assert indexed == scanned, self.story(query)

    def compare_sorted(self, query, sort):
        """Ties may come in any order, so the test is that a stable sort of the indexed answer moves nothing."""
        indexed = self.find("indexed", query | {"sort": sort})
        collation = {"collation": query.get("collation", {})}
        scanned = self.find("scanned", {"filter": query["filter"]} | collation)
        assert sorted(ids(indexed)) == ids(scanned), self.story(query | {"sort": sort}, indexed, scanned)
        if indexed:
            self.run("delete", "order", {"deletes": [{"q": {}, "limit": 0}]})
            self.run("insert", "order", {"documents": [item | {"_id": at} for at, item in enumerate(indexed)]})
            resorted = self.find("order", {"sort": sort | {"_id": 1}} | collation)
            assert ids(resorted) == list(range(len(indexed))), self.story(query | {"sort": sort, "answer": indexed})

    def story(self, arguments, indexed=(), scanned=()):
        differing = set(map(render, indexed)) ^ set(map(render, scanned))
        return f"{render(arguments)}\nindexes: {render(self.indexes)}\nin only one answer: {sorted(differing)}"


@pytest.mark.mayfly_only
@pytest.mark.parametrize("options", COLLECTION_OPTIONS, ids=["plain", "clustered", "collated"])
@pytest.mark.parametrize("kind", KINDS)
def test_indexed_answers_equal_scanned_ones(connection, db, seed, kind, options):
    twins = Twins(connection, db.name, Generator(f"{seed}/{kind}/{options}"), options)
    twins.add_index(kind)
    twins.insert(40)
    for number in range(ROUNDS):
        if number % 4 == 3:
            twins.add_index(twins.generator.choice(KINDS))
        twins.change()
        for _ in range(QUERIES_PER_ROUND):
            twins.compare()
    assert render(twins.find("indexed", {})) == render(twins.find("scanned", {}))
    assert twins.run("validate", "indexed", {})["errors"] == []


@pytest.mark.parametrize("kind", ["2d", "2dsphere"])
def test_a_search_by_nearness_finds_what_a_scan_of_its_disc_finds_in_order(db, seed, kind):
    generator = Generator(f"{seed}/{kind}")

    def somewhere():
        spread = generator.choice([0.001, 1, 80])
        return [generator.uniform(-spread, spread), generator.uniform(-spread, spread)]

    db.c.create_index([("place", kind)])
    db.c.insert_many([{"_id": number, "place": somewhere()} for number in range(400)])
    for _ in range(20):
        center, radius = somewhere(), generator.choice([0.0001, 0.01, 1, 3])
        near = {"near": center, "maxDistance": radius, "spherical": kind == "2dsphere", "distanceField": "distance"}
        found = list(db.c.aggregate([{"$geoNear": near}], batchSize=50))
        disc = {"$center" if kind == "2d" else "$centerSphere": [center, radius]}
        assert sorted(ids(found)) == ids(db.c.find({"place": {"$geoWithin": disc}}).hint([("$natural", 1)]))
        assert found == sorted(found, key=lambda row: row["distance"])


def test_a_text_search_finds_the_documents_that_have_its_words(db, seed):
    generator = Generator(seed)
    db.c.create_index([("k", 1), ("$**", "text")])
    stored = {}
    for _ in range(100):
        number, had = generator.randrange(20), generator.several(lambda: generator.choice(WORDS), 0, 4)
        stored[number] = set(had)
        db.c.replace_one({"_id": number}, {"k": 1, "a": " ".join(had[:2]), "b": [{"c": had[2:]}]}, upsert=True)
        wanted, also, unwanted = generator.sample(WORDS, 3)
        found = db.c.find({"k": 1, "$text": {"$search": f"{wanted}s {also.upper()} -{unwanted}"}})
        expected = [number for number, has in stored.items() if has & {wanted, also} and unwanted not in has]
        assert sorted(ids(found)) == sorted(expected)
