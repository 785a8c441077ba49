// A short run by default. scripts/stress sets KILLS and SEED.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { crashUnderLoad } from "../stress/workload.mjs";
import { Gateway, ownGateway } from "./support/gateway.mjs";
import { run } from "./support/wait.mjs";

const [kills, seed] = [Number(process.env.KILLS ?? 8), Number(process.env.SEED ?? 1)];
const report = (t, count) =>
  t.diagnostic(`${kills} kills, seed ${seed}: ${count} calls acknowledged`);

test("kills lose no acknowledged write, and leak nothing", async (t) => {
  const gateway = await ownGateway(t).start();
  report(t, await crashUnderLoad(gateway, { seed, kills }));
});

test("nor do they with a full pool", async (t) => {
  const gateway = await ownGateway(t, {
    settings: '[host]\nstorage_limit = "300MB"\ndisk_reserve = "0B"',
  }).start();
  const squeeze = async () => {
    const { stderr } = await run("fallocate", ["--length=1G", gateway.pool("filler")]);
    assert.match(stderr, /No space left/);
    await run("dd", [
      "if=/dev/zero",
      `of=${gateway.pool("filler")}`,
      "bs=64K",
      "oflag=append",
      "conv=notrunc",
    ]);
    return () => run("sh", ["-c", 'rm "$0/filler" && btrfs filesystem sync "$0"', gateway.pool()]);
  };
  report(t, await crashUnderLoad(gateway, { seed, kills, squeeze }));
});

test("nor with a full disk under the pool and the database", async (t) => {
  const gateway = new Gateway({ settings: '[host]\nstorage_limit = "500MB"\ndisk_reserve = "0B"' });
  const disk = gateway.scratch();
  gateway.state = gateway.env.PADDOCK_STATE_DIR = `${disk}/state`;
  assert.equal((await run("mount", ["-t", "tmpfs", "-o", "size=1600M", "test", disk])).code, 0);
  t.after(async () => {
    await gateway.cli(["reset", "--yes"]).finally(() => run("umount", [disk]));
    await gateway.destroy();
  });
  await gateway.start();
  const squeeze = async () => {
    const { bavail, bsize } = fs.statfsSync(disk);
    await run("fallocate", [`--length=${Math.max(bavail * bsize - 2 ** 25, 1)}`, `${disk}/filler`]);
    const { stderr } = await run("dd", [
      "if=/dev/zero",
      `of=${disk}/filler`,
      "bs=4K",
      "oflag=append",
      "conv=notrunc",
    ]);
    assert.match(stderr, /No space left/);
    return () => fs.rmSync(`${disk}/filler`);
  };
  report(t, await crashUnderLoad(gateway, { seed, kills, squeeze }));
});
