import assert from "node:assert/strict";
import { test } from "node:test";
import * as e2b from "e2b";
import { Sandbox as OldSandbox } from "e2b-2.45";
import { example } from "../e2e/support/guides.mjs";
import { until } from "../e2e/support/wait.mjs";
import {
  allOf,
  api,
  assertNear,
  created,
  e2bGateway,
  secondsLeft,
  sh,
  startEchoServer,
  viewOf,
  visit,
} from "./support.mjs";

const { Sandbox, SandboxNotFoundError } = e2b;
const gateway = e2bGateway({
  settings: '[profiles.tools]\nenv = { FROM = "profile" }\non_create = ["touch made"]',
});
const stateOf = async (sandbox) => (await sandbox.getInfo()).state;
const counter = "n=0; while :; do n=$((n + 1)); echo $n >/tmp/count; sleep 0.05; done";

async function startCounter(sandbox) {
  const { pid } = await sandbox.commands.run(counter, { background: true, timeoutMs: 0 });
  return async (other) => (await other.commands.list()).some((one) => one.pid === pid);
}

test("the manual's set-up and program work, and give the same key each time", async () => {
  assert.match(process.env.E2B_API_KEY, /^e2b_[0-9a-f]{40}$/);
  const program = example("e2b.md", "Setting up", "js");
  const output = await gateway.shell(
    `${example("e2b.md", "Setting up")}
     ${example("../README.md", "Run code that was written for E2B")}
     echo $E2B_API_KEY
     ${process.execPath} --input-type=module <<'END'\n${program}\nEND`,
    import.meta.dirname,
  );
  assert.equal(output, `${process.env.E2B_API_KEY}\nuser`);
});

test("a sandbox has E2B's user, variables and details, and is an ordinary one too", async (t) => {
  const options = { metadata: { a: "b" }, envs: { OPENAI_API_KEY: "mine" }, timeoutMs: 100_000 };
  const sandbox = await created(t, Sandbox, options);
  assert.match(sandbox.sandboxId, /^[a-z0-9]+$/);
  assert.equal(
    await sh(
      sandbox,
      "echo $(whoami) $PWD $HOME $OPENAI_API_KEY $E2B_SANDBOX $E2B_TEMPLATE_ID $(sudo whoami)",
    ),
    "user /home/user /home/user mine true base root",
  );
  assert.equal(await sh(sandbox, "echo $E2B_SANDBOX_ID"), sandbox.sandboxId);
  await sh(sandbox, "touch /code/x /usr/local/bin/x; which gh git curl gcc node pip ss pgrep");
  const { startedAt, endAt, ...info } = await sandbox.getInfo();
  assert.equal(endAt - startedAt, 100_000);
  assert.partialDeepStrictEqual(info, {
    sandboxId: sandbox.sandboxId,
    templateId: "base",
    state: "running",
    metadata: { a: "b" },
    cpuCount: 2,
    lifecycle: { onTimeout: "kill", autoResume: false },
  });

  const { name, labels } = await viewOf(gateway, sandbox);
  assert.deepEqual(labels, { a: "b" });
  assert.equal(await gateway.sandbox(name).sh("ls /code"), "x");
  const { executions } = await gateway.rest("GET", "/executions", { sandbox: name });
  assert.ok(
    executions.some(({ code, user }) => code === "echo $E2B_SANDBOX_ID" && user === "user"),
  );
  const audit = JSON.stringify(await gateway.rest("GET", "/audit"));
  assert.match(audit, /job_start/);
  assert.doesNotMatch(audit, /mine/);
});

