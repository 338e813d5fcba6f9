"""Every file in tests/cases, without its declared indexes and with them."""

from pathlib import Path

import pytest

from support.case_file import CaseFile, DeclaredIndex
from support.case_runner import describe_mismatches, run_cases

CASES = Path(__file__).parents[1] / "cases"
NAMES = sorted(str(path.relative_to(CASES)) for path in CASES.rglob("*.txt"))


@pytest.mark.parametrize("name", NAMES)
def test_replies_equal_mongods(name, connection, pytestconfig):
    file = CaseFile(CASES / name)
    assert file.cases

    scanned = run_cases(connection, file, with_indexes=False)
    if pytestconfig.option.record:
        for case, reply in zip(file.cases, scanned, strict=True):
            case.expected = reply
        file.save()
    fail_on(describe_mismatches(file, scanned), "without indexes")

    if any(isinstance(entry, DeclaredIndex) for entry in file.entries):
        fail_on(describe_mismatches(file, run_cases(connection, file, with_indexes=True)), "with indexes")


def fail_on(mismatches, run):
    if mismatches:
        pytest.fail("\n\n".join([f"{len(mismatches)} replies differ {run}", *mismatches]), pytrace=False)
