"""Reads `explain` output."""

from collections.abc import Iterator
from dataclasses import dataclass

from pymongo.database import Database

from support.wire import Document


@dataclass(frozen=True)
class Plan:
    stages: list[str]
    indexes: set[str]
    returned: int
    keys_examined: int
    documents_examined: int


def explain(database: Database[Document], command: Document) -> Plan:
    reply = database.command("explain", command, verbosity="executionStats")
    stages = list(_walk(reply["queryPlanner"]["winningPlan"]))
    statistics = reply["executionStats"]
    return Plan(
        stages=[stage["stage"] for stage in stages],
        indexes={stage["indexName"] for stage in stages if "indexName" in stage},
        returned=statistics["nReturned"],
        keys_examined=statistics["totalKeysExamined"],
        documents_examined=statistics["totalDocsExamined"],
    )


def _walk(stage: Document) -> Iterator[Document]:
    yield stage
    for child in [stage["inputStage"]] if "inputStage" in stage else stage.get("inputStages", []):
        yield from _walk(child)
