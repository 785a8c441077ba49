import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { afterEach, test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";

const gateway = sharedGateway();
afterEach(() => gateway.deleteAll());

const names = async (box) =>
  (await box.rest("GET", "/checkpoints")).checkpoints.map(({ name }) => name);
const changes = async (box, args) =>
  (await box.diff(args)).changes.map(({ change, path }) => `${change} ${path}`);

test("checkpoints are restored many times and in any order", async () => {
  const box = await (await gateway.create()).startCounter();
  for (const name of ["a", "b", "c"]) {
    await box.sh(`echo ${name} | tee f > /etc/f`);
    assert.equal((await box.checkpoint(name)).memory, true);
    await box.count();
  }
  for (const name of "acbbac") {
    await box.restore(name);
    assert.deepEqual(
      [await box.sh("cat f /etc/f"), await box.count()],
      [`${name}\n${name}`, "abc".indexOf(name) + 1],
    );
    await box.sh("rm f /etc/f");
  }
  assert.deepEqual([await names(box), (await box.get()).id], [["a", "b", "c"], box.id]);
  assert.equal(gateway.machineCgroups().length, 1);
});

test("a checkpoint of files only leaves the sandbox running, and restores by booting", async () => {
  const box = await (await gateway.create()).startCounter();
  await box.write("f", "old");
  const saved = await box.checkpoint("", { memory: false });
  assert.deepEqual([saved.name, saved.memory, await box.count()], ["checkpoint-1", false, 1]);
  await box.write("f", "new");
  await assert.rejects(box.restore(saved.name, { memory: true }), /has only files/);
  await box.restore(saved.name);
  assert.deepEqual([await box.sh("cat f"), await box.count()], ["old", 0]);
});

test("a restore that fails leaves the sandbox as it was", async () => {
  const box = await (await gateway.create()).startCounter();
  await box.checkpoint("damaged");
  await box.count();
  await box.write("f", "since");
  fs.truncateSync(path.join(gateway.state, "host/dumps", gateway.dumps()[0], "pages-1.img"), 10);
  await assert.rejects(box.restore("damaged"), /is as it was.*memory cannot be restored/);
  assert.deepEqual(
    [await box.count(), await box.sh("cat f"), gateway.disks().length],
    [2, "since", 2],
  );
  await box.restore("damaged", { memory: false });
  assert.equal(await box.sh("ls"), "");
});

test("a deleted checkpoint frees its memory, and its forks still compare against it", async () => {
  const box = await gateway.create();
  await box.write("f", "x");
  await box.checkpoint("base");
  await assert.rejects(box.checkpoint("base"), /already has a checkpoint/);
  await assert.rejects(box.checkpoint("../x"), /not a valid name/);
  await assert.rejects(box.restore("bsae"), /Did you mean "base"/);
  const fork = await box.fork({ checkpoint: "base" });
  await box.rest("DELETE", "/checkpoints/base");
  assert.deepEqual([await names(box), await names(fork), gateway.dumps()], [[], [], []]);
  await box.delete();
  await fork.sh("rm f");
  assert.deepEqual(await changes(fork), ["deleted f"]);
});

test("a diff is against the origin, a checkpoint or a sibling", async () => {
  const box = await gateway.create();
  await box.sh(
    "echo 1 > same; echo 1 > edited; echo 1 > gone; head -c 3M /dev/zero | tee big > big2",
  );
  assert.deepEqual(
    await changes(box),
    ["big", "big2", "edited", "gone", "same"].map((name) => `added ${name}`),
  );
  const [one, two] = [await box.fork({ name: "one" }), await box.fork({ name: "two" })];
  assert.deepEqual(await changes(one), []);

  await one.sh(
    "echo 2 > edited; touch -r same edited; touch same big; rm gone; mkdir d; echo 1 > d/new",
  );
  await one.sh("printf x | dd of=big2 bs=1 seek=2500000 conv=notrunc");
  assert.deepEqual(await changes(one), [
    "modified big2",
    "added d/new",
    "modified edited",
    "deleted gone",
  ]);
  assert.deepEqual(await changes(two, { against: "one", path: "d" }), ["deleted d/new"]);
  await one.checkpoint("now", { memory: false });
  await one.sh("chmod +x same");
  assert.deepEqual(await changes(one, { against: "now", path: "/work" }), ["modified same"]);
  await assert.rejects(one.diff({ against: "nwo" }), /neither a checkpoint.*Did you mean "now"/);
});

test("a diff leaves out what git ignores, unless it is asked for", async () => {
  const box = await gateway.create();
  await box.write(
    "app/.gitignore",
    "*.log\r\n!keep.log\n/top\nbuild/\ndocs/**/*.tmp\n\\#hash\nall/**\n# note\n",
  );
  await box.write("app/sub/.gitignore", "!*.log\nlocal\n");
  await box.sh(`cd app; git init -q; echo private > .git/info/exclude
    for f in a.log keep.log top sub/top sub/b.log sub/local local build/x sub/build docs/c.tmp docs/a/b/c.tmp \\
      c.tmp '#hash' all/x/y private; do mkdir -p "$(dirname "$f")"; echo 1 > "$f"; done`);
  const gitSees = await box.sh("git -C app ls-files -o --exclude-standard | sed 's|^|added app/|'");
  assert.deepEqual((await changes(box)).sort(), gitSees.split("\n").sort());
  assert.deepEqual(await changes(box, { path: "app/build" }), ["added app/build/x"]);
});

test("git applies the patch, and arrives at the same tree", async () => {
  const box = await gateway.create();
  await box.sh(`seq 200 > long; printf 'no end' > bare; echo x > gone; echo x > tool; echo x > swap
    echo x > 'a b'; ln -s long link; mkdir dir; echo x > dir/f`);
  const fork = await box.fork();
  await fork.sh(String.raw`sed -i '3d; 50s/$/ é/; 55a new' long; echo 201 >> long; printf '\nstill none' >> bare
    rm -r gone swap dir; chmod +x tool; ln -s tool swap; ln -sf bare link; echo y >> 'a b'; echo f > dir
    touch empty; printf 'a\r\n' > $'odd"\t\377'`);
  const { patch } = await fork.diff({ patch: true });
  await box.sh("git apply", { stdin: patch });
  assert.deepEqual(await changes(box, { against: fork.name }), []);

  await fork.sh("cp /bin/true binary");
  assert.match(
    (await fork.diff({ patch: true, path: "binary" })).patch,
    /Binary files \/dev\/null and b\/binary differ/,
  );
  await fork.sh("seq 100000 > huge");
  const bounded = await fork.diff({ patch: true });
  assert.ok(bounded.truncated && !bounded.patch.includes("huge"));
});

test("a diff shows the system's files too, and follows no link to the host's", async () => {
  const box = await gateway.create();
  const secret = path.join(gateway.state, "admin.token");
  await box.sh(`ln -s ${secret} file; ln -s ${gateway.state} folder; ln -s ${secret} .gitignore; mkfifo pipe
    echo 1 >> /etc/issue; rm /etc/motd; mv /usr/share/misc /opt/misc`);
  const everything = await box.diff({ path: "/", patch: true });
  assert.ok(!JSON.stringify(everything).includes(gateway.token));
  const all = everything.changes.map(({ change, path }) => `${change} ${path}`);
  for (const change of [
    "added /workspace/folder",
    "modified /etc/issue",
    "deleted /etc/motd",
    "added /opt/misc/magic",
  ]) {
    assert.ok(all.includes(change), `${change} is not in ${all}`);
  }
  assert.deepEqual(await changes(box, { path: "folder/admin.token" }), []);
  assert.deepEqual(await changes(box, { path: `../../..${secret}` }), []);
});
