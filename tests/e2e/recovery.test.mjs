import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { binary, ownGateway } from "./support/gateway.mjs";
import { until } from "./support/wait.mjs";

for (const [how, end] of Object.entries({
  "kill -9 of the gateway": (gateway) => gateway.stop("SIGKILL"),
  "kill -9 of the gateway and its operator": (gateway) => gateway.crash(),
  SIGTERM: (gateway) => gateway.stop(),
})) {
  test(`after ${how}, jobs have run on and their output is whole`, async (t) => {
    const gateway = await ownGateway(t).start();
    const box = await gateway.create({ name: "survivor", labels: { a: "b" } });
    const before = await gateway.list();
    const job = await box.background(
      "echo 0; until [ -e go ]; do sleep 0.02; done; seq 30000; touch done",
    );
    const cut = assert.rejects(
      box.exec("touch up; until [ -e done ]; do sleep 0.02; done; echo whole"),
    );
    await box.until("[ -e up ]");
    const workspace = `/proc/${gateway.sandboxProcesses()[0]}/root/workspace`;

    await end(gateway);
    await cut;
    fs.writeFileSync(`${workspace}/go`, "");
    await until(() => fs.existsSync(`${workspace}/done`), "the job, with no gateway");
    await gateway.start();

    assert.deepEqual(await gateway.list(), before);
    const count = Array.from({ length: 30_001 }, (_, n) => `${n}\n`).join("");
    assert.equal((await box.wait(job)).stdout, count);
    const { jobs } = await box.rest("GET", "/jobs");
    assert.equal(
      (await box.wait(jobs.find(({ command }) => /whole/.test(command)).job)).stdout,
      "whole\n",
    );
    await box.delete();
    assert.deepEqual([gateway.disks(), gateway.machineCgroups()], [[], []]);
  });
}

test("a crash in the middle of creates leaves whole sandboxes or none", async (t) => {
  const gateway = await ownGateway(t).start();
  let interrupted = 0;
  for (const progress of [
    () => gateway.disks(),
    () => gateway.machineCgroups(),
    () => gateway.sandboxProcesses(),
  ]) {
    const creates = Promise.allSettled(Array.from({ length: 12 }, () => gateway.create()));
    await until(() => progress().length > 0, "a create to begin");
    await gateway.crash();
    const made = (await creates).filter(({ value }) => value).map(({ value }) => value.name);
    interrupted += 12 - made.length;
    await gateway.start();

    const names = (await gateway.list()).map(({ name }) => name);
    assert.deepEqual(
      made.filter((name) => !names.includes(name)),
      [],
    );
    assert.deepEqual(
      [gateway.disks().length, gateway.machineCgroups().length],
      [names.length, names.length],
    );
    for (const name of names) {
      await gateway.sandbox(name).sh("true");
      await gateway.sandbox(name).delete();
    }
  }
  assert.ok(interrupted > 0);
});

test("after a reboot a sandbox has its files, and says once that its processes are lost", async (t) => {
  const gateway = await ownGateway(t).start();
  const box = await gateway.create();
  await box.sh("echo work > f; echo system > /etc/f; touch /dev/shm/f; sleep 600 &");
  await gateway.reboot();

  assert.match((await box.get()).note, /processes were lost/);
  const result = await box.exec("cat f /etc/f; ls /dev/shm; pgrep sleep");
  assert.equal(result.stdout, "work\nsystem\n");
  assert.match(result.note, /processes were lost/);
  assert.equal((await box.exec("true")).note, undefined);
});

test("a sandbox whose guest is killed boots again at its next use", async (t) => {
  const gateway = await ownGateway(t).start();
  const box = await gateway.create();
  await box.write("f", "kept");
  process.kill(gateway.sandboxProcesses()[0], "SIGKILL");
  await until(async () => (await box.get()).status !== "running", "the gateway to notice");
  assert.equal(await box.sh("cat f"), "kept");
});

test("an upgrade leaves a running guest alone, and drops it once it is unused", async (t) => {
  const gateway = ownGateway(t);
  const guests = () => fs.readdirSync(path.join(gateway.state, "host/guests")).length;
  gateway.install();
  const box = await (await gateway.start()).create();
  const job = await box.background("sleep 600");
  await gateway.stop();
  gateway.install({
    guest: Buffer.concat([fs.readFileSync(`${binary}-guest`), Buffer.from("newer")]),
  });
  await gateway.start();
  assert.equal((await box.rest("GET", `/jobs/${job}`)).running, true);
  assert.equal(await (await gateway.create()).sh("tail -c 5 /.paddock/guest"), "newer");
  assert.equal(guests(), 2);

  await box.delete();
  await gateway.stop();
  await gateway.start();
  assert.equal(guests(), 1);
});

test("what a kill left half written goes at the next start or reset, and other files stay", async (t) => {
  const gateway = await ownGateway(t).start();
  const plant = (...names) => {
    const files = names.map((name) => path.join(gateway.state, name));
    for (const file of files) {
      fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.writeFileSync(file, "");
    }
    return files;
  };
  await gateway.stop();
  const drafts = plant(".paddock-869tggw3", "host/.paddock-869tggw3");
  const [notes] = plant(".paddock-notes");
  await gateway.start();
  assert.deepEqual(drafts.filter(fs.existsSync), []);

  plant(".paddock-869tggw3", "restoring/vault.key");
  await gateway.paddock("reset", "--yes");
  assert.deepEqual(fs.readdirSync(gateway.state), [".paddock-notes"]);
  fs.rmSync(notes);
  fs.rmdirSync(gateway.state);
});

test("a second gateway on one state folder is refused, and one on another is not", async (t) => {
  const [first, other] = [await ownGateway(t).start(), await ownGateway(t).start()];
  const second = await first.cli(["serve", "--listen", "127.0.0.1:0"]);
  assert.equal(second.code, 1);
  assert.ok(
    second.stderr.includes(`another gateway (process ${first.process.pid}) is already using`),
  );
  for (const gateway of [first, other]) await (await gateway.create({ name: "same" })).sh("true");
  assert.equal((await first.cli(["run", "--", "true"])).code, 0);
});

test("a newer database or disk layout is refused and left as it is", async (t) => {
  const gateway = await ownGateway(t).start();
  await gateway.stop();
  const refused = async (file, change) => {
    const original = fs.readFileSync(file);
    const newer = change(Buffer.from(original));
    fs.writeFileSync(file, newer);
    const { code, stderr } = await gateway.cli(["serve", "--listen", "127.0.0.1:0"]);
    assert.deepEqual(fs.readFileSync(file), newer);
    fs.writeFileSync(file, original);
    assert.equal(code, 1);
    assert.match(stderr, /has format 99.*newer Paddock/);
  };

  await refused(path.join(gateway.state, "host/layout.json"), (bytes) =>
    Buffer.from(JSON.stringify({ ...JSON.parse(bytes), version: 99 })),
  );
  const database = path.join(gateway.state, "gateway/paddock.db");
  for (const suffix of ["-wal", "-shm"]) fs.rmSync(database + suffix, { force: true });
  await refused(database, (bytes) => bytes.fill(99, 63, 64)); // The low byte of user_version.
});
