import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { keepPoolStill } from "./support/disks.mjs";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { run, until } from "./support/wait.mjs";

const gateway = sharedGateway({
  settings: `[profiles.tight]
cpus = 0.5
memory = "256MiB"
disk = "200MB"
processes = 100
`,
});
const tight = () => gateway.create({ profile: "tight" });

// A control file of the only sandbox's cgroup.
function control(controller, file) {
  const machine = path.basename(gateway.machineCgroups()[0]);
  const { folders } = gateway.cgroupRoots()[0];
  return fs.readFileSync(`${folders[controller]}/${machine}/${file}`, "utf8");
}

test("every size reaches the kernel, and nproc stays within it", async () => {
  const { unified } = gateway.cgroupRoots()[0];
  for (const [size, cpus, memory] of [
    [undefined, 2, 4e9],
    ["small", 2, 4e9],
    ["default", 4, 8e9],
    ["medium", 4, 8e9],
    ["large", 8, 16e9],
    ["xlarge", 16, 32e9],
    ["planning", 1, 2 * 2 ** 30],
    ["development", 2, 4 * 2 ** 30],
    ["development-large", 4, 8 * 2 ** 30],
  ]) {
    const box = await gateway.create({ size });
    assert.equal(box.size, size ?? "small");
    const limit = Number(control("memory", unified ? "memory.max" : "memory.limit_in_bytes"));
    assert.ok(limit <= memory && limit > memory - 2 ** 16, `${size}: ${limit}`);
    assert.equal(parseInt(control("cpu", unified ? "cpu.max" : "cpu.cfs_quota_us")), cpus * 1e5);
    assert.equal(Number(await box.sh("nproc")), Math.min(cpus, os.availableParallelism()));
    await box.delete();
  }
});

test("busy loops are throttled, and reads and kills still answer", async () => {
  const box = await tight();
  const job = await box.background("for n in 1 2 3 4; do while :; do :; done & done; wait");
  await until(() => /nr_throttled [1-9]/.test(control("cpu", "cpu.stat")), "throttling");
  assert.match((await box.read("/etc/hostname")).stdout, new RegExp(box.name));
  assert.equal((await box.rest("POST", `/jobs/${job}/kill`)).running, false);
  await box.delete();
});

test("running out of memory is named with the limit, and the next command works", async () => {
  const box = await tight();
  const result = await box.exec(`python -c 'b"x" * (384 << 20)'`);
  assert.equal(result.exit_code, 137);
  assert.match(result.note, /out of memory.*256 MiB/);
  const next = await box.exec("echo fine; exit 1");
  assert.deepEqual([next.stdout, next.note], ["fine\n", undefined]);
});

test("the guest survives 64 hungry workers", async () => {
  const box = await tight();
  const kept = await box.exec("echo kept");
  const result = await box.exec("for n in $(seq 64); do tail /dev/zero & done; wait");
  assert.match(result.note, /out of memory/);
  assert.equal((await box.wait(kept.job)).stdout, "kept\n");
});

test("a fork bomb meets the process limit, spares a neighbour, and can be killed", async () => {
  const [box, neighbour] = [await tight(), await tight()];
  const bomb = `exec python -c '
import os, time
while True:
    try: os.fork()
    except OSError:
        open("full", "w")
        time.sleep(0.1)'`;
  const job = await box.background(bomb);
  await until(async () => (await box.rest("GET", "/files")).entries.length, "the limit");
  await assert.rejects(box.exec("true"), /process or memory limit.*Kill a job/);
  assert.equal(await neighbour.sh("echo fine"), "fine");

  assert.match((await box.rest("POST", `/jobs/${job}/kill`)).note, /process limit of 100/);
  assert.equal(await box.sh("pgrep -c python || true"), "0");
});

test("a full disk is named, spares a neighbour, and can be started, emptied or deleted", async (t) => {
  await keepPoolStill(t, gateway); // Limits are exact only while no data moves.
  const [box, neighbour] = [await tight(), await tight()];
  const fill = "head -c 300M /dev/zero > /var/filler";
  const result = await box.exec(fill);
  assert.match(result.stderr, /Disk quota exceeded/);
  assert.match(result.note, /disk limit of 200 MB/);
  await assert.rejects(box.write("more", "x".repeat(8 << 20)), /quota exceeded.*200 MB/);
  assert.match((await box.exec("seq 1000000")).stdout, /\n1000000\n$/);
  await neighbour.sh("head -c 100M /dev/zero > filler");

  await box.stop({ memory: false });
  await box.start();
  assert.match((await box.exec("head -c 10M /dev/zero > more")).stderr, /Disk quota exceeded/);
  await box.sh("rm /var/filler");
  await box.sh("head -c 100M /dev/zero > filler && rm filler");
  await box.exec(fill);
  await box.delete();
});

test("a disk below its limit takes every write while the pool moves its data", async (t) => {
  const own = await ownGateway(t, { settings: '[profiles.tight]\ndisk = "200MB"' }).start();
  const [first, box] = [await own.create(), await own.create({ profile: "tight" })];
  // They share block groups, which are mostly empty once the first has gone.
  for (let part = 0; part < 6; ++part) {
    await first.sh("head -c 100M /dev/zero >> filler; sync filler");
    await box.sh("head -c 30M /dev/zero >> kept; sync kept");
  }
  const kept = own.disks().map((disk) => own.pool("machines", disk, "workspace/kept"));
  const place = async () => (await run("/sbin/filefrag", ["-v", kept.find(fs.existsSync)])).stdout;
  const before = await place();
  const writer = await box.background("until [ -e done ]; do echo x > small || exit; done");
  await first.delete();
  await until(async () => (await place()) !== before, "the data to move");
  await keepPoolStill(t, own);
  await box.write("done", "");
  assert.equal((await box.wait(writer)).exit_code, 0);
});

test("128 MiB fit in /dev/shm", async () => {
  const box = await gateway.create();
  assert.equal(
    await box.sh("head -c 128M /dev/zero > /dev/shm/f; stat -c %s /dev/shm/f"),
    `${2 ** 27}`,
  );
});

test("the pool grows ahead of its writers, and every block of it is allocated", async (t) => {
  const fresh = await ownGateway(t).start();
  const box = await fresh.create();
  const pool = () => fs.statSync(path.join(fresh.state, "host/pool.img"));
  const before = pool().size;
  await box.sh("fallocate -l 2G big");
  await until(() => pool().size > before, "growth");
  await box.sh("rm big; sync");
  assert.ok(pool().blocks * 512 >= pool().size);
  await box.delete();
});

test("without btrfs, sandboxes work and say that the disk has no limit", async (t) => {
  const plain = await ownGateway(t, { settings: `[host]\nstorage = "copy"` }).start();
  const box = await plain.create();
  assert.match(box.resources, /no disk limit/);
  await box.sh(`python -c 'import os
for _ in range(3000): os.mkdir("d"); os.chdir("d")' && mv /usr/share/misc /opt/moved`);
  assert.match((await plain.cli(["doctor"])).stdout, /warning +storage +disks are plain folders/);
  await box.delete();
  assert.deepEqual(plain.disks(), []);
});
