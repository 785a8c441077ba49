// Counts at their stated limit: the last one works, the next is refused, and room can be made.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { assertPeakBelow, inParallel } from "./support/wait.mjs";

const gateway = sharedGateway();

async function fill(limit, add, remove, refusal) {
  const made = [];
  await inParallel(limit, 4, async (n) => (made[n] = await add(n)));
  await assert.rejects(add(limit), { code: "exhausted", message: refusal });
  await remove(made[0]);
  await add(limit);
}

const ping = (id = 0) => ({ jsonrpc: "2.0", id, method: "ping" });

async function openSession() {
  const params = { protocolVersion: "2025-03-26" };
  const response = await gateway.postMcp({ ...ping(), method: "initialize", params });
  await response.arrayBuffer();
  return { "Mcp-Session-Id": response.headers.get("Mcp-Session-Id") };
}

test("a batch holds 100 messages", async () => {
  const session = await openSession();
  const batch = async (length) =>
    (await gateway.postMcp([...Array(length).keys()].map(ping), session)).json();
  assert.equal((await batch(100)).length, 100);
  assert.match((await batch(101)).error.message, /1 to 100 messages/);
});

test("past 10,000 sessions, the one that was used longest ago goes", async () => {
  const [used, unused] = [await openSession(), await openSession()];
  await inParallel(9998, 8, openSession);
  assert.equal((await gateway.postMcp(ping(), used)).status, 200);
  await openSession();
  assert.equal((await gateway.postMcp(ping(), unused)).status, 404);
  assert.equal((await gateway.postMcp(ping(), used)).status, 200);
});

test("a sandbox has 200 checkpoints", async () => {
  const box = await gateway.create();
  await fill(
    200,
    (n) => box.checkpoint(`c${n}`, { memory: false }),
    () => box.rest("DELETE", "/checkpoints/c0"),
    /has 200 checkpoints/,
  );
});

test("a sandbox has 64 shares", async () => {
  const box = await gateway.create();
  await fill(
    64,
    (n) => box.rest("POST", "/shares", { port: 3000 + n }),
    () => box.rest("POST", "/shares", { port: 3000, close: true }),
    /has 64 shares/,
  );
});

test("a sandbox has 512 jobs with processes", async () => {
  const box = await gateway.create();
  await fill(
    512,
    () => box.background("exec sleep 1000"),
    (job) => box.rest("POST", `/jobs/${job}/kill`),
    /512 jobs still have processes/,
  );
  await box.delete();
});

test("a sandbox has 256 terminals", async () => {
  const box = await gateway.create();
  const open = (count) =>
    box.exec(`python3 -c 'import os; [os.openpty() for _ in range(${count})]'`);
  assert.equal((await open(256)).exit_code, 0);
  assert.match((await open(257)).stderr, /No space left/);
});

test("a person has 200 keys", async () => {
  await gateway.rest("PUT", "/users/keeper", { scope: "read-only" });
  await fill(
    200,
    () => gateway.rest("POST", "/keys", { person: "keeper", scope: "read-only" }),
    ({ id }) => gateway.rest("DELETE", `/keys/${id}`),
    /has 200 keys/,
  );
});

test("a person has 500 secrets", async () => {
  const person = await gateway.person("holder", "full", "vaulted");
  await fill(
    500,
    (n) => person.rest("PUT", `/secrets/S${n}`, { value: `the-value-${n}`, modes: ["stdin"] }),
    () => person.rest("DELETE", "/secrets/S0"),
    /500 secrets/,
  );
});

test("a diff lists 5,000 changes, and says when there are more", async () => {
  const box = await gateway.create();
  for (const [count, truncated] of [
    [5000, false],
    [5001, true],
  ]) {
    await box.sh(`seq ${count} | xargs touch`);
    const diff = await box.diff();
    assert.deepEqual([diff.changes.length, diff.truncated ?? false], [5000, truncated]);
  }
});

test("a file of 16 MiB can be edited, and a larger one is left as it is", async () => {
  const box = await gateway.create();
  const edit = () => box.rest("PATCH", "/file", { path: "big", old: "old", new: "new" });
  await box.sh("echo old >big; truncate -s 16M big");
  assert.equal((await edit()).replacements, 1);
  await box.sh("echo old >big; truncate -s 100G big");
  await assert.rejects(edit(), /is over 16 MiB/);
  assert.equal(await box.sh("head -n 1 big"), "old");
});

test("a number past the maximum in its schema is refused, on every route", async () => {
  const { paths } = await gateway.rest("GET", "/openapi.json");
  let tried = 0;
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, { parameters, requestBody }] of Object.entries(methods)) {
      const body = requestBody?.content["application/json"]?.schema ?? {};
      const inQuery = parameters.filter((one) => one.in === "query" && one.schema);
      if (requestBody && !body.properties) continue;
      const fields =
        body.properties ?? Object.fromEntries(inQuery.map((one) => [one.name, one.schema]));
      const required =
        body.required ?? inQuery.filter((one) => one.required).map((one) => one.name);
      const sample = (field) =>
        field.enum?.[0] ??
        { integer: field.minimum ?? 1, array: ["x"], object: {} }[field.type] ??
        "x";
      const base = Object.fromEntries(required.map((name) => [name, sample(fields[name])]));
      const route = path.slice("/v1".length).replaceAll(/{\w+}/g, "x");
      for (const [name, { maximum }] of Object.entries(fields)) {
        if (!Number.isSafeInteger(maximum)) continue;
        const args = { ...base, [name]: maximum + 1 };
        await assert.rejects(
          gateway.rest(method.toUpperCase(), route, args),
          /out of range/,
          `${path} ${name}`,
        );
        tried++;
      }
    }
  }
  assert.ok(tried > 30, `only ${tried} were tried`);
});

test("all of that fitted in 64 MiB", () => {
  assertPeakBelow(64, gateway.process.pid);
});
