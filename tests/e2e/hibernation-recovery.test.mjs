// Saved sandboxes through crashes, reboots, upgrades, full disks and lesser hosts.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { ownCache } from "./support/disks.mjs";
import { binary, ownGateway } from "./support/gateway.mjs";
import { readIfThere, run, until } from "./support/wait.mjs";

test("after a reboot a stopped sandbox and a checkpoint have their memory", async (t) => {
  const gateway = await ownGateway(t).start();
  const asleep = await (await gateway.create()).startCounter();
  await asleep.count();
  const running = await asleep.fork();
  await running.checkpoint("saved");
  await asleep.stop();

  await gateway.crash();
  await gateway.start();
  assert.equal(await running.count(), 2);
  await gateway.reboot();

  await asleep.start();
  assert.equal(await asleep.count(), 2);
  assert.match((await running.exec("true")).note, /processes were lost/);
  await running.restore("saved");
  assert.equal(await running.count(), 2);
  await gateway.deleteAll();
});

test("a sandbox that was stopped before an upgrade of the guest wakes and forks", async (t) => {
  const gateway = ownGateway(t);
  gateway.install();
  const box = await (await (await gateway.start()).create()).startCounter();
  await box.stop();
  await gateway.stop();
  gateway.install({
    guest: Buffer.concat([fs.readFileSync(`${binary}-guest`), Buffer.from("newer")]),
  });
  await gateway.start();
  assert.equal((await box.start()).memory, true);
  assert.equal(await (await box.fork()).count(), 1);
});

test("kill -9 at any step leaves nothing frozen, lost or leaked", async (t) => {
  const gateway = await ownGateway(t).start();
  const box = await (await gateway.create({ name: "subject" })).startCounter();
  await box.checkpoint("first");
  const steps = [
    () => box.fork({ count: 3 }),
    () => box.stop().then(() => box.start()),
    () => box.checkpoint(""),
    () => box.checkpoint("", { memory: false }).then(() => box.diff()),
    () => box.checkpoint("").then(({ name }) => box.restore(name)),
  ];
  let written = "";
  for (let round = 0; round < Number(process.env.PADDOCK_KILLS ?? 40); round++) {
    await box.write("log", (written += `${round}\n`));
    const step = steps[round % steps.length]().catch(() => {});
    await pause((round * 37) % 300); // Where the kill lands is the input here, not something awaited.
    await (round % 2 ? gateway.crash() : gateway.stop("SIGKILL"));
    await step;
    await gateway.start();

    await box.start();
    assert.equal((await box.read("log")).stdout, written);
    // Processes may be lost only if the operator died too, and never silently.
    const { stdout, note } = await box.exec("nc -d 127.0.0.1 8000 || rm /tmp/counting");
    if (stdout === "") {
      assert.ok(round % 2 && /processes were lost/.test(note), `round ${round}: ${note}`);
      await box.startCounter();
    }
    const forks = (await gateway.list()).filter(({ name }) => name !== box.name);
    assert.ok([0, 3].includes(forks.length));
    for (const { name } of forks) await gateway.sandbox(name).delete();
  }
  await gateway.deleteAll();
});

test("with a full pool, what cannot be done fails, and a sandbox starts so that room can be made", async (t) => {
  const gateway = await ownGateway(t, { settings: `[host]\nstorage_limit = "300MB"` }).start();
  const box = await (await gateway.create()).startCounter();
  await box.write("f", "kept");
  assert.match((await box.exec("cat /dev/zero > filler")).stderr, /No space left/);
  for (const step of [
    () => box.fork(),
    () => box.checkpoint(""),
    () => box.stop().then(() => box.start()),
  ]) {
    await step().catch((error) => assert.match(error.message, /space|full/));
  }
  assert.deepEqual([await box.count(), await box.sh("cat f")], [1, "kept"]);
  await box.stop({ memory: false });
  await box.start();
  assert.equal(await box.sh("rm filler && cat f"), "kept");
  await gateway.deleteAll();
});

test("a small pool takes writes once the disks from before a reboot are deleted", async (t) => {
  const gateway = await ownGateway(t, { settings: `[host]\nstorage_limit = "300MB"` }).start();
  for (let count = 0; count < 200; ++count) await (await gateway.create()).stop({ memory: false });
  await gateway.reboot();
  await gateway.deleteAll();
  for (const what of ["filesystem", "subvolume"])
    assert.equal((await run("btrfs", [what, "sync", gateway.pool()])).code, 0);

  // Enough for a new block group, which is when btrfs sizes its reserve.
  const box = await gateway.create();
  await box.sh("head -c 50M /dev/zero > f && sync f");
  assert.equal(await (await box.fork()).sh("stat -c %s f"), String(50 << 20));
});

// Only in the operator's own mount namespace.
async function mountSmallDisk(gateway, folder) {
  const mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "small", folder];
  assert.equal((await run("nsenter", ["-t", gateway.operator, "-m", ...mount])).code, 0);
}

test("with no room for a dump, the sandbox runs on", async (t) => {
  const gateway = await ownGateway(t).start();
  const box = await (await gateway.create()).startCounter();
  await mountSmallDisk(gateway, "/run/paddock/host/dumps");
  await assert.rejects(box.stop(), /short of disk/);
  await assert.rejects(box.fork(), /short of disk/);
  assert.deepEqual([await box.count(), (await gateway.list()).length], [1, 1]);
  assert.deepEqual(fs.readdirSync(`/proc/${gateway.operator}/root/run/paddock/host/dumps`), []);
});

