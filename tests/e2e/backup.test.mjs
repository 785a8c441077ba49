import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { ownGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { busybox, layout } from "./support/oci.mjs";
import { childrenOf, nameOf, run, until } from "./support/wait.mjs";

const [create, restore] = example("running.md", "Backups").replaceAll("sudo ", "").split(/\n+/);

// Begins a backup, and stops it as it begins to read. Resolves to a function that lets it finish.
async function stalledBackup(gateway, file) {
  let child;
  const done = gateway.cli(["backup", "create", file], { onStart: (it) => (child = it) });
  const tar = await until(() => childrenOf(child.pid).find((pid) => nameOf(pid) === "tar"), "tar");
  process.kill(tar, "SIGSTOP");
  return () => (process.kill(tar, "SIGCONT"), done);
}

// Each transaction keeps the sum at zero.
const transfers = `exec python3 -c '
import os, sqlite3
db = sqlite3.connect("db")
db.executescript("pragma synchronous = off; create table t (n, filler); insert into t values (0, 0)")
while True:
    with db:
        db.execute("insert into t values (1, ?)", (os.urandom(500),))
        db.execute("update t set n = n - 1 where rowid = 1")'`;
const audit = `python3 -c '
import sqlite3
print(*sqlite3.connect("db").execute("select sum(n), count(*) > 1, (select * from pragma_integrity_check) from t").fetchone())'`;

test("a backup of a serving gateway holds one instant of each sandbox, whatever happens meanwhile", async (t) => {
  const settings = '[profiles.default]\nsecret_policy.agent-turn = ["stdin"]';
  const [old, fresh] = [await ownGateway(t).start(), ownGateway(t, { settings })];
  const asleep = await (await old.create({ name: "asleep" })).startCounter();
  await asleep.count();
  await asleep.checkpoint("one");
  await asleep.stop();
  const awake = await old.create({ name: "awake" });
  await awake.sh(`echo mine >/etc/apt/mine; rm /etc/debian_version
    head -c 50M /dev/urandom >large; sha256sum large >sum`);
  await old.paddock("image", "save", "awake", "saved");
  const link = new URL((await awake.rest("POST", "/links", { path: "sum", keep: true })).url);
  await old.rest("PUT", "/secrets/KEY", { value: "a-secret-value", modes: ["stdin"] });
  const person = await old.person("kept");
  await awake.background(transfers);
  await awake.until('[ "$(stat -c %s db)" -gt 100000 ]');

  const finish = await stalledBackup(old, `${old.folder}/paddock.tar`);
  await awake.sh("head -c 50M /dev/urandom >large; sync");
  await old.paddock("rm", "asleep", "awake");
  await old.paddock("image", "rm", "saved");
  await run("btrfs", ["subvolume", "sync", old.pool()]);
  await (await old.create({ name: "later" })).sh("head -c 200M /dev/zero >other; sync");
  assert.equal((await finish()).stderr, "");
  assert.equal(
    await old.shell("stat -c %a paddock.tar* ; find . -maxdepth 1 -size +2G -o -name '.part*'"),
    "600",
  );
  await old.deleteAll();
  await old.paddock("reset", "--yes");

  fresh.env.PADDOCK_CACHE = `${fresh.folder}/cache`;
  await fresh.shell(restore, old.folder);
  assert.equal(await fresh.shell("stat -c %a state/gateway state/host"), "700\n700");
  await fresh.start();
  assert.deepEqual(
    (await fresh.list()).map(({ name }) => name),
    ["asleep", "awake"],
  );
  const [was, rests] = [fresh.sandbox("awake"), fresh.sandbox("asleep")];
  assert.equal(await was.sh(audit), "0 1 ok");
  await was.sh("sha256sum -c sum && grep mine /etc/apt/mine && ! ls /etc/debian_version");
  await rests.start();
  assert.equal(await rests.count(), 2);
  await rests.restore("one");
  assert.equal(await (await rests.fork()).count(), 2);
  await (await fresh.as(person.token).create({ image: "saved" })).sh("sha256sum -c sum");
  assert.equal(await was.sh("cat", { secrets: ["KEY:stdin"] }), "*".repeat(14));
  assert.match(await (await fetch(fresh.url + link.pathname + link.search)).text(), /large/);

  // It reads every block, and compares its checksum.
  const btrfs = (...args) =>
    run("nsenter", ["-t", fresh.operator, "-m", "btrfs", ...args, "/run/paddock/pool"]);
  await btrfs("subvolume", "sync");
  await btrfs("filesystem", "sync");
  assert.match((await btrfs("scrub", "start", "-B", "-r")).stdout, /no errors found/);
  await fresh.paddock("rm", ...(await fresh.list()).map(({ name }) => name));
  await fresh.paddock("image", "rm", "saved");
  await fresh.deleteAll();
});

// With an image of a few files.
async function smallGateway(t, options) {
  const gateway = await ownGateway(t, options).start();
  await gateway.paddock("image", "pull", await layout(gateway, [busybox]), "--name", "tiny");
  await (await gateway.create({ name: "box", image: "tiny" })).write("kept", "kept");
  return gateway;
}

for (const storage of ["btrfs", "copy"]) {
  for (const serving of [true, false]) {
    test(`a ${serving ? "serving" : "stopped"} gateway with ${storage} storage is backed up`, async (t) => {
      const options = { settings: `[host]\nstorage = "${storage}"` };
      const [old, fresh] = [await smallGateway(t, options), ownGateway(t, options)];
      if (!serving) await old.stop();
      await old.shell(create);
      await assert.rejects(old.shell(restore), /another gateway|holds a gateway's state already/);
      if (!serving) await old.start();
      await old.sandbox("box").write("kept", "changed");
      await old.paddock("reset", "--yes");

      await assert.rejects(
        fresh.shell("tar -cf other.tar paddock.toml; paddock backup restore other.tar"),
        /is not a backup/,
      );
      await fresh.shell(restore, old.folder);
      assert.equal(await (await fresh.start()).sandbox("box").sh("cat kept"), "kept");
    });
  }
}

test("a backup fails, and leaves the last one, if the gateway ends meanwhile", async (t) => {
  const gateway = await ownGateway(t).start();
  await (await gateway.create()).write("kept", "kept");
  const file = `${gateway.folder}/paddock.tar`;
  fs.writeFileSync(file, "the last one");
  const finish = await stalledBackup(gateway, file);
  await gateway.crash();
  await gateway.start();
  assert.notEqual((await finish()).code, 0);
  assert.equal(fs.readFileSync(file, "utf8"), "the last one");
  await gateway.deleteAll();
});
