// What an operator of the gateway relies on: metrics, logs, reloads and the activity.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import { test } from "node:test";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { outside } from "./support/servers.mjs";
import { listen, run, until } from "./support/wait.mjs";

const gateway = sharedGateway({ settings: '[gateway]\nlog_format = "json"' });

// As Prometheus's own client library reads them.
async function metrics(of) {
  const script = `import json, sys
from prometheus_client.parser import text_string_to_metric_families as read
print(json.dumps({" ".join([s.name, *s.labels.values()]): s.value for f in read(sys.stdin.read()) for s in f.samples}))`;
  const { stdout, stderr } = await run("/usr/bin/python3", ["-c", script], {
    input: await (await of.fetch("/metrics")).text(),
  });
  assert.equal(stderr, "");
  return JSON.parse(stdout);
}

test("metrics count calls and sandboxes, for a key of the default workspace", async () => {
  const box = await gateway.create();
  await box.sh("true");
  await assert.rejects(gateway.sandbox("none").exec("true"));
  await box.stop();
  const seen = await metrics(await gateway.person("scraper", "read-only"));
  const names = [
    "calls_total sandbox_exec ok",
    "calls_total sandbox_exec not_found",
    "call_seconds_bucket sandbox_exec +Inf",
    "sandboxes stopped",
    "sandboxes running",
  ];
  assert.deepEqual(
    names.map((name) => seen[`paddock_${name}`]),
    [1, 1, 2, 1, 0],
  );
  assert.ok(seen.process_resident_memory_bytes > 1e6);
  assert.equal((await fetch(`${gateway.url}/metrics`)).status, 401);
  assert.equal(
    (await (await gateway.person("tenant", "admin", "other")).fetch("/metrics")).status,
    403,
  );
});

test("each line of the log is JSON, and a call's has fields", async () => {
  const box = await gateway.create({ name: "logged" });
  await box.exec("exit 4");
  await until(() => gateway.log.includes("exit 4"), "the line");
  const lines = gateway.log
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.ok(lines.some(({ message }) => /^listening on/.test(message)));
  const { operation, workspace, person, subject } = lines.find(({ result }) => result === "exit 4");
  assert.deepEqual(
    [operation, workspace, person, subject],
    ["sandbox_exec", "default", "admin", "logged"],
  );
});

test("SIGHUP reloads the profiles from a file that only root reads, and a bad one changes nothing", async (t) => {
  const port = await listen(http.createServer((_, response) => response.end("reached")));
  const own = await ownGateway(t).start();
  const box = await own.create();
  const dial = async () => (await box.exec(`curl -s ${outside}:${port}`)).stdout;
  const reload = async (settings, said) => {
    fs.rmSync(own.config);
    fs.writeFileSync(own.config, settings, { mode: 0o600 });
    own.log = "";
    own.process.kill("SIGHUP");
    await until(() => said.test(own.log), "the reload");
  };
  assert.equal(await dial(), "");
  const waiting = box.exec("touch up; until [ -e go ]; do sleep 0.05; done");
  await box.until("[ -e up ]");
  await reload(
    `[profiles.default]\negress.allow = ["127.0.0.1:${port}"]\n[profiles.fresh]\nenv.A = "b"`,
    /reloaded/,
  );
  await box.sh("touch go");
  assert.equal((await waiting).exit_code, 0);
  assert.equal(await dial(), "reached");

  await reload(
    "[profiles.fresh]\nmemroy = 1",
    /keeping the old profiles: .*paddock.toml:2.*memory/,
  );
  const orphan = await own.create({ profile: "fresh" });
  assert.equal(await orphan.sh("echo $A | tee a"), "b");
  assert.equal((await metrics(own)).paddock_reload_failed, 1);
  await reload("", /reloaded/);
  await assert.rejects(orphan.exec("id"), { code: "denied" });
  assert.equal((await orphan.read("a")).stdout, "b\n");
  assert.equal(await dial(), "");
});

test("the activity shows a person their own calls, bounded and without credentials", async () => {
  const [one, other] = [await gateway.person("one"), await gateway.person("other")];
  const box = await one.create();
  await box.write("big", "é".repeat(1e6));
  const { token } = await box.rest("POST", "/token", { audience: "a" });
  const { private_key } = await box.rest("POST", "/ssh/keys");
  await one.fetch(`/v1/sandboxes/${box.name}/exec`, {
    method: "POST",
    headers: { "Paddock-Quiet": "true" },
    body: '{"command": "true", "stdin": "a-password"}',
  });
  await gateway.sandbox(box.name).get();

  const { calls } = await one.rest("GET", "/activity");
  assert.deepEqual(
    calls.map(({ operation }) => operation),
    ["sandbox_create", "sandbox_write_file", "sandbox_token", "sandbox_exec"],
  );
  const all = JSON.stringify(
    await Promise.all(calls.map(({ id }) => one.rest("GET", `/activity/${id}`))),
  );
  assert.ok(all.length < 20_000 && all.includes("éé…"));
  for (const secret of ["a-password", token, private_key.split("\n")[1]])
    assert.ok(!all.includes(secret));
  assert.deepEqual((await other.rest("GET", "/activity")).calls, []);
  await assert.rejects(other.rest("GET", `/activity/${calls[0].id}`), /there is no call/);
  assert.equal((await gateway.rest("GET", `/activity/${calls[0].id}`)).person, "one");
});

