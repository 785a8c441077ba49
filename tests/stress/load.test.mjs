// What one gateway bears. Run by scripts/stress.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { pss } from "../../bench/measure.mjs";
import { stallCriu } from "../e2e/support/criu.mjs";
import { ownGateway } from "../e2e/support/gateway.mjs";
import { connect } from "../e2e/support/mcp.mjs";
import { inParallel, run } from "../e2e/support/wait.mjs";

test("500 sandboxes run and 2,000 sleep, and 64 clients use them at once", async (t) => {
  const gateway = await ownGateway(t).start();
  await inParallel(2500, 4, async (n) => {
    const box = await gateway.create({ name: `s${n}`, idle_timeout_seconds: 0 });
    await box.write("number", `${n}`);
    if (n < 2000) await box.rest("POST", "/sleep");
  });
  const counts = /"running"} (\d+)\n.*"sleeping"} (\d+)/.exec(
    await (await gateway.fetch("/metrics")).text(),
  );
  assert.deepEqual(counts.slice(1), ["500", "2000"]);
  await gateway.crash();
  await gateway.start();

  await inParallel(64, 64, async (client) => {
    const { call, close } = await connect(gateway, {
      era: client % 2 ? "modern" : "legacy",
      transport: "http",
    });
    // One that sleeps, and then those that run.
    for (const n of [
      client * 31,
      ...Array.from({ length: 50 }, (_, turn) => 2000 + ((client * 50 + turn) % 500)),
    ])
      assert.equal(
        (await call("sandbox_exec", { sandbox: `s${n}`, command: "cat number" })).stdout,
        `${n}`,
      );
    await close();
  });
  t.diagnostic(`the gateway holds ${pss(gateway.process.pid).toFixed(0)} MiB`);
});

test("a small pool takes writes once 4,000 disks from before a reboot are deleted", async (t) => {
  const gateway = await ownGateway(t, { settings: '[host]\nstorage_limit = "600MB"' }).start();
  await inParallel(20, 4, async () => {
    const box = await gateway.create();
    await box.stop({ memory: false });
    for (let count = 0; count < 200; ++count) await box.checkpoint("", { memory: false });
  });
  await gateway.reboot();
  await gateway.deleteAll();
  for (const what of ["filesystem", "subvolume"])
    assert.equal((await run("btrfs", [what, "sync", gateway.pool()])).code, 0);
  const box = await gateway.create();
  await box.sh("head -c 150M /dev/zero > f && sync f");
  assert.equal(await (await box.fork()).sh("stat -c %s f"), String(150 << 20));
});

test("a dump that is stuck fails at its deadline, and the sandbox runs on", async (t) => {
  const gateway = await ownGateway(t).start();
  const box = await (await (await gateway.create()).startCounter()).holdMemory(200);
  const saving = assert.rejects(box.stop(), /stalled/);
  await stallCriu(gateway, { writing: true });
  await saving;
  assert.equal(await box.count(), 1);
});

test("10,000 creates and deletes leave memory and descriptors flat", async (t) => {
  const gateway = await ownGateway(t).start();
  const cycles = (count) =>
    inParallel(count, 4, async () => {
      const box = await gateway.create();
      await box.sh("true");
      await box.delete();
    });
  const measure = () => {
    const pids = [gateway.process.pid, gateway.operator];
    return {
      mebibytes: pss(pids[0]) + pss(pids[1]),
      descriptors: pids.flatMap((pid) => fs.readdirSync(`/proc/${pid}/fd`)).length,
    };
  };
  // Memory grows until the database has outgrown SQLite's cache, at about 4,000.
  await cycles(5000);
  const early = measure();
  await cycles(10_000);
  const late = measure();
  t.diagnostic(`before: ${JSON.stringify(early)}; after: ${JSON.stringify(late)}`);
  // A few connections come and go.
  assert.ok(late.mebibytes < early.mebibytes + 2 && late.descriptors < early.descriptors + 8);
  await gateway.deleteAll();
});
