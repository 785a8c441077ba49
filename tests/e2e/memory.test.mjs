// All sandboxes together stay below one memory limit.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ownGateway } from "./support/gateway.mjs";

// New sandboxes are taken up to 510 MiB.
const settings = '[host]\nmemory_limit = "600MiB"';
const statuses = async (gateway) => (await gateway.list()).map(({ status }) => status);
const holding = async (gateway, mebibytes, args) =>
  (await gateway.create(args)).holdMemory(mebibytes);

test("the longest idle sandbox sleeps to make room, and loses nothing", async (t) => {
  const gateway = await ownGateway(t, { settings }).start();
  const used = await holding(gateway, 140);
  const idle = await (await holding(gateway, 140)).startCounter();
  const parent = await holding(gateway, 140);
  await used.sh("true");
  await parent.fork();
  assert.deepEqual(await statuses(gateway), ["running", "sleeping", "running", "running"]);
  assert.equal(await idle.count(), 1);
  assert.deepEqual(await statuses(gateway), ["sleeping", "running", "running", "running"]);
});

test("so it does when another grows", async (t) => {
  const gateway = await ownGateway(t, { settings }).start();
  const idle = await (await holding(gateway, 200)).startCounter();
  const growing = await holding(gateway, 320);
  await idle.reaches("sleeping");
  await growing.holdMemory(200);
  await growing.delete();
  assert.equal(await idle.count(), 1);
});

test("when none can sleep, creates, forks and wakes are refused in words", async (t) => {
  const gateway = await ownGateway(t, { settings }).start();
  const stopped = await (await holding(gateway, 100)).startCounter();
  await stopped.stop();
  const held = await holding(gateway, 150);
  await held.rest("POST", "/hold", { seconds: 600 });
  const working = await holding(gateway, 150);
  await working.background("while :; do :; done");
  const sleepless = await holding(gateway, 150, { idle_timeout_seconds: 0 });

  const refusal = { code: "exhausted", message: /short of memory.* of the 629 MB.*Stop or delete/ };
  await assert.rejects(stopped.start(), refusal);
  await assert.rejects(held.fork(), refusal);
  await sleepless.holdMemory(50);
  await assert.rejects(gateway.create(), refusal);
  assert.deepEqual(await statuses(gateway), ["stopped", "running", "running", "running"]);

  // At the limit itself, a sandbox's process is killed, and its command says why.
  const { exit_code, note } = await working.exec(
    "echo 1000 >/proc/self/oom_score_adj; tail /dev/zero",
  );
  assert.equal(exit_code, 137);
  assert.match(note, /host ran out of memory for its sandboxes/);

  await working.delete();
  await stopped.start();
  assert.equal(await stopped.count(), 1);
});

test("forks that cannot all fit are refused at once, and nothing sleeps for them", async (t) => {
  const gateway = await ownGateway(t, { settings: '[host]\nmemory_limit = "400MiB"' }).start();
  await holding(gateway, 100);
  const parent = await (await holding(gateway, 100)).startCounter();
  await assert.rejects(parent.fork({ count: 100 }), /100 forks of 1\d\d MB do not fit/);
  assert.deepEqual(await statuses(gateway), ["running", "running"]);

  // Copies of their own would not fit.
  await parent.fork({ count: 8, name: "fork" });
  for (const number of [1, 4, 8]) assert.equal(await gateway.sandbox(`fork-${number}`).count(), 1);
});

test("a limit that is lowered kills nothing", async (t) => {
  const gateway = await ownGateway(t).start();
  const box = await (await holding(gateway, 300, { idle_timeout_seconds: 0 })).startCounter();
  const idle = await holding(gateway, 20);
  await gateway.stop();
  gateway.configure('[host]\nmemory_limit = "200MiB"');
  await gateway.start();
  await idle.reaches("sleeping");
  assert.deepEqual([await box.count(), await box.sh("pgrep -c python3")], [1, "2"]);
});