test("a viewer who reads nothing holds up no call", async (t) => {
  const box = await gateway.create();
  await box.sh("yes | head -c 50000");
  const { id } = (await gateway.rest("GET", "/activity")).calls.at(-1);
  const viewer = net.connect(new URL(gateway.url).port, "127.0.0.1").pause();
  t.after(() => viewer.destroy());
  viewer.write(
    `GET /v1/activity/${id} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${gateway.token}\r\n\r\n`.repeat(
      1000,
    ),
  );
  for (let count = 0; count < 100; ++count) assert.equal(await box.sh(`echo ${count}`), `${count}`);
});

test("a backup restores sandboxes, memory, images, keys and secrets on an empty machine", async (t) => {
  const settings = '[profiles.default]\nsecret_policy.agent-turn = ["stdin"]';
  const [old, fresh] = [await ownGateway(t).start(), ownGateway(t, { settings })];
  const [asleep, awake] = [
    await old.create({ name: "asleep" }),
    await old.create({ name: "awake" }),
  ];
  await asleep.startCounter();
  await asleep.count();
  await asleep.checkpoint("one");
  await asleep.stop();
  await awake.sh("echo mine >/etc/apt/mine; rm /etc/debian_version; echo work >work");
  await old.paddock("image", "save", "awake", "saved");
  await old.rest("PUT", "/secrets/KEY", { value: "a-secret-value", modes: ["stdin"] });
  const person = await old.person("kept");
  const writer = await awake.background("until [ -e enough ]; do date >>busy; done");

  const [create, restore] = example("running.md", "Backups")
    .replaceAll("sudo ", "")
    .split("\n")
    .filter((line) => line.startsWith("paddock backup"));
  await assert.rejects(old.shell(create), /Stop it for the length of the backup/);
  await old.stop();
  await old.shell(create);
  assert.equal(await old.shell("stat -c %a paddock.tar*"), "600");
  assert.equal(await old.shell("find . -maxdepth 1 -size +3G"), "");
  await assert.rejects(old.shell(restore), /holds a gateway's state already/);
  await old.start();
  await awake.sh("touch enough");
  assert.equal((await awake.wait(writer)).exit_code, 0);
  await old.paddock("reset", "--yes");

  fresh.env.PADDOCK_CACHE = `${fresh.folder}/cache`;
  await assert.rejects(
    fresh.shell("tar -cf other.tar paddock.toml; paddock backup restore other.tar"),
    /is not a backup/,
  );
  await fresh.shell(restore, old.folder);
  await fresh.start();
  assert.equal(
    await fresh
      .sandbox("awake")
      .sh(
        "cat work /etc/apt/mine; ls /etc/apt/apt.conf.d /etc/debian_version | grep -c autoremove",
      ),
    "work\nmine\n1",
  );
  await fresh.sandbox("asleep").start();
  assert.equal(await fresh.sandbox("asleep").count(), 2);
  await fresh.sandbox("asleep").restore("one");
  assert.equal(await (await fresh.sandbox("asleep").fork()).count(), 2);
  assert.equal(
    await (await fresh.as(person.token).create({ image: "saved" })).sh("cat /etc/apt/mine"),
    "mine",
  );
  assert.equal(await fresh.sandbox("awake").sh("cat", { secrets: ["KEY:stdin"] }), "*".repeat(14));
});

test("a gateway without sandboxes can be backed up too", async (t) => {
  const options = { settings: '[host]\nstorage = "copy"' };
  const [old, fresh] = [await ownGateway(t, options).start(), ownGateway(t, options)];
  await old.rest("PUT", "/environments/staging", { env: { STAGE: "1" } });
  const before = await old.rest("GET", "/environments");
  await old.stop();
  await old.paddock("backup", "create", `${old.folder}/state.tar`);
  await fresh.paddock("backup", "restore", `${old.folder}/state.tar`);
  await fresh.start();
  assert.deepEqual(await fresh.rest("GET", "/environments"), before);
});
