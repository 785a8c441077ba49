// What takes up disk is counted, refused in time, and given back.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { gatewayOnSmallDisk } from "./support/disks.mjs";
import { ownGateway } from "./support/gateway.mjs";
import { until } from "./support/wait.mjs";

const megabytes = (bytes) => Math.round(bytes / 2 ** 20);

test("nothing takes the disk's reserve, and a refusal says what to delete", async (t) => {
  const settings = '[host]\nstorage_limit = "500MB"\ndisk_reserve = "200MiB"\n[pool]\nsize = 1';
  const { gateway, fill } = await gatewayOnSmallDisk(t, "2600M", settings);
  const box = await (await (await gateway.start()).create({ name: "big" })).startCounter();
  await box.holdMemory(100);
  await box.checkpoint("first");
  await box.sh("head -c 80M /dev/zero >large");

  // There is room for small things, but not for this memory or that file.
  await fill(250 * 2 ** 20);
  const refusal = {
    code: "exhausted",
    message: /short of disk.*The largest: the checkpoint big\/first \(1\d\d MB\), the files of big/,
  };
  for (const refused of [
    () => box.fork(),
    () => box.checkpoint("second"),
    () => box.stop(),
    () => box.rest("POST", "/sleep"),
    () => box.rest("POST", "/links", { path: "large", keep: true }),
  ])
    await assert.rejects(refused(), refusal);
  await box.checkpoint("files", { memory: false });

  await fill(150 * 2 ** 20);
  for (const refused of [
    () => box.fork({ memory: false }),
    () => box.fork({ checkpoint: "first" }),
    () => box.rest("POST", "/save", { image: "mine" }),
  ])
    await assert.rejects(refused(), refusal);
  await until(() => gateway.create().then((made) => !made.delete(), Boolean), "a refused create");
  assert.deepEqual((await box.diff()).changes, [{ path: "large", change: "added" }]);
  await box.restore("first");
  assert.equal(await box.count(), 1);

  await box.rest("DELETE", "/checkpoints/first");
  await box.checkpoint("fits", { memory: false });
});

test("with a full disk, listing, reading and deleting work, also after a restart", async (t) => {
  const settings = '[host]\nstorage_limit = "500MB"';
  const { gateway, fill } = await gatewayOnSmallDisk(t, "2600M", settings, "ext4");
  const box = await (await (await gateway.start()).create()).startCounter();
  await box.write("kept", "kept");
  await box.checkpoint("one", { memory: false });
  const asleep = await box.fork();
  await asleep.rest("POST", "/sleep");
  const others = [];
  for (let count = 0; count < 5; ++count) others.push(await box.fork({ memory: false }));

  await fill();
  // More than the history could take.
  for (let count = 0; count < 300; ++count) await box.sh("head -c 30000 /dev/urandom | base64");
  await gateway.crash();
  // Under systemd each start has other cgroups to write down.
  const record = `${gateway.state}/host/cgroups.json`;
  fs.writeFileSync(record, JSON.stringify(gateway.cgroupRoots(), null, 1), { flag: "r+" });
  await fill();
  await gateway.start();
  assert.equal((await gateway.list()).length, 7);
  assert.match(await gateway.paddock("usage"), /saved memory +1 +\d+.* MB/);
  assert.equal((await box.read("kept")).stdout, "kept");
  assert.deepEqual([(await asleep.read("kept")).stdout, await asleep.count()], ["kept", 1]);
  for (const other of others) {
    await fill();
    await other.delete();
  }
  await fill();
  await box.rest("DELETE", "/checkpoints/one");
  await gateway.deleteAll();
});

