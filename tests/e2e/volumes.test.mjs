// Data that outlives a sandbox: volumes, and folders of this machine.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { writeFiles } from "./support/folders.mjs";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { example, shownOutput } from "./support/guides.mjs";
import { connect } from "./support/mcp.mjs";

const gateway = sharedGateway({
  settings: `[profiles.cached]
volumes = ["downloads:/var/cache/downloads"]
[profiles.unprivileged]
user = "www-data"
[profiles.nesting]
containers = true`,
});
const refusal = async (...args) => {
  const { code, stderr } = await gateway.cli(args);
  assert.notEqual(code, 0);
  return stderr;
};
const made = async (...args) => gateway.sandbox(await gateway.paddock("new", ...args));

test("a volume is shared by sandboxes and forks, outlives them, and is not rolled back", async () => {
  await gateway.paddock("volume", "create", "data");
  const box = await (await gateway.create({ volumes: ["data:/data"] })).startCounter();
  await box.sh("echo one >/data/log; echo one >own");
  await box.background("exec sleep 1000 </data/log");
  await box.checkpoint("early");
  const [fork, reader] = [await box.fork(), await made("--volume", "data:/workspace/in/deep:ro")];
  await fork.sh("echo two >>/data/log");
  await box.sh("echo two >own");
  await box.restore("early");
  assert.equal(await box.sh("cat own /data/log"), "one\none\ntwo");
  assert.equal(await box.count(), 1);
  assert.equal(await reader.sh("cat in/deep/log /work/in/deep/log | xargs"), "one two one two");
  assert.match((await reader.exec("touch in/deep/new")).stderr, /Read-only/);
  assert.match(await refusal("volume", "rm", "data"), /mounted|in use/);

  await gateway.reboot();
  assert.equal(await fork.sh("wc -l </data/log"), "2");
  for (const one of [box, fork, reader]) await one.delete();
  assert.equal(await gateway.paddock("run", "--volume", "data:/d", "cat /d/log"), "one\ntwo");
  await gateway.paddock("volume", "rm", "data");
  await gateway.deleteAll();
});

test("a volume has a quota, and belongs to its workspace", async () => {
  await gateway.paddock("workspace", "add", "acme", "--disk", "21GB");
  const member = await gateway.person("member", "full", "acme");
  await member.paddock("volume", "create", "small", "--size", "32MB");
  await assert.rejects(
    member.rest("POST", "/volumes", { name: "large", size_bytes: 30e9 }),
    /limit/,
  );
  const box = await member.create({ volumes: ["small:/small"] });
  assert.match(
    (await box.exec("head -c 64M /dev/urandom >/small/file && sync /small/file")).stderr,
    /quota/,
  );
  await box.sh("head -c 64M /dev/urandom >file");
  assert.match(await member.paddock("usage"), /small/);
  assert.deepEqual(
    (await member.rest("GET", "/usage")).storage.find(({ kind }) => kind === "volume"),
    { kind: "volume", count: 1, bytes: 32e6 },
  );
  await assert.rejects(gateway.create({ volumes: ["small:/small"] }), /there is no volume/);
  assert.doesNotMatch(await gateway.paddock("volume", "ls"), /small/);
  await box.delete();
  await member.paddock("volume", "rm", "small");
});

test("a profile's volume is made at its first use, and a mistake in a mount is named", async () => {
  await gateway.paddock("run", "--profile", "cached", "echo kept >/var/cache/downloads/file");
  assert.equal(
    await gateway.paddock("run", "--profile", "cached", "cat /var/cache/downloads/file"),
    "kept",
  );
  for (const [text, why] of [
    ["downloads", /is not a mount/],
    ["downloads:relative", /absolute|begin/],
    ["downloads:/proc/x", /\/proc/],
    ["downloads:/a:rx", /is not a mount/],
    ["/etc:/a", /--mount/],
    ["missing:/a", /there is no volume/],
  ])
    assert.match(await refusal("new", "--volume", text), why, text);
  await gateway.paddock("volume", "rm", "downloads");
});

test("a volume is in a backup", async (t) => {
  const [first, second] = [await ownGateway(t).start(), ownGateway(t)];
  await first.paddock("volume", "create", "kept");
  await first.paddock("run", "--volume", "kept:/kept", "echo safe >/kept/file");
  const backup = `${first.scratch()}/backup`;
  await first.paddock("backup", "create", backup);
  await second.paddock("backup", "restore", backup);
  await second.start();
  assert.equal(await second.paddock("run", "--volume", "kept:/kept", "cat /kept/file"), "safe");
});

