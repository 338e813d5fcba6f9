"""The commands for users and roles."""

import uuid

import pytest

from support.errors import code_of, succeeded
from support.login import PASSWORD, try_login


@pytest.fixture
def name():
    return f"test_{uuid.uuid4().hex}"


@pytest.fixture
def run(root, name):
    """On a database that has the role `r`, which has `read`, and the user `u`, who has `r`."""
    privileges = [on(name, "c", "insert", "find"), on(name, "c", "remove")]
    succeeded(root.command(name, {"createRole": "r", "privileges": privileges, "roles": ["read"]}))
    succeeded(root.command(name, {"createUser": "u", "pwd": PASSWORD, "roles": ["r"], "customData": {"a": 1}}))
    return lambda command: root.command(name, command)


def on(database, collection, *actions):
    return {"resource": {"db": database, "collection": collection}, "actions": list(actions)}


def names(roles):
    return sorted(role["role"] for role in roles)


NEW_USER = {"createUser": "v", "pwd": "p", "roles": []}
NEW_ROLE = {"createRole": "s", "privileges": [], "roles": []}
REFUSED = [
    ({**NEW_USER, "createUser": "u"}, 51003),
    ({**NEW_USER, "createUser": ""}, 2),
    ({**NEW_USER, "createUser": "a\0b"}, 73),
    ({**NEW_USER, "createUser": 1}, 14),
    ({"createUser": "v", "roles": []}, 2),
    ({"createUser": "v", "pwd": "p"}, 40414),
    ({**NEW_USER, "pwd": ""}, 50687),
    ({**NEW_USER, "pwd": "\a"}, 50692),
    ({**NEW_USER, "password": "p"}, 40415),
    ({**NEW_USER, "roles": ["root"]}, 31),
    ({**NEW_USER, "roles": [1]}, 2),
    ({**NEW_USER, "roles": [{"role": "read"}]}, 2),
    ({**NEW_USER, "mechanisms": []}, 2),
    ({**NEW_USER, "mechanisms": ["PLAIN"]}, 2),
    ({**NEW_USER, "digestPassword": False}, 2),
    ({**NEW_USER, "authenticationRestrictions": [{"clientSource": ["here"]}]}, 2),
    ({**NEW_USER, "authenticationRestrictions": [{"clientSource": ["10.0.0.0/33"]}]}, 2),
    ({**NEW_USER, "authenticationRestrictions": [{"clientSource": "10.0.0.1"}]}, 14),
    ({**NEW_USER, "authenticationRestrictions": [{"source": []}]}, 40415),
    ({"updateUser": "u"}, 2),
    ({"updateUser": "v", "pwd": "p"}, 11),
    ({"dropUser": "v"}, 11),
    ({"grantRolesToUser": "u", "roles": []}, 2),
    ({"grantRolesToUser": "v", "roles": ["read"]}, 11),
    ({"grantRolesToUser": "u", "roles": ["s"]}, 31),
    ({"revokeRolesFromUser": "u", "roles": ["s"]}, 31),
    ({"usersInfo": 2}, 2),
    ({"usersInfo": {"user": "u"}}, 2),
    ({"usersInfo": 1, "showPrivileges": True}, 20),
    ({**NEW_ROLE, "createRole": "r"}, 51002),
    ({**NEW_ROLE, "createRole": "read"}, 2),
    ({**NEW_ROLE, "createRole": ""}, 2),
    ({**NEW_ROLE, "roles": ["s"]}, 49),
    ({**NEW_ROLE, "roles": [{"role": "read", "db": "other"}]}, 49),
    ({**NEW_ROLE, "privileges": [on("other", "", "find")]}, 49),
    ({**NEW_ROLE, "privileges": [on("other", "", "fly")]}, 2),
    ({**NEW_ROLE, "privileges": [on("other", "")]}, 2),
    ({**NEW_ROLE, "privileges": [{"resource": {"cluster": True}, "actions": ["top"]}]}, 49),
    ({**NEW_ROLE, "privileges": [{"resource": {"cluster": False}, "actions": ["top"]}]}, 2),
    ({**NEW_ROLE, "privileges": [{"resource": {"db": "other"}, "actions": ["find"]}]}, 2),
    ({"updateRole": "r"}, 2),
    ({"updateRole": "read", "roles": []}, 31),
    ({"dropRole": "read"}, 2),
    ({"dropRole": "s"}, 31),
    ({"grantRolesToRole": "read", "roles": ["r"]}, 2),
    ({"grantPrivilegesToRole": "r", "privileges": []}, 2),
]


def test_what_is_refused_changes_nothing(run):
    def everything():
        return run({"usersInfo": 1, "showCredentials": True})["users"], run({"rolesInfo": 1, "showPrivileges": True})[
            "roles"
        ]

    before = everything()
    assert [(command, code_of(run(command))) for command, _ in REFUSED] == REFUSED
    assert everything() == before


@pytest.mark.parametrize("database", ["local", "$external"])
def test_two_databases_hold_no_passwords_and_no_roles(root, database):
    assert [code_of(root.command(database, command)) for command in (NEW_USER, NEW_ROLE)] == [2, 2]


