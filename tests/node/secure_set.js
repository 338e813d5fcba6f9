// The Node driver logs in by each mechanism, and carries on after the primary is killed.
// tests/integration/test_secure_set.py runs this against three members with login and TLS.
import assert from "node:assert/strict";
import { env, exit, kill } from "node:process";

import { MongoClient } from "mongodb";

const auth = { username: "app", password: env.PASSWORD };
const logins = [
  { authMechanism: "SCRAM-SHA-256", auth },
  { authMechanism: "SCRAM-SHA-1", auth },
  { authMechanism: "MONGODB-X509" },
];
const clients = logins.map((login) => new MongoClient(env.URI, login));
const queues = clients.map((client, at) => client.db("app").collection(`queue${at}`));

await Promise.all(queues.map((queue) => queue.insertOne({ _id: 1 })));
kill(Number(env.PRIMARY_PID), "SIGKILL");
await Promise.all(queues.map((queue) => queue.insertOne({ _id: 2 })));

for (const queue of queues) assert.deepEqual(await queue.find().toArray(), [{ _id: 1 }, { _id: 2 }]);
for (const client of clients) await assert.rejects(client.db("other").collection("c").findOne(), { code: 13 });
// The driver keeps a timer for the dead member, for 30 s even after it is closed.
exit(0);
