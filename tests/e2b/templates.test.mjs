import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import * as e2b from "e2b";
import { writeFiles } from "../e2e/support/folders.mjs";
import { busybox } from "../e2e/support/oci.mjs";
import { startRegistry } from "../e2e/support/registry.mjs";
import { until } from "../e2e/support/wait.mjs";
import { created, e2bGateway, sh, visit } from "./support.mjs";

const { BuildError, Sandbox, Template, Volume } = e2b;
const registry = await startRegistry();
const gateway = e2bGateway({
  settings: `[profiles.default]\negress = { default = "deny", allow = ["${registry.address}"] }`,
});
const withFiles = (files) => Template({ fileContextPath: writeFiles(gateway.scratch(), files) });

test("a build has files, users, folders and variables as its steps say, and logs", async (t) => {
  const context = writeFiles(gateway.scratch(), {
    "one.txt": "1",
    "src/a/two.js": "2",
    "src/three.md": "3",
  });
  fs.symlinkSync("one.txt", `${context}/link`);
  const template = Template({ fileContextPath: context })
    .fromBaseImage()
    .copy("one.txt", "first")
    .copy(["one.txt", "link"], "/opt/files/", { user: "root", mode: 0o600, gzip: false })
    .setEnvs({ A: "it's `a` $(b)", PATH: "/extra:$PATH", WHO: "builder", APP: "/app" })
    .setUser("$WHO")
    .setWorkdir("${APP}")
    .copy("src/*.md", "$APP/only.md")
    .makeDir("/usr/local/later", { user: "root" })
    .copy("src", "all")
    .copy("src/**/*.js", "some")
    .runCmd("echo $(whoami) $PWD >who; echo said $A")
    .makeDir("/made", { user: "root" });
  const logs = [];
  const options = { cpuCount: 1, memoryMB: 512, onBuildLogs: ({ message }) => logs.push(message) };
  assert.equal(await Template.exists("mine"), false);
  const { templateId } = await Template.build(template, "mine", options);
  assert.ok(logs.includes("said it's `a` $(b)"), logs.join("\n"));
  assert.deepEqual(
    [await Template.exists("mine"), await Template.aliasExists("base")],
    [true, true],
  );
  assert.deepEqual(await gateway.list(), []);

  const sandbox = await created(t, Sandbox, templateId);
  assert.partialDeepStrictEqual(await sandbox.getInfo(), {
    cpuCount: 1,
    memoryMB: 512,
    name: "mine",
  });
  assert.equal(
    await sh(sandbox, "cat who; echo $USER $PWD $A ${PATH:0:17}"),
    "builder /app\nbuilder /app it's `a` $(b) /extra:/usr/local",
  );
  assert.equal(
    await sh(
      sandbox,
      "find /home/user/first /opt/files all some ! -type d -printf '%p %u %m\\n' | sort",
    ),
    [
      "/home/user/first user 644",
      "/opt/files/link root 777",
      "/opt/files/one.txt root 600",
      "all/a/two.js builder 644",
      "all/three.md builder 644",
      "some/a/two.js builder 644",
    ].join("\n"),
  );
  assert.equal(await sh(sandbox, "cp only.md /usr/local/later; cat /usr/local/later/only.md"), "3");
  assert.equal(await gateway.paddock("run", "--image", "mine", "cat /app/who"), "builder /app");
});

test("sandboxes begin with the start command running, also those of a derived template", async (t) => {
  const server = "echo $GREETING >>index.html; exec python3 -m http.server 8000";
  const base = Template()
    .fromTemplate("base")
    .setEnvs({ GREETING: "hello" })
    .setStartCmd(server, e2b.waitForPort(8000));
  await Template.build(base, "server");
  await Template.build(
    Template().fromTemplate("server").runCmd("echo more >index.html").setWorkdir("/app"),
    "derived",
  );
  const volume = await Volume.create("other-mounts");
  for (const [template, options, page] of [
    ["server", {}, "hello\n"],
    ["derived", {}, "more\nhello\n"],
    // Its memory does not fit other mounts, so the command runs again.
    ["server", { volumeMounts: { "/data": volume } }, "hello\nhello\n"],
  ]) {
    const sandbox = await created(t, Sandbox, template, options);
    assert.equal((await visit(`http://${sandbox.getHost(8000)}`)).body, page);
  }
});