test("kill ends it, and cuts off what waits on it", async () => {
  const sandbox = await Sandbox.create();
  const waiting = await sandbox.commands.run("sleep 100", { background: true });
  assert.equal(await sandbox.isRunning(), true);
  assert.equal(await sandbox.kill(), true);
  await assert.rejects(waiting.wait(), e2b.SandboxNotRunningError);
  assert.equal(await sandbox.isRunning(), false);
  assert.equal(await Sandbox.kill(sandbox.sandboxId), false);
  for (const call of ["connect", "getInfo", "getMetrics", "pause", "createSnapshot", "fork"])
    await assert.rejects(Sandbox[call](sandbox.sandboxId), SandboxNotFoundError, call);
  await assert.rejects(sandbox.setTimeout(1000), SandboxNotFoundError);
  await assert.rejects(sandbox.files.read("x"), e2b.SandboxNotRunningError);
});

test("a timeout ends it however busy it is, and connect only lengthens that", async (t) => {
  const sandbox = await created(t, Sandbox);
  assertNear(await secondsLeft(sandbox), 300);
  await Sandbox.connect(sandbox.sandboxId, { timeoutMs: 50_000 });
  assertNear(await secondsLeft(sandbox), 300);
  await sandbox.connect({ timeoutMs: 900_000 });
  assertNear(await secondsLeft(sandbox), 900);
  const busy = sandbox.commands.run("sleep 100");
  await sandbox.setTimeout(1000);
  await assert.rejects(busy, e2b.SandboxNotRunningError);
});

test("a pause keeps processes and has no timeout, unless only files are wanted", async (t) => {
  const sandbox = await created(t, Sandbox);
  const counts = await startCounter(sandbox);
  assert.deepEqual([await sandbox.pause(), await sandbox.pause()], [true, false]);
  assert.deepEqual([await stateOf(sandbox), await sandbox.isRunning()], ["paused", false]);
  assert.equal((await viewOf(gateway, sandbox)).expires_at, undefined);
  await assert.rejects(sandbox.commands.run("true"), e2b.SandboxNotRunningError);
  await assert.rejects(sandbox.fork(), /409/);

  await Sandbox.connect(sandbox.sandboxId, { timeoutMs: 70_000 });
  assertNear(await secondsLeft(sandbox), 70);
  assert.equal(await counts(sandbox), true);
  for (const [pause, resume] of [
    [{ mode: "filesystem" }, {}],
    [{}, { onResume: "reboot" }],
  ]) {
    const again = await startCounter(sandbox);
    await sandbox.betaPause(pause);
    await sandbox.connect(resume);
    assert.deepEqual(
      [await again(sandbox), await sandbox.files.exists("/tmp/count")],
      [false, true],
    );
  }
});

test("no timeout that is set during a pause outlasts it", async (t) => {
  const sandbox = await created(t, Sandbox);
  let isPaused = false;
  const pausing = sandbox.pause().then(() => (isPaused = true));
  while (!isPaused)
    await sandbox
      .setTimeout(60_000)
      .catch((error) => assert.ok(error instanceof e2b.NotFoundError));
  await pausing;
  assert.equal((await viewOf(gateway, sandbox)).expires_at, undefined);
});

test("it can pause at its timeout, and resume at a request", async (t) => {
  const lifecycle = { onTimeout: "pause", autoResume: true };
  const [lazy, manual, cold] = await Promise.all(
    [lifecycle, { onTimeout: "pause" }, { onTimeout: { action: "pause", mode: "filesystem" } }].map(
      (lifecycle) => created(t, Sandbox, { lifecycle }),
    ),
  );
  await startEchoServer(lazy, 8000);
  const counts = await startCounter(cold);
  for (const sandbox of [lazy, manual, cold]) await sandbox.setTimeout(1000);
  for (const sandbox of [lazy, manual, cold])
    await until(async () => (await stateOf(sandbox)) === "paused", "the pause");
  assert.deepEqual((await lazy.getInfo()).lifecycle, lifecycle);

  assert.equal((await visit(`http://${manual.getHost(8000)}`)).status, 502);
  assert.equal((await visit(`http://${lazy.getHost(8000)}`)).status, 200);
  assertNear(await secondsLeft(lazy), 300);
  await lazy.pause();
  assert.deepEqual(await Promise.all([sh(lazy, "echo 1"), sh(lazy, "echo 2")]), ["1", "2"]);
  assert.equal(await counts(await cold.connect()), false);
});

