// The Node driver with its defaults. tests/integration/test_driver.py runs this against a server that it starts.
import assert from "node:assert/strict";
import { env } from "node:process";
import { test } from "node:test";

import { Decimal128, Long, MongoClient } from "mongodb";

function withCollection(name, body, options = {}) {
  test(name, async () => {
    const client = await MongoClient.connect(env.URI, options);
    try {
      await body(await client.db(env.DATABASE).createCollection(name), client);
    } finally {
      await client.close();
    }
  });
}

withCollection("create, read, update and delete", async (orders) => {
  await orders.createIndex({ tags: 1 });
  await orders.insertMany([
    { _id: 1, tags: ["a", "b"], total: Decimal128.fromString("2") },
    { _id: 2, tags: ["b"], total: Long.fromNumber(2) },
  ]);
  assert.equal(await orders.countDocuments({ tags: "b", total: 2 }), 2);
  const changed = await orders.findOneAndUpdate({ _id: 2 }, { $push: { tags: "c" } }, { returnDocument: "after" });
  assert.deepEqual(changed.tags, ["b", "c"]);
  await assert.rejects(orders.insertOne({ _id: 1 }), { code: 11000, keyValue: { _id: 1 } });
  assert.equal((await orders.deleteMany({ tags: "a" })).deletedCount, 1);
});

withCollection(
  "a compressed cursor of several batches",
  async (numbers) => {
    const documents = Array.from({ length: 500 }, (_, _id) => ({ _id }));
    await numbers.insertMany(documents);
    assert.deepEqual(await numbers.find().batchSize(64).toArray(), documents);
  },
  { compressors: ["zlib"] },
);

withCollection("a change stream", async (messages) => {
  const stream = messages.watch([{ $match: { "fullDocument.to": "me" } }], { maxAwaitTimeMS: 10 });
  assert.equal(await stream.tryNext(), null);
  await messages.insertMany([
    { _id: 1, to: "you" },
    { _id: 2, to: "me" },
  ]);
  assert.deepEqual((await stream.next()).documentKey, { _id: 2 });
  await stream.close();
});

withCollection("a transaction", async (accounts, client) => {
  await client.withSession((session) =>
    session.withTransaction(async () => {
      await accounts.insertMany([{ _id: 1 }, { _id: 2 }], { session });
      assert.equal(await accounts.countDocuments(), 0);
    }),
  );
  assert.equal(await accounts.countDocuments(), 2);
});