test("tags name builds", async (t) => {
  const saying = (text) => Template().fromBaseImage().runCmd(`echo ${text} >said`);
  const saidBy = async (name) => sh(await created(t, Sandbox, name), "cat said");
  const first = await Template.build(saying("one"), "tagged:v1", { tags: ["latest"] });
  const second = await Template.buildInBackground(saying("two"), "tagged");
  await until(async () => (await Template.getBuildStatus(second)).status === "ready", "the build");
  assert.deepEqual((await Template.getBuildStatus(second, { logsOffset: 1000 })).logEntries, []);
  assert.deepEqual(await Template.assignTags("tagged:v1", "stable"), {
    buildId: first.buildId,
    tags: ["stable"],
  });
  await Template.removeTags("tagged", "v1");
  assert.deepEqual(
    (await Template.getTags(first.templateId)).map(({ tag, buildId }) => [tag, buildId]),
    [
      ["default", second.buildId],
      ["latest", first.buildId],
      ["stable", first.buildId],
    ],
  );
  for (const [name, said] of [
    ["tagged", "two"],
    ["tagged:stable", "one"],
    ["tagged:latest", "one"],
    [`tagged:${first.buildId}`, "one"],
  ])
    assert.equal(await saidBy(name), said);
  await assert.rejects(Sandbox.create("tagged:v1"), /404/);
  await assert.rejects(Template.assignTags("tagged", ":x"), e2b.TemplateError);
});

test("a build that fails says where, and leaves nothing", async () => {
  const before = await gateway.list();
  for (const [template, message] of [
    [
      Template().fromBaseImage().runCmd("true").runCmd("exit 4"),
      /failed to run command 'exit 4': exit status 4/,
    ],
    [Template().fromTemplate("missing"), /template "missing" not found/],
    [
      Template().fromBaseImage().setStartCmd("exit 5", "false"),
      /start command failed: exit status 5/,
    ],
    [Template().fromImage("a/b", { username: "a", password: "b" }), /501.*credentials/],
  ])
    await assert.rejects(
      Template.build(template, "broken"),
      (error) => error instanceof BuildError && message.test(error.message),
    );
  await assert.rejects(Template.build(Template(), "no name"), /400/);
  assert.deepEqual(
    [await Template.exists("broken"), (await gateway.list()).length],
    [false, before.length],
  );
});

test("a Dockerfile on an image from a registry gets E2B's user", async (t) => {
  await registry.push(gateway, "tiny", [busybox], ["PATH=/bin"]);
  const dockerfile = `FROM ${registry.inside}/tiny\nCOPY file /file\nRUN echo built >>/file`;
  await Template.build(withFiles({ file: "copied\n" }).fromDockerfile(dockerfile), "pulled");
  assert.equal(await Template.exists(`${registry.inside}/tiny`), false);
  assert.equal(
    await sh(await created(t, Sandbox, "pulled"), "cat /file; whoami"),
    "copied\nbuilt\nuser",
  );
});

test("a volume's files can be used with a sandbox and without one", async (t) => {
  const volume = await Volume.create("My_data");
  await assert.rejects(Volume.create("My_data"), /409/);
  await assert.rejects(Volume.create("a/b"), /400/);
  assert.partialDeepStrictEqual(await Volume.list(), [
    { volumeId: volume.volumeId, name: "My_data" },
  ]);
  await assert.rejects(volume.writeFile("/a/b/file", "x"), e2b.VolumePathNotFoundError);
  assert.partialDeepStrictEqual(await volume.makeDir("/a/b", { force: true, mode: 0o750 }), {
    type: "directory",
    mode: 0o750,
  });
  const written = await volume.writeFile("/a/b/file", "outside");
  assert.partialDeepStrictEqual(written, { name: "file", path: "/a/b/file", size: 7, uid: 1000 });
  await assert.rejects(volume.writeFile("/a/b/file", "x"), /409/);

  const sandbox = await Sandbox.create({ volumeMounts: { "/mnt/data": volume } });
  t.after(() => sandbox.kill());
  assert.deepEqual((await sandbox.getInfo()).volumeMounts, [
    { name: "My_data", path: "/mnt/data" },
  ]);
  await sh(sandbox, "cd /mnt/data; echo -n ' inside' >>a/b/file; ln -s a link");
  const again = await Volume.connect(volume.volumeId);
  assert.equal(await again.readFile("../../a/b/file"), "outside inside");
  assert.deepEqual(
    (await again.list("/", { depth: 2 })).map(({ path, type }) => `${type} ${path}`),
    ["directory /a", "directory /a/b", "symlink /link"],
  );
  assert.partialDeepStrictEqual(await again.updateMetadata("/a", { uid: 7, mode: 0o700 }), {
    uid: 7,
    gid: 1000,
    mode: 0o700,
  });
  await again.remove("/a");
  assert.equal(await again.exists("/a/b"), false);
  await assert.rejects(again.getInfo("/", { token: "wrong" }), e2b.AuthenticationError);

  await assert.rejects(Volume.destroy(volume.volumeId), /409/);
  await sandbox.kill();
  await again.getInfo("/");
  assert.deepEqual(
    [await Volume.destroy(volume.volumeId), await Volume.destroy(volume.volumeId)],
    [true, false],
  );
  await assert.rejects(Volume.getInfo(volume.volumeId), e2b.VolumeNotFoundError);
});

test("the sandbox that serves a volume is in none of E2B's lists, and goes when it is idle", async () => {
  await (await Volume.create("idle")).list("/");
  assert.equal((await gateway.list()).length, 1);
  assert.deepEqual(await Sandbox.list().nextItems(), []);
  await until(async () => (await gateway.list()).length === 0, "its end");
});