test("forks have its memory, variables and metadata, and ids of their own", async (t) => {
  const sandbox = await created(t, Sandbox, { envs: { A: "1" }, metadata: { kind: "parent" } });
  const counts = await startCounter(sandbox);
  const forks = await sandbox.fork({ count: 2, timeoutMs: 60_000 });
  for (const fork of forks) {
    t.after(() => fork.kill());
    assert.equal(await counts(fork), true);
    assert.equal(await sh(fork, "echo $A $E2B_SANDBOX_ID"), `1 ${fork.sandboxId}`);
    assert.deepEqual((await fork.getInfo()).metadata, { kind: "parent" });
    assertNear(await secondsLeft(fork), 60);
  }
  assert.equal(new Set([sandbox, ...forks].map(({ sandboxId }) => sandboxId)).size, 3);
  assertNear(await secondsLeft(sandbox), 300);
});

test("a snapshot outlives its sandbox, and its sandboxes outlive it", async (t) => {
  const source = await Sandbox.create({ envs: { A: "1" } });
  const counts = await startCounter(source);
  const whole = await source.createSnapshot();
  const files = await source.createSnapshot({ name: "files:v1", mode: "filesystem" });
  assert.deepEqual(files.names, ["default/files:v1"]);
  assert.deepEqual(await allOf(source.listSnapshots({ limit: 1 })), [files, whole]);
  await source.kill();
  assert.deepEqual(await allOf(Sandbox.listSnapshots({ name: "files" })), [files]);

  const [warm, cold] = [
    await created(t, Sandbox, whole.snapshotId),
    await created(t, Sandbox, "files:v1"),
  ];
  for (const { snapshotId } of [whole, files]) {
    assert.equal(await Sandbox.deleteSnapshot(snapshotId), true);
    assert.equal(await Sandbox.deleteSnapshot(snapshotId), false);
  }
  assert.deepEqual([await counts(warm), await counts(cold)], [true, false]);
  assert.equal(await sh(warm, "echo $A $USER"), "1 user");
  await cold.pause();
  assert.ok(await (await cold.connect()).files.exists("/tmp/count"));
});

test("the list has filters, both orders and pages", async (t) => {
  const metadata = { "a b": "c&d=%20+é" };
  const ids = [];
  for (let count = 0; count < 3; ++count)
    ids.push((await created(t, Sandbox, { metadata })).sandboxId);
  const other = await created(t, Sandbox, "tools");
  await Sandbox.pause(ids[1]);
  const listed = async (query, more) =>
    (await allOf(Sandbox.list({ query, ...more }))).map(({ sandboxId }) => sandboxId);

  assert.deepEqual(await listed({ metadata }, { limit: 2 }), ids.toReversed());
  assert.deepEqual(await listed({ metadata }, { limit: 1, order: "asc" }), ids);
  assert.deepEqual(await listed({ metadata, state: ["paused"] }), [ids[1]]);
  assert.deepEqual(await listed({ metadata: { ...metadata, more: "x" } }), []);
  assert.deepEqual(await listed({ template: "tools" }), [other.sandboxId]);
  const { startedAt } = await Sandbox.getInfo(ids[2]);
  assert.deepEqual(await listed({ metadata, startedAfter: startedAt }), [ids[2]]);
  for (const more of [{ limit: 0 }, { limit: 101 }, { nextToken: "!" }, { order: "up" }])
    await assert.rejects(listed({}, more), /400/);
});

