// The Node driver against three members with login and TLS, which tests/integration/test_secure_set.py starts.
import assert from "node:assert/strict";
import { env, kill } from "node:process";
import { test } from "node:test";

import { MongoClient } from "mongodb";

const password = { auth: { username: "app", password: env.PASSWORD } };
const logins = [
  { authMechanism: "SCRAM-SHA-256", ...password },
  { authMechanism: "SCRAM-SHA-1", ...password },
  { authMechanism: "MONGODB-X509" },
];

test("each mechanism logs in, and carries on after the primary is killed", async () => {
  const clients = logins.map((login) => new MongoClient(env.URI, login));
  try {
    const queues = clients.map((client, at) => client.db("app").collection(`queue${at}`));
    for (const id of [1, 2]) {
      await Promise.all(queues.map((queue) => queue.insertOne({ _id: id })));
      if (id === 1) kill(Number(env.PRIMARY_PID), "SIGKILL");
    }
    for (const queue of queues) assert.deepEqual(await queue.find().toArray(), [{ _id: 1 }, { _id: 2 }]);
    for (const client of clients) await assert.rejects(client.db("other").collection("c").findOne(), { code: 13 });
  } finally {
    await Promise.all(clients.map((client) => client.close()));
  }
});