test("a disk that is full only while CRIU saves a namespace fails the dump too", async (t) => {
  const gateway = ownGateway(t);
  gateway.install();
  const full = gateway.scratch();
  const box = await (await (await gateway.start()).create()).startCounter();
  await mountSmallDisk(gateway, full);
  fs.writeFileSync(`/proc/${gateway.operator}/root${full}/filler`, Buffer.alloc(2 ** 20));
  // Whatever number CRIU gives the namespace, its image goes to the full disk.
  fs.writeFileSync(
    `${gateway.binary}-criu`,
    `#!/bin/sh
    for draft in /run/paddock/host/dumps/*.void; do
      for number in $(seq 30); do ln -s "${full}/image" "$draft/utsns-$number.img"; done
    done
    exec "${binary}-criu" "$@"`,
  );
  await assert.rejects(box.stop(), /too full to save memory/);
  await assert.rejects(box.checkpoint("cut"), /too full to save memory/);
  assert.equal(await box.count(), 1);
});

for (const [lack, prepare] of Object.entries({
  "no CRIU": () => {},
  "a CRIU that fails its trial": (gateway) =>
    fs.copyFileSync("/bin/false", `${gateway.binary}-criu`),
})) {
  test(`with ${lack}, everything works for files and says so`, async (t) => {
    const gateway = ownGateway(t, { settings: `[profiles.drowsy]\nidle_timeout = "1s"` });
    gateway.install({ criu: false });
    prepare(gateway);
    const box = await (await (await gateway.start()).create({ profile: "drowsy" })).startCounter();
    assert.match(box.persistence, /Only files survive/);
    await box.write("f", "kept");
    await assert.rejects(box.fork({ memory: true }), /cannot keep memory/);
    const fork = await box.fork();
    assert.deepEqual([fork.memory, await fork.sh("cat f")], [false, "kept"]);
    await box.restore((await box.checkpoint("")).name);

    await box.reaches("sleeping");
    const { stdout, note } = await box.exec("cat f");
    assert.deepEqual(
      [stdout, /processes were lost when it went to sleep/.test(note)],
      ["kept", true],
    );
    assert.match(
      (await gateway.cli(["doctor"])).stdout,
      /warning +memory.*\n[^]*ok +fork +keeps files/,
    );
  });
}

test("without btrfs, forks and checkpoints copy the files and keep memory", async (t) => {
  const gateway = await ownGateway(t, { settings: `[host]\nstorage = "copy"` }).start();
  const box = await (await gateway.create()).startCounter();
  await box.sh("echo 1 > f; rm /etc/motd; echo >> /usr/bin/gunzip; mv /usr/share/misc /opt/misc");
  const fork = await box.fork();
  assert.equal(await fork.count(), 1);
  await fork.sh(
    "! test -e /etc/motd && test -e /opt/misc/magic.mgc && cmp /usr/bin/{gunzip,uncompress}; echo 2 > f",
  );
  assert.deepEqual((await fork.diff()).changes, [{ path: "f", change: "modified" }]);
  await box.restore((await box.checkpoint("", { memory: false })).name);
  assert.equal(await box.sh("cat f"), "1");
  await gateway.deleteAll();
});

test("the warm pool is bounded, invisible, fresh, and dropped at a restart", async (t) => {
  const gateway = await ownGateway(t, { settings: "[pool]\nsize = 2" }).start();
  const started = () => gateway.sandboxProcesses().length;
  const filled = (count) =>
    until(
      () => gateway.disks().length === count && started() === count && !gateway.dumps().length,
      "the pool",
    );
  assert.deepEqual(gateway.disks(), []);
  const first = await gateway.create();
  await first.sh("touch used");
  await filled(3);
  assert.equal((await gateway.list()).length, 1);
  await first.delete();

  const warm = gateway.disks();
  const second = await gateway.create({ name: "second" });
  const [, machine] = /machines\/(m_\w+)/.exec(await second.sh("cat /proc/self/mountinfo"));
  assert.ok(warm.includes(machine));
  assert.equal(await second.sh("hostname; ls"), "second");
  await second.delete();

  for (const size of ["planning", "large", "xlarge", "default", "development"]) {
    const box = await gateway.create({ size });
    assert.equal((await box.sh("nproc")) === "1", size === "planning");
    await box.delete();
  }
  await filled(8);
  await gateway.stop();
  await gateway.start();
  assert.deepEqual([gateway.disks(), gateway.machineCgroups()], [[], []]);
});

test("when its image is rebuilt, a stopped sandbox wakes and the pool is renewed", async (t) => {
  const gateway = ownGateway(t, { settings: "[pool]\nsize = 1" });
  // A rebuild is another id for the same files.
  const { addBase: rebuild } = await ownCache(gateway);
  const imagesInUse = () =>
    gateway
      .disks()
      .map((disk) => gateway.pool("machines", disk, "machine.json"))
      .map(readIfThere)
      .filter(Boolean)
      .map((text) => JSON.parse(text).image.slice(-1))
      .sort()
      .join("");
  await rebuild("img_0000000000000001");
  const box = await (await (await gateway.start()).create()).startCounter();
  await box.stop();
  await until(() => imagesInUse() === "11", "the pool");

  await rebuild("img_0000000000000002");
  await gateway.create();
  await until(() => imagesInUse() === "122", "the pool to be renewed");
  await box.start();
  assert.equal(await box.count(), 1);

  await box.delete();
  await gateway.stop();
  await gateway.start();
  assert.deepEqual(
    fs.readdirSync(`${gateway.state}/host/images`).filter((name) => name.endsWith(".ext4")),
    ["img_0000000000000002.ext4"],
  );
});