test("usage shows memory, checkpoints, images and artifacts, and they count toward a limit", async (t) => {
  const gateway = await ownGateway(t, { settings: '[profiles.default]\ndisk = "100MB"' }).start();
  await gateway.paddock("workspace", "add", "acme", "--disk", "260MB");
  const one = await gateway.person("one", "full", "acme");
  const box = await one.create({ name: "box" });
  await box.sh("head -c 30M /dev/urandom >data; sync");
  await box.holdMemory(40);
  await box.checkpoint("first");
  await box.rest("POST", "/save", { image: "mine" });
  await box.rest("POST", "/links", { path: "data", keep: true });
  await box.restore("first");
  await box.stop();

  const stored = async (who) =>
    (await who.rest("GET", "/usage")).storage.map(({ bytes }) => Math.floor(megabytes(bytes) / 10));
  // In tens of megabytes. Since the restore, the file is the checkpoint's.
  assert.deepEqual(await stored(one), [0, 4, 7, 3, 3, 0, 0]);
  assert.deepEqual(
    await stored(await gateway.person("two", "full", "acme")),
    [0, 0, 0, 0, 0, 0, 0],
  );
  assert.match(await one.paddock("usage"), /LARGEST.*\ncheckpoint +box\/first +one +\d+.* MB/);
  await gateway.crash();
  await gateway.start();
  assert.deepEqual(await stored(one), [0, 4, 7, 3, 3, 0, 0]);

  const refusal = /limit of 260 MB of disk for the workspace acme.*the checkpoint box\/first/;
  await assert.rejects(one.create(), refusal);
  await box.start();
  await box.checkpoint("second");
  await box.checkpoint("third");
  await assert.rejects(box.checkpoint("fourth"), refusal);
  await assert.rejects(box.rest("POST", "/links", { path: "data", keep: true }), refusal);
  await one.paddock("image", "rm", "mine");
  await box.rest("DELETE", "/checkpoints/third");
  await box.checkpoint("fourth");
});

test("files count for whoever inherits them", async (t) => {
  const gateway = await ownGateway(t).start();
  const sizeOf = async (kind, name) => {
    const { largest } = await gateway.rest("GET", "/usage");
    return Math.floor(
      megabytes(largest.find((one) => one.kind === kind && one.name === name).bytes) / 10,
    );
  };
  const box = await gateway.create({ name: "box" });
  await box.sh("head -c 30M /dev/urandom >data");
  await box.checkpoint("one", { memory: false });
  await box.restore("one");
  await box.rest("DELETE", "/checkpoints/one");
  assert.equal(await sizeOf("files", "box"), 3);

  const fork = await box.fork({ name: "fork" });
  await fork.rest("POST", "/save", { image: "mine" });
  assert.equal(await sizeOf("image", "mine"), 3);
  await box.delete();
  await until(async () => (await sizeOf("files", "fork")) === 3, "the fork's files to count");
});

test("where disks are plain folders, a copy is refused before it fills the disk", async (t) => {
  const settings = '[host]\nstorage = "copy"\ndisk_reserve = "100MiB"';
  const { gateway, fill } = await gatewayOnSmallDisk(t, "1600M", settings);
  const box = await (await gateway.start()).create();
  await box.sh("head -c 100M /dev/zero >large");
  await fill(150 * 2 ** 20);
  await assert.rejects(box.fork({ memory: false }), /short of disk/);
  await box.sh("rm large");
  await box.fork();
});

test("deleted data goes back to the machine, even from between data that stays", async (t) => {
  const gateway = await ownGateway(t).start();
  const taken = () => megabytes(512 * fs.statSync(`${gateway.state}/host/pool.img`).blocks);
  const [stays, goes] = [await gateway.create(), await gateway.create()];
  await stays.sh("head -c 20M /dev/urandom >seed");
  const before = taken();
  for (let round = 0; round < 6; ++round) {
    await goes.sh(`fallocate -l 450M ${round}`);
    await stays.sh(`cat seed seed | dd of=${round} conv=fsync`);
  }
  await stays.checkpoint("shared");
  await until(() => taken() > before + 2300, "growth");
  await goes.delete();
  // In block groups: one for what stays, a partly filled one for each of the three sizes of extent,
  // and the half by which the pool does not shrink.
  await until(() => taken() < before + 4.5 * 256, "the room to come back");

  await gateway.reboot();
  await stays.restore("shared");
  await stays.sh("for n in 0 1 2 3 4 5; do cat seed seed | cmp - $n || exit; done");
});
