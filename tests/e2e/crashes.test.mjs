// A short run by default. scripts/stress sets KILLS and SEED.
import assert from "node:assert/strict";
import { test } from "node:test";
import { crashUnderLoad } from "../stress/workload.mjs";
import { fillUp, gatewayOnSmallDisk } from "./support/disks.mjs";
import { ownGateway } from "./support/gateway.mjs";
import { run } from "./support/wait.mjs";

const [kills, seed] = [Number(process.env.KILLS ?? 20), Number(process.env.SEED ?? 1)];

async function survive(t, gateway, options) {
  const counts = await crashUnderLoad(gateway, { seed, kills, ...options });
  t.diagnostic(`seed ${seed}: ${JSON.stringify(counts)}`);
}

test("kills lose no acknowledged write and leak nothing, while the disk fills and empties", async (t) => {
  const settings = '[host]\nstorage_limit = "500MB"\ndisk_reserve = "0B"';
  const { gateway, fill } = await gatewayOnSmallDisk(t, "2600M", settings);
  await (await (await gateway.start()).create()).delete();
  await survive(t, gateway, { squeeze: fill });
});

test("nor do they while the pool does", async (t) => {
  const gateway = await ownGateway(t, {
    settings: '[host]\nstorage_limit = "300MB"\ndisk_reserve = "0B"',
  }).start();
  const squeeze = async () => {
    const { stderr } = await run("fallocate", ["--length=1G", gateway.pool("filler")]);
    assert.match(stderr, /No space left/);
    await fillUp(gateway.pool("filler"));
    return () => run("sh", ["-c", 'rm "$0/filler" && btrfs filesystem sync "$0"', gateway.pool()]);
  };
  await survive(t, gateway, { kills: Math.max(12, kills / 10), squeeze });
});
