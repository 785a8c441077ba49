import assert from "node:assert/strict";
import { test } from "node:test";
import { GenericContainer, Wait } from "testcontainers";
import { openOrders } from "../orders.mjs";

test("an order is counted", async () => {
  const database = await new GenericContainer(`${process.env.REGISTRY}/postgres:17`)
    .withExposedPorts(5432)
    .withWaitStrategy(Wait.forLogMessage(/ready to accept connections/))
    .start();
  const orders = await openOrders(
    `postgres://postgres@${database.getHost()}:${database.getMappedPort(5432)}`,
  );
  await orders.place();
  assert.equal(await orders.count(), "1");
  await orders.close();
  await database.stop();
});