test("a profile or an image serves as a template, and a name as an id", async (t) => {
  assert.equal(
    await sh(await created(t, Sandbox, "tools"), "echo $USER $FROM $PWD/*"),
    "root profile /workspace/made",
  );
  await assert.rejects(Sandbox.create("bsae"), /404: template "bsae" not found.*base/);

  const box = await gateway.create({ name: "mine" });
  t.after(() => box.delete());
  await box.write("file", "text");
  await box.stop();
  const connected = await Sandbox.connect("mine");
  assert.equal(await connected.files.read("file"), "text");
  assert.equal((await box.rest("GET", "")).expires_at, undefined);
  assert.equal((await visit(`http://${connected.getHost(8000)}`)).status, 502);
});

test("metrics follow what it uses", async (t) => {
  const sandbox = await created(t, Sandbox);
  await sandbox.commands.run("python3 -c 'x = bytearray(b\"x\") * 100_000_000\nwhile True: pass'", {
    background: true,
  });
  const isBusy = ({ memUsed, cpuUsedPct }) => memUsed > 1e8 && cpuUsedPct > 5;
  const sample = await until(
    async () => (await sandbox.getMetrics()).find(isBusy),
    "a busy sample",
  );
  assert.partialDeepStrictEqual(sample, { cpuCount: 2, memTotal: 4e9 });
  const at = sample.timestamp;
  assert.deepEqual(await sandbox.getMetrics({ start: at, end: at }), [sample]);
  assert.deepEqual(await sandbox.getMetrics({ end: new Date(1000) }), []);
});

test("an idempotency key gives the first sandbox again", async (t) => {
  const first = await created(t, Sandbox, { idempotencyKey: "once" });
  assert.equal((await Sandbox.create({ idempotencyKey: "once" })).sandboxId, first.sandboxId);
  await assert.rejects(Sandbox.create({ idempotencyKey: "once", metadata: { a: "b" } }), /409/);
});

test("what is not offered is named, and bad input is refused", async () => {
  const before = await gateway.list();
  for (const [options, message] of [
    [{ mcp: {} }, /501.*MCP gateway/],
    [{ iam: { tokens: { a: { audience: "b", tokenType: "c" } } } }, /501.*iam/],
    [{ network: { egressProxy: { address: "example.com:1080" } } }, /501.*egressProxy/],
    [{ network: { dnsServers: ["192.0.2.1"] } }, /501.*dnsServers/],
    [{ network: { denyOut: ["1.2.3"] } }, /400.*1\.2\.3/],
    [{ envs: { "A=B": "c" } }, /400.*variable/],
    [{ timeoutMs: -5000 }, /400.*timeout/],
    [{ volumeMounts: { "/data": "missing" } }, /404.*no volume/],
  ])
    await assert.rejects(Sandbox.create(options), message);
  await assert.rejects(
    Sandbox.create({ apiKey: `e2b_${"0".repeat(40)}` }),
    e2b.AuthenticationError,
  );
  const response = await api("GET", "/teams");
  assert.equal(response.status, 501);
  assert.match((await response.json()).message, /GET \/teams/);
  assert.deepEqual(await gateway.list(), before);
});

test("the SDK 2.45 works through the old routes", async (t) => {
  const sandbox = await created(t, OldSandbox, { metadata: { old: "yes" }, secure: false });
  await sandbox.files.write("a", "old");
  await sandbox.pause();
  assert.equal(await sh(await OldSandbox.connect(sandbox.sandboxId), "cat a"), "old");
  assert.equal(await (await fetch(await sandbox.downloadUrl("a"))).text(), "old");
  const listed = await allOf(OldSandbox.list({ query: { metadata: { old: "yes" } } }));
  assert.deepEqual(
    listed.map(({ sandboxId }) => sandboxId),
    [sandbox.sandboxId],
  );
});

test("a handle, a signed URL and a running command outlast the gateway", async (t) => {
  const sandbox = await created(t, Sandbox);
  const counts = await startCounter(sandbox);
  const url = await sandbox.downloadUrl("/etc/hostname");
  await gateway.crash();
  await gateway.start();
  assert.equal(await counts(sandbox), true);
  assert.equal((await fetch(url)).status, 200);
});