test("a folder shows live, is read-only by default, and new files belong to its owner", async () => {
  const folder = gateway.scratch();
  fs.chownSync(folder, 1234, 2345);
  const reader = await made("--mount", `${folder}:/shown`);
  fs.writeFileSync(`${folder}/late`, "live");
  assert.equal(await reader.sh("cat /shown/late"), "live");
  assert.match((await reader.exec("touch /shown/new")).stderr, /Read-only/);

  for (const profile of ["default", "unprivileged"]) {
    const writer = await (
      await made("--profile", profile, "--mount", `${folder}:/out:rw`)
    ).startCounter();
    await (await writer.fork()).sh(`mkdir /out/${profile}; echo x >/out/${profile}/file`);
    const { uid, gid } = fs.statSync(`${folder}/${profile}/file`);
    assert.deepEqual([uid, gid], [1234, 2345]);
  }
  await gateway.reboot();
  assert.equal(await reader.sh("cat /shown/default/file"), "x");
  await gateway.deleteAll();
  assert.equal(fs.readFileSync(`${folder}/late`, "utf8"), "live");
});

test("a sandbox forks with its memory whatever flags its folder is mounted with", async (t) => {
  const own = ownGateway(t);
  const folder = own.scratch();
  // In a mount namespace of the gateway's own, with /run as systemd mounts it.
  const mounts = `mount -t tmpfs -o noexec,nosuid,nodev tmpfs /run; mount --bind ${folder} ${folder}
    mount -o remount,bind,noexec,noatime ${folder}`;
  own.install();
  fs.writeFileSync(
    `${own.folder}/start`,
    `#!/bin/sh\nexec unshare --mount sh -ec '${mounts}; exec "$0" "$@"' ${own.binary} "$@"`,
    { mode: 0o755 },
  );
  own.binary = `${own.folder}/start`;
  await own.start();
  const box = own.sandbox(await own.paddock("new", "--mount", `${folder}:/shown`));
  await box.startCounter();
  assert.equal(await (await box.fork()).count(), 1);
});

test("bringing a project in writes nothing to a mount", async () => {
  const project = writeFiles(gateway.scratch(), { "data/x": "project", main: "" });
  const data = writeFiles(gateway.scratch(), { x: "precious" });
  const box = await made("--from", project, "--mount", `${data}:/workspace/data:rw`);
  await gateway.shell(`echo later >data/x; touch added; paddock push ${box.name}`, project);
  assert.equal(await box.sh("ls | xargs; cat data/x"), "added data main\nprecious");
  assert.match(
    await refusal("new", "--from", project, "--mount", `${data}:/work:rw`),
    /another path/,
  );
  assert.deepEqual(fs.readdirSync(data), ["x"]);
  await gateway.deleteAll();
});

test("a root who may mount cannot make a read-only folder or volume writable", async () => {
  await gateway.paddock("volume", "create", "fixed");
  const box = await made(
    "--profile",
    "nesting",
    "--mount",
    `${gateway.scratch()}:/folder`,
    "--volume",
    "fixed:/volume:ro",
  );
  for (const path of ["/folder", "/volume"]) {
    await box.sh(`mount --bind ${path} /mnt`);
    assert.notEqual(
      (
        await box.exec(
          `mount -o remount,bind,rw ${path}; mount -o remount,bind,rw /mnt; touch ${path}/x || touch /mnt/x`,
        )
      ).exit_code,
      0,
    );
  }
  await box.delete();
  await gateway.paddock("volume", "rm", "fixed");
});

test("no tool mounts a folder, and no folder shows the gateway's state", async (t) => {
  const folder = gateway.scratch();
  const { call, close } = await connect(gateway, {
    era: "modern",
    transport: "stdio",
    cwd: folder,
  });
  t.after(close);
  for (const args of [{ volumes: [`${folder}:/a`] }, { folders: [`${folder}:/a`] }])
    await assert.rejects(call("sandbox_create", args), /--mount|folders/);
  await assert.rejects(
    gateway.create({ folders: ["fld_0123456789abcdefghij:/a"], wait: true }),
    /--mount/,
  );
  for (const path of ["/", gateway.folder, `${gateway.state}/host`])
    assert.match(await refusal("new", "--mount", `${path}:/a`), /own state/);
  assert.match(
    await refusal("new", "--mount", `${folder}/missing:/a`),
    /No such file|does not exist/,
  );
  await gateway.deleteAll();
});

test("the guide's mounts print what they show", async () => {
  const folder = gateway.scratch();
  for (const place of [
    ["volumes.md", "Volumes"],
    ["volumes.md", "Folders of this machine"],
  ])
    assert.match(await gateway.shell(example(...place), folder), shownOutput(...place));
});
