import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import * as e2b from "e2b";
import { keepPoolStill } from "../e2e/support/disks.mjs";
import { until } from "../e2e/support/wait.mjs";
import { created, e2bGateway, sh } from "./support.mjs";

const { FileNotFoundError, InvalidArgumentError, Sandbox } = e2b;
let sandbox, files;
const gateway = e2bGateway({
  settings: '[profiles.tiny]\ndisk = "50MB"',
  async started() {
    sandbox = await Sandbox.create();
    ({ files } = sandbox);
  },
});
const namesIn = async (...args) => (await files.list(...args)).map(({ name }) => name);

// A call of the file system service that only the SDK for Python makes.
async function rpc(method, request) {
  const response = await fetch(`${process.env.E2B_SANDBOX_URL}/filesystem.Filesystem/${method}`, {
    method: "POST",
    headers: {
      "Content-Type": "application/json",
      "E2b-Sandbox-Id": sandbox.sandboxId,
      "X-Access-Token": sandbox.envdAccessToken,
    },
    body: JSON.stringify(request),
  });
  return response.json();
}

test("every form of upload gives the same bytes back, in every format", async () => {
  const bytes = Buffer.concat([randomBytes(3_000_000), Buffer.from("\r\n--\r\n\r\n")]);
  for (const [data, options] of [
    [new Blob([bytes]), {}],
    [bytes, { useOctetStream: true }],
    [bytes, { gzip: true }],
    [new Blob([bytes]).stream(), {}],
  ]) {
    const written = await files.write("a/b c/é?.bin", data, options);
    assert.partialDeepStrictEqual(written, {
      name: "é?.bin",
      type: "file",
      path: "/home/user/a/b c/é?.bin",
    });
    assert.ok(bytes.equals(await files.read(written.path, { format: "bytes", gzip: true })));
    await files.remove("a");
  }
  const written = await files.writeFiles([
    { path: "many/one", data: "1" },
    { path: "/tmp/many; two", data: "" },
  ]);
  assert.deepEqual(
    written.map(({ path }) => path),
    ["/home/user/many/one", "/tmp/many; two"],
  );
  assert.equal(await files.read("/tmp/many; two"), "");
  assert.equal(await (await files.read("~/many/one", { format: "blob" })).text(), "1");
  assert.equal(await new Response(await files.read("many/one", { format: "stream" })).text(), "1");
});

test("files are used as root, and what is made is the user's", async () => {
  await files.write("/etc/new/file", "x");
  await files.write("own", "x", { user: "root" });
  assert.equal(
    await sh(sandbox, "sudo stat -c '%U:%G %a' /etc/new /etc/new/file /root/own"),
    "user:user 755\nuser:user 644\nroot:root 644",
  );
  assert.match(await files.read("/etc/shadow"), /^root:/);
  assert.match(await files.read("/proc/version"), /^Linux.*\n$/);
  assert.match(await files.read("/proc/meminfo"), /^MemTotal[^]*\n$/);
  assert.equal(await files.read("/sys/class/net/lo/mtu"), "65536\n");
  for (const call of ["read", "list", "makeDir", "getInfo"])
    await assert.rejects(files[call]("x", { user: "stranger" }), e2b.AuthenticationError, call);
});

test("entries are described, listed, made, moved and removed", async () => {
  assert.deepEqual([await files.makeDir("tree/b/c"), await files.makeDir("tree/b")], [true, false]);
  await files.write("tree/b.txt", "four", { metadata: { "My-Key": "a b" } });
  await sh(sandbox, "cd tree; ln -s b.txt link; ln -s nowhere dangling; mkfifo fifo");
  assert.deepEqual(await namesIn("tree"), ["b", "b.txt", "dangling", "link"]);
  assert.deepEqual(await namesIn("tree", { depth: 5 }), ["b", "c", "b.txt", "dangling", "link"]);

  const { modifiedTime, ...info } = await files.getInfo("./tree/../tree/b.txt");
  assert.ok(Math.abs(modifiedTime - Date.now()) < 60_000);
  assert.deepEqual(info, {
    name: "b.txt",
    type: "file",
    path: "/home/user/tree/b.txt",
    size: 4,
    mode: 0o644,
    permissions: "-rw-r--r--",
    owner: "user",
    group: "user",
    symlinkTarget: undefined,
    metadata: { "my-key": "a b" },
  });
  assert.partialDeepStrictEqual(await files.getInfo("tree/link"), {
    type: "symlink",
    symlinkTarget: info.path,
  });
  assert.partialDeepStrictEqual(await files.getInfo("tree/b/"), {
    type: "dir",
    permissions: "drwxr-xr-x",
  });

  // The workspace is another mount.
  for (const [from, to] of [
    ["tree", "/workspace/new/tree"],
    ["/workspace/new/tree", "moved"],
  ])
    assert.equal((await files.rename(from, to)).type, "dir");
  assert.deepEqual((await files.getInfo("moved/b.txt")).metadata, info.metadata);
  await files.write("moved/link", "through");
  assert.partialDeepStrictEqual(await files.getInfo("moved/b.txt"), {
    size: 7,
    metadata: undefined,
  });
  for (let count = 0; count < 2; ++count) await files.remove("moved");
  assert.deepEqual(
    [await files.exists("moved"), await files.exists("/etc/passwd/x")],
    [false, false],
  );
});

