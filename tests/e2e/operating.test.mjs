// What an operator of the gateway relies on: metrics, logs, reloads and the activity.
import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import { test } from "node:test";
import tls from "node:tls";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { certificate, outside } from "./support/servers.mjs";
import { assertPeakBelow, listen, run, until } from "./support/wait.mjs";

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
  await assert.rejects(other.rest("GET", `/activity/${calls[0].id}`), /no such call/);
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

test("SIGHUP takes up a renewed certificate, and keeps the old one if that is unusable", async (t) => {
  const own = ownGateway(t);
  const [old, renewed] = [await certificate(own), await certificate(own)];
  const [certificateFile, keyFile] = ["cert.pem", "key.pem"].map((name) => `${own.folder}/${name}`);
  const install = ({ cert, key }) => {
    fs.writeFileSync(certificateFile, cert, { mode: 0o600 });
    fs.writeFileSync(keyFile, key, { mode: 0o600 });
  };
  const reload = async (files) => {
    install(files);
    own.log = "";
    own.process.kill("SIGHUP");
    await until(() => /profiles/.test(own.log), "the reload");
  };
  const connect = async ({ cert }) => {
    const socket = tls.connect({ port: new URL(own.url).port, host: "127.0.0.1", ca: cert });
    t.after(() => socket.destroy());
    await once(socket, "secureConnect");
    return socket;
  };
  install(old);
  own.configure(`[gateway]\ntls = { certificate = "${certificateFile}", key = "${keyFile}" }`);
  await own.start();
  const open = await connect(old);

  await reload({ cert: renewed.cert, key: old.key });
  assert.match(own.log, /keeping the old certificate: cannot use the key/);
  await reload({ cert: new X509Certificate(renewed.cert).raw, key: renewed.key });
  assert.match(own.log, /keeping the old certificate: cannot use the certificate/);
  await reload({ cert: renewed.cert + old.cert.slice(0, 200), key: renewed.key });
  assert.match(own.log, /keeping the old certificate: cannot use the certificate/);
  assert.equal((await metrics(own)).paddock_reload_failed, 1);
  await connect(old);

  own.configure("a mistake");
  await reload(renewed);
  await connect(renewed);
  await assert.rejects(connect(old), /self-signed/);
  open.write("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n");
  assert.match(String(await once(open, "data")), /200 OK/);
});

test("reloads keep no old profiles", async (t) => {
  const profiles = [...Array(50).keys()].map(
    (n) => `[profiles.p${n}]\nenv.A = "${"a".repeat(10_000)}"`,
  );
  const own = await ownGateway(t, { settings: profiles.join("\n") }).start();
  for (let count = 0; count < 150; ++count) {
    own.log = "";
    own.process.kill("SIGHUP");
    await until(() => /reloaded/.test(own.log), "the reload");
  }
  assertPeakBelow(60, own.process.pid);
});
