"""Every command under every common role, against the table in access.txt."""

import contextlib
import hashlib
import re
from pathlib import Path

import pytest
from bson import json_util

from support.errors import code_of, succeeded
from support.login import create_user, logged_in

TABLE = Path(__file__).parent / "access.txt"
ROW = re.compile(r"([.+ ]+)  (\S+) (\{.*\})")
OWN_COMMANDS = "# Mayfly's own."
KINDS = ["read", "readWrite", "dbAdmin", "userAdmin"]
# In the table's groups. None is for no login, and "" for no role.
CALLERS = [
    [None],
    [""],
    [f"{kind}@app" for kind in [*KINDS, "dbOwner"]],
    [f"{kind}AnyDatabase" for kind in KINDS],
    ["clusterMonitor", "clusterManager", "hostManager", "clusterAdmin"],
    ["backup", "restore"],
    ["root"],
]
# Of mongod 8.0's privileges for each built-in role, as `fingerprint` sums them up.
FINGERPRINTS = {
    "__queryableBackup": "20 981a7b69",
    "__system": "1 55badb06",
    "backup": "26 ba6c0e58",
    "clusterAdmin": "210 cced2e86",
    "clusterManager": "122 9a1611fc",
    "clusterMonitor": "90 76d24df5",
    "dbAdmin": "40 07b22b3a",
    "dbAdminAnyDatabase": "68 715f597e",
    "dbOwner": "84 b83f9293",
    "directShardOperations": "1 b1ed5730",
    "enableSharding": "6 f63a3e7d",
    "hostManager": "24 1b6c43ec",
    "read": "20 d2be5625",
    "readAnyDatabase": "31 79909b9c",
    "readWrite": "48 b1fa4b2d",
    "readWriteAnyDatabase": "73 dfa46742",
    "restore": "125 07cdb1d2",
    "root": "501 78c3397d",
    "searchCoordinator": "142 e26fb3fd",
    "userAdmin": "11 36ade3ca",
    "userAdminAnyDatabase": "96 0941853a",
}


@pytest.fixture(scope="module")
def callers(secured):
    with contextlib.ExitStack() as stack:
        root = stack.enter_context(logged_in(secured, "root"))

        def connect(role):
            if role is None:
                return stack.enter_context(secured.connect())
            create_user(root, f"with {role}", [role] if role else [])
            return stack.enter_context(logged_in(secured, f"with {role}"))

        yield [[connect(role) for role in group] for group in CALLERS]


def answered(callers, line):
    _, database, text = ROW.fullmatch(line).groups()
    command = json_util.loads(text)
    marks = [
        "".join("." if code_of(each.command(database, command)) == 13 else "+" for each in group) for group in callers
    ]
    return f"{' '.join(marks)}  {database} {text}"


def test_each_role_is_refused_what_mongod_refuses_it(callers, pytestconfig):
    lines = TABLE.read_text().splitlines()
    end = lines.index(OWN_COMMANDS) if pytestconfig.option.mongod else len(lines)
    actual = [answered(callers, line) if ROW.fullmatch(line) else line for line in lines[:end]] + lines[end:]
    if pytestconfig.option.record:
        TABLE.write_text("\n".join(actual) + "\n")
    else:
        assert [line for line in actual if line not in lines] == []


@pytest.mark.mayfly_only
def test_the_table_has_every_command(root):
    listed = succeeded(root.command("admin", {"listCommands": 1}))["commands"]
    walked = {next(iter(json_util.loads(row[3]))) for row in ROW.finditer(TABLE.read_text())}
    assert set(listed) - walked == set()


def fingerprint(role):
    grants = sorted(
        f"{sorted(privilege['resource'].items())} {action}"
        for privilege in role["privileges"]
        for action in privilege["actions"]
        if action != "pauseConsumer"
    )
    return f"{len(grants)} {hashlib.sha256(str(grants).encode()).hexdigest()[:8]}"


def test_built_in_roles_have_mongods_privileges(root):
    reply = succeeded(root.command("admin", {"rolesInfo": 1, "showBuiltinRoles": True, "showPrivileges": True}))
    assert {role["role"]: fingerprint(role) for role in reply["roles"] if role["isBuiltin"]} == FINGERPRINTS
