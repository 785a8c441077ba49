// Copies of one saved memory share its pages, and save only what they change.
import assert from "node:assert/strict";
import { afterEach, test } from "node:test";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { heldMebibytes, holders, savedMebibytes } from "./support/memory.mjs";
import { killIfAlive, until } from "./support/wait.mjs";

const gateway = sharedGateway({ settings: '[profiles.tight]\nmemory = "300MiB"' });
afterEach(async () => {
  await gateway.deleteAll();
  await until(() => holders(gateway).length === 0, "the holders' end", 10);
  assert.equal(await savedMebibytes(gateway), 1);
});

async function value(box, code) {
  const { result, error } = await box.python(code);
  assert.equal(error ?? "", "");
  return result;
}

async function loaded(on = gateway, args = {}, mebibytes = 150) {
  const box = await on.create(args);
  await value(box, `import os, zlib; data = bytearray(os.urandom(1 << 20)) * ${mebibytes}`);
  return box;
}

const sum = (box) => value(box, "zlib.crc32(data)");
const change = (box) => value(box, "data[: 5 << 20] = os.urandom(5 << 20)").then(() => sum(box));
const forksOf = async (box, args) =>
  (await box.fork(args)).forks.map(({ name }) => box.gateway.sandbox(name));
const stats = async (box) => {
  const { memory_bytes, shared_memory_bytes } = await box.rest("GET", "/stats");
  return { all: memory_bytes / 2 ** 20, shared: shared_memory_bytes / 2 ** 20 };
};

// How many MiB more are held, and saved, after the action.
async function cost(action) {
  const [held, saved] = [heldMebibytes(gateway), await savedMebibytes(gateway)];
  await action();
  return { held: heldMebibytes(gateway) - held, saved: (await savedMebibytes(gateway)) - saved };
}

test("forks share their pages, keep their writes to themselves, and need no holder", async () => {
  const box = await loaded();
  const [original, maps] = [await sum(box), "grep -c . /proc/$(pgrep -x python3)/maps"];
  const areas = Number(await box.sh(maps));
  await box.checkpoint("loaded");
  let forks;
  const { held } = await cost(
    async () => (forks = await forksOf(box, { checkpoint: "loaded", count: 8 })),
  );
  assert.ok(held < 260, `eight forks took ${held} MiB`);
  assert.ok(Number(await forks[0].sh(maps)) <= areas);

  assert.equal(holders(gateway).length, 1);
  holders(gateway).forEach(killIfAlive);
  const before = await stats(forks[0]);
  assert.ok(before.shared > 150 && before.all - before.shared < 30, JSON.stringify(before));
  await value(forks[0], "data[::4096] = bytes(150 << 8)");
  assert.notEqual(await sum(forks[0]), original);
  assert.ok((await stats(forks[0])).shared < 50);
  for (const other of [box, ...forks.slice(1), await box.fork({ checkpoint: "loaded" })])
    assert.equal(await sum(other), original);
  assert.ok(Number(await forks[1].sh("free -m | awk '/Mem/ { print $3 }'")) > 150);
});

test("so do forks made in turn, forks of forks, restores and wakes", async () => {
  const box = await loaded();
  const family = new Map([[await box.fork(), await sum(box)]]);
  const { held, saved } = await cost(async () => {
    for (let generation = 0; generation < 3; generation++) {
      for (const parent of [box, [...family.keys()].at(-1)]) {
        const changed = await change(parent);
        if (parent !== box) family.set(parent, changed);
        family.set(await parent.fork(), changed);
      }
    }
    const [first] = family.keys();
    await first.checkpoint("own");
    await change(first);
    await first.restore("own");
    for (const fork of family.keys()) await fork.stop();
    holders(gateway).forEach(killIfAlive);
    for (const fork of family.keys()) await fork.start();
  });
  assert.ok(held < 400 && saved < 200, `six forks took ${held} MiB, and ${saved} on disk`);
  for (const [fork, expected] of family) assert.equal(await sum(fork), expected);
});

test("a checkpoint writes what has changed, and outlives all that it came from", async () => {
  const box = await loaded(gateway, {}, 400);
  await box.checkpoint("first");
  const fork = await box.fork({ checkpoint: "first" });
  const sums = [];
  for (const [one, withHolder] of [
    [box, true],
    [fork, true],
    [fork, false],
  ]) {
    if (!withHolder) holders(gateway).forEach(killIfAlive);
    sums.push(await change(one));
    const { held, saved } = await cost(() => one.checkpoint(`step-${sums.length}`));
    assert.ok(saved < 20 && held < 20, `${saved} MiB were written, and ${held} copied`);
  }
  await box.delete();
  await fork.rest("DELETE", "/checkpoints/step-2");
  await gateway.reboot();
  await fork.restore("step-3");
  assert.equal(await sum(fork), sums[2]);

  // A dump does not keep a file of which it needs only a little.
  await value(fork, "del data[20 << 20 :]");
  const rest = await sum(fork);
  await fork.rest("DELETE", "/checkpoints/step-3");
  await fork.stop();
  assert.ok((await savedMebibytes(gateway)) < 100);
  await fork.start();
  assert.equal(await sum(fork), rest);
});

test("deleting an ordinary sandbox's checkpoint frees its room", async () => {
  const box = await loaded();
  await box.checkpoint("only");
  await box.rest("DELETE", "/checkpoints/only");
  assert.equal(await savedMebibytes(gateway), 1);
  await box.checkpoint("again");
  const expected = await sum(box);
  await box.restore("again");
  assert.equal(await sum(box), expected);
});

test("workers that share pages with their parent still do in a fork", async () => {
  const box = await loaded(gateway, { profile: "tight" });
  await value(box, "import signal\nfor _ in range(3): os.fork() or signal.pause()");
  const expected = await sum(box);
  let fork;
  const { held } = await cost(async () => (fork = await box.fork()));
  assert.ok(held < 260, `the fork took ${held} MiB`);
  assert.deepEqual([await sum(fork), await fork.sh("pgrep -cx python3")], [expected, "4"]);
});

test("a fork may rewrite all that it shares, but not pass its limit", async () => {
  const [rewriting, growing] = await forksOf(await loaded(gateway, { profile: "tight" }), {
    count: 2,
  });
  await value(rewriting, "data[::4096] = bytes(150 << 8)");
  await gateway.crash();
  await gateway.start();
  const { note } = await growing.python("import time; more = b'x' * (150 << 20); time.sleep(60)");
  assert.match(note, /crashed.*out of memory|out of memory.*crashed/s);
  assert.equal(await value(rewriting, "len(data) >> 20"), "150");
});

test("shared pages count once toward the limit for all sandboxes", async (t) => {
  const small = await ownGateway(t, { settings: '[host]\nmemory_limit = "700MiB"' }).start();
  const box = await loaded(small, { idle_timeout_seconds: 0 });
  await box.checkpoint("loaded");
  const forks = await forksOf(box, { checkpoint: "loaded", count: 20 });
  assert.deepEqual(new Set(await Promise.all(forks.map(sum))), new Set([await sum(box)]));

  // A holder that nobody uses gives way.
  for (const fork of forks) await fork.delete();
  await (await small.create({ idle_timeout_seconds: 0 })).holdMemory(260);
  await until(() => holders(small).length === 0, "the holder's end", 15);
  await small.create();
});