test("a large folder is listed whole", async () => {
  await sh(sandbox, "mkdir large; cd large; seq 5000 | xargs touch");
  assert.equal((await files.list("large")).length, 5000);
});

test("mistakes get the errors that the SDK expects", async (t) => {
  for (const call of ["read", "list", "getInfo"])
    await assert.rejects(files[call]("missing"), FileNotFoundError, call);
  await assert.rejects(files.rename("missing", "other"), FileNotFoundError);
  await assert.rejects(files.watchDir("missing", assert.fail), FileNotFoundError);
  for (const refused of [
    () => files.read("/etc"),
    () => files.write("/etc", "x"),
    () => files.list("/etc/passwd"),
    () => files.makeDir("/etc/passwd"),
    () => files.watchDir("/etc/passwd", assert.fail),
    () => files.remove(""),
  ])
    await assert.rejects(refused(), InvalidArgumentError);
  await keepPoolStill(t, gateway);
  const tiny = await created(t, Sandbox, "tiny");
  await assert.rejects(
    tiny.files.write("big", randomBytes(80e6), { useOctetStream: true }),
    e2b.NotEnoughSpaceError,
  );
});

test("a watch tells of every kind of change, also below new folders and after a fork", async (t) => {
  await files.write("watched/old", "1");
  const seen = [];
  const options = { recursive: true, includeEntry: true, allowNetworkMounts: true };
  const watch = await files.watchDir("watched", (event) => seen.push(event), options);
  const causes = async (action, ...expected) => {
    await action;
    await until(() => seen.length >= expected.length, expected.join());
    const events = seen.splice(0);
    assert.deepEqual(
      events.map(({ type, name }) => `${type} ${name}`),
      expected,
    );
    return events;
  };
  const [{ entry }] = await causes(files.write("watched/old", "22"), "write old");
  assert.equal(entry.size, 2);
  await causes(files.write("watched/new", "1"), "create new", "write new");
  await causes(sh(sandbox, "mkdir -p watched/a/b"), "create a", "create a/b");
  for (const fork of await sandbox.fork()) t.after(() => fork.kill());
  await causes(sh(sandbox, "echo >watched/a/b/c"), "create a/b/c", "write a/b/c");
  await causes(sh(sandbox, "chmod 600 watched/new"), "chmod new");
  await causes(files.rename("watched/new", "watched/newer"), "rename new", "create newer");
  await causes(files.remove("watched/newer"), "remove newer");
  await watch.stop();

  const ended = Promise.withResolvers();
  await files.watchDir("watched", assert.fail, { timeoutMs: 200, onExit: ended.resolve });
  assert.ok((await ended.promise) instanceof e2b.TimeoutError);
});

test("a watcher can be polled", async () => {
  await files.makeDir("polled/sub");
  const watcher = await rpc("CreateWatcher", { path: "polled" });
  await sh(sandbox, "mkdir polled/sub/unseen polled/seen");
  const events = await until(
    async () => (await rpc("GetWatcherEvents", watcher)).events[0],
    "events",
  );
  assert.deepEqual(events, { name: "seen", type: "EVENT_TYPE_CREATE" });
  assert.deepEqual(await rpc("RemoveWatcher", watcher), {});
  assert.equal((await rpc("GetWatcherEvents", watcher)).code, "not_found");
});

test("a signed URL serves one path, in one direction, until it expires", async () => {
  const form = new FormData();
  form.append("file", new Blob(["<script>0123"]), "ignored");
  const upload = await sandbox.uploadUrl("page.html", { useSignatureExpiration: 60 });
  const options = { method: "POST", body: form, headers: { Origin: "https://example.com" } };
  assert.equal((await fetch(upload, options)).status, 200);

  const download = await sandbox.downloadUrl("page.html");
  const part = await fetch(download, { headers: { Range: "bytes=8-9" } });
  assert.deepEqual([part.status, await part.text()], [206, "01"]);
  assert.match(part.headers.get("Content-Security-Policy"), /^sandbox /);
  for (const [url, method] of [
    [upload, "GET"],
    [download, "POST"],
    [download.replace("page.html", "other"), "GET"],
    [`${download}&username=root`, "GET"],
    [download.replace(/&signature=.*/, ""), "GET"],
  ])
    assert.equal((await fetch(url, { method })).status, 401, url);
  const expired = await fetch(
    await sandbox.downloadUrl("page.html", { useSignatureExpiration: -5 }),
  );
  assert.deepEqual(await expired.json(), { code: 401, message: "signature is already expired" });
});