def test_a_user_is_shown_and_stored_as_on_mongod(root, run, name):
    (user,) = run({"usersInfo": "u"})["users"]
    assert list(user) == ["_id", "userId", "user", "db", "customData", "roles", "mechanisms"]
    assert (user["_id"], user["roles"]) == (f"{name}.u", [{"role": "r", "db": name}])
    (stored,) = root.command("admin", {"find": "system.users", "filter": {"db": name}})["cursor"]["firstBatch"]
    assert list(stored) == ["_id", "userId", "user", "db", "credentials", "customData", "roles"]
    shapes = {key: (each["iterationCount"], len(each["salt"])) for key, each in stored["credentials"].items()}
    assert shapes == {"SCRAM-SHA-1": (10_000, 24), "SCRAM-SHA-256": (15_000, 40)}

    (user,) = run({"usersInfo": "u", "showPrivileges": True, "showCredentials": True, "showCustomData": False})["users"]
    assert (user["credentials"], "customData" in user) == (stored["credentials"], False)
    assert names(user["inheritedRoles"]) == ["r", "read"]
    assert on(name, "c", "find", "insert", "remove") in user["inheritedPrivileges"]
    assert len(run({"usersInfo": {"forAllDBs": True}, "filter": {"db": name, "customData.a": 1}})["users"]) == 1
    assert run({"usersInfo": 1, "filter": {"credentials": {"$exists": True}}})["users"] == []


def test_updating_a_user_keeps_what_is_not_named(secured, run, name):
    (before,) = run({"usersInfo": "u"})["users"]
    succeeded(run({"updateUser": "u", "pwd": "new"}))
    assert run({"usersInfo": "u"})["users"] == [before]
    succeeded(run({"updateUser": "u", "mechanisms": ["SCRAM-SHA-256"], "roles": []}))
    assert run({"usersInfo": "u"})["users"] == [{**before, "mechanisms": ["SCRAM-SHA-256"], "roles": []}]
    assert code_of(run({"updateUser": "u", "mechanisms": ["SCRAM-SHA-1"]})) == 2
    with secured.connect() as connection:
        assert [code_of(try_login(connection, "u", password, name)) for password in (PASSWORD, "new")] == [18, 0]


def test_a_role_gains_and_loses_privileges_and_roles(run, name):
    succeeded(run({"grantPrivilegesToRole": "r", "privileges": [on(name, "d", "update")]}))
    succeeded(
        run({"revokePrivilegesFromRole": "r", "privileges": [on(name, "c", "insert", "remove", "find", "update")]})
    )
    succeeded(run({"grantRolesToRole": "r", "roles": ["dbAdmin"]}))
    succeeded(run({"revokeRolesFromRole": "r", "roles": ["read", "none"]}))
    (role,) = run({"rolesInfo": "r", "showPrivileges": True})["roles"]
    assert (role["privileges"], names(role["roles"]), role["isBuiltin"]) == (
        [on(name, "d", "update")],
        ["dbAdmin"],
        False,
    )
    succeeded(run({**NEW_ROLE, "roles": ["r"]}))
    assert names(run({"rolesInfo": "s"})["roles"][0]["inheritedRoles"]) == ["dbAdmin", "r"]
    assert code_of(run({"grantRolesToRole": "r", "roles": ["s"]})) == 49
    assert code_of(run({"updateRole": "r", "roles": ["s"]})) == 49


def test_a_dropped_role_is_taken_from_whoever_had_it(run):
    succeeded(run({**NEW_ROLE, "roles": ["r", "read"]}))
    succeeded(run({"dropRole": "r"}))
    assert run({"usersInfo": "u"})["users"][0]["roles"] == []
    assert names(run({"rolesInfo": "s"})["roles"][0]["roles"]) == ["read"]
    assert (run({"dropAllRolesFromDatabase": 1})["n"], run({"dropAllUsersFromDatabase": 1})["n"]) == (1, 1)


def test_a_user_sees_itself_and_changes_its_own_password_if_allowed(user_with):
    plain, trusted = user_with(), user_with(privileges=[on("admin", "", "changeOwnPassword")])
    assert [code_of(plain.command("admin", {"usersInfo": each.user})) for each in (plain, trusted)] == [0, 13]
    assert code_of(plain.command("admin", {"updateUser": plain.user, "pwd": "new"})) == 13
    assert code_of(trusted.command("admin", {"updateUser": plain.user, "pwd": "new"})) == 13
    assert code_of(trusted.command("admin", {"updateUser": trusted.user, "roles": ["root"]})) == 13
    succeeded(trusted.command("admin", {"updateUser": trusted.user, "pwd": "new"}))


@pytest.mark.mayfly_only
@pytest.mark.parametrize("damage", [{"roles": 1}, {"roles": [1]}, {"authenticationRestrictions": {"a": 1}}])
def test_a_damaged_record_grants_nothing(secured, root, user_with, damage):
    connection = user_with("read@app")
    update = {"q": {"user": connection.user}, "u": {"$set": damage}}
    succeeded(root.command("admin", {"update": "system.users", "updates": [update]}))
    assert code_of(connection.command("app", {"find": "c"})) == 13
    assert code_of(try_login(connection, connection.user)) == 18
    succeeded(root.command("admin", {"dropUser": connection.user}))
