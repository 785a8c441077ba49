// These tests run in network and mount namespaces of their own, with their own DNS server.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import dgram from "node:dgram";
import fs from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import https from "node:https";
import net from "node:net";
import os from "node:os";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { certificate } from "./support/servers.mjs";
import { listen } from "./support/wait.mjs";

if (process.argv[2] !== "inside") {
  const again = ["--net", "--mount", process.execPath, process.argv[1], "inside"];
  process.exit(spawnSync("unshare", again, { stdio: "inherit" }).status ?? 1);
}
assert.doesNotMatch(execFileSync("ip", ["-o", "link", "show", "up"]).toString(), /\w/);

// An address of this namespace that is on none of its interfaces, so the policy calls it public.
const site = "198.51.100.7";
const records = { "www.example.test": site, "other.test": site, "inner.example.test": "127.0.0.1" };
const asked = [];
const blob = randomBytes(32 << 20);
const served = [];
let port, echoPort, securePort, http2Port;

// By name and type: the data of a service's records, with a compressed name.
const otherRecords = {
  "_mongodb._tcp.db.example.test 33": [0, 1, 0, 2, 0x69, 0x89, 3, ...Buffer.from("one"), 0xc0, 26],
  "db.example.test 16": [12, ...Buffer.from("replicaSet=a")],
};

function serveDns() {
  const server = dgram.createSocket("udp4").on("message", (query, client) => {
    const end = query.indexOf(0, 12);
    const name = [...query.subarray(13, end)]
      .map((c) => (c < 45 ? "." : String.fromCharCode(c)))
      .join("");
    asked.push(name);
    const type = query[end + 2];
    const data =
      type === 1 ? records[name]?.split(".").map(Number) : otherRecords[`${name} ${type}`];
    const header = [
      query[0],
      query[1],
      0x81,
      name in records || data ? 0x80 : 0x83,
      0,
      1,
      0,
      data ? 1 : 0,
      0,
      0,
      0,
      0,
    ];
    const answer = data ? [0xc0, 12, 0, type, 0, 1, 0, 0, 0, 0, 0, data.length, ...data] : [];
    server.send(
      Buffer.from([...header, ...query.subarray(12, end + 5), ...answer]),
      client.port,
      client.address,
    );
  });
  return new Promise((resolve) => server.bind(53, "127.0.0.1", resolve).unref());
}

const gateway = sharedGateway({}, async (gateway) => {
  execFileSync("ip", ["-batch", "-"], {
    input: `link set lo up\nroute add local ${site} dev lo\n`,
  });
  const resolver = `${os.tmpdir()}/paddock-${process.pid}-resolv.conf`;
  fs.writeFileSync(resolver, "nameserver 127.0.0.1\n");
  execFileSync("mount", ["--bind", resolver, "/etc/resolv.conf"]);
  fs.unlinkSync(resolver);
  await serveDns();

  const web = (request, response) => {
    const host = request.headers.host ?? request.authority;
    served.push(request.socket.servername || host);
    request.resume().on("end", () => response.end(request.url === "/blob" ? blob : host));
  };
  port = await listen(http.createServer(web), "0.0.0.0");
  securePort = await listen(https.createServer(await certificate(gateway), web), site);
  http2Port = await listen(http2.createServer(web), site);
  echoPort = await listen(
    net.createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket)),
    site,
  );
  gateway.configure(`
[profiles.listed]
egress = { allow = ["*.example.test:${port}"], deny = ["secret.example.test"], default = "deny" }
[profiles.denying]
egress.deny = ["blocked.test"]
[profiles.listing]
egress = { allow = ["*.example.test"], default = "deny" }
[profiles.local]
egress = { allow = ["127.0.0.0/8:${port}"], deny = ["other.test:${port}"] }
`);
});

const get = (box, host, to = port) => box.exec(`curl -sS http://${host}:${to}/`);

test("public hosts are reached by name and by address, by any program", async () => {
  const box = await gateway.create();
  assert.equal(
    (await get(box, "WWW.example.test")).stdout.toLowerCase(),
    `www.example.test:${port}`,
  );
  assert.equal((await get(box, site)).stdout, `${site}:${port}`);
  const url = `http://other.test:${port}`;
  const python = `python -c 'import urllib.request as r; print(r.urlopen("${url}").read().decode())'`;
  const node = `node -e 'fetch("${url}").then(r => r.text()).then(console.log)'`;
  assert.equal(await box.sh(`${python}; ${node}`), `other.test:${port}\nother.test:${port}`);
  await box.sh(`node -e 'require("dns").promises.resolve4("other.test")'`);
});

test("bulk data is whole in both directions, and a half-close is passed on", async () => {
  const box = await gateway.create();
  const hash = `${createHash("sha256").update(blob).digest("hex")}  -`;
  assert.equal(await box.sh(`curl -sS other.test:${port}/blob | tee blob | sha256sum`), hash);
  assert.equal(await box.sh(`nc -N other.test ${echoPort} < blob | sha256sum`), hash);
});

test("a stalled connection holds up neither commands nor other connections", async () => {
  const box = await gateway.create();
  await box.background(`curl -s other.test:${port}/blob | { head -c 1 > begun; sleep 600; }`);
  await box.until("[ -s begun ]");
  const many = `curl -sS --parallel --parallel-max 100 'other.test:${port}/[1-600]' | grep -o other | wc -l`;
  assert.equal(await box.sh(many), "600");
});

test("an unknown name does not resolve, and a closed port is explained", async () => {
  const box = await gateway.create();
  assert.match((await get(box, "nowhere.test")).stderr, /Could not resolve host/);
  assert.match((await get(box, "other.test", 9)).note, /other.test:9 failed.*Connection refused/);
});

test("the gateway's loopback is closed, by any name, until a rule lists it", async () => {
  const [closed, open] = [await gateway.create(), await gateway.create({ profile: "local" })];
  for (const host of ["host.paddock.internal", "inner.example.test"]) {
    const blocked = await get(closed, host);
    assert.notEqual(blocked.exit_code, 0);
    assert.ok(
      blocked.note.includes(`${host}:${port} was blocked: 127.0.0.1 is a loopback address`),
    );
    assert.ok(blocked.note.includes(`add "127.0.0.1:${port}" to the profile's egress.allow`));
    assert.equal((await get(open, host)).stdout, `${host}:${port}`);
  }
  assert.match(
    (await get(open, "host.paddock.internal", new URL(gateway.url).port)).note,
    /blocked/,
  );
  assert.match((await get(open, "other.test")).note, /egress.deny lists "other.test:/);
  assert.equal((await open.exec("true")).note, undefined);
});

test("with default deny, only listed names and ports pass, and no other name is looked up", async () => {
  const box = await gateway.create({ profile: "listed" });
  asked.length = 0;
  assert.equal((await get(box, "www.example.test")).exit_code, 0);
  assert.match((await get(box, "www.example.test", echoPort)).note, /allows only what/);
  assert.match((await get(box, "leak.other.test")).note, /leak.other.test:\d+ was blocked/);
  assert.match((await get(box, "secret.example.test")).note, /egress.deny lists/);
  assert.match((await get(box, "inner.example.test")).note, /loopback/);
  assert.deepEqual([...new Set(asked)], ["www.example.test", "inner.example.test"]);
});

for (const profile of ["denying", "listing"]) {
  test(`with a profile that is ${profile} names, an open server is no way to a closed name`, async () => {
    const box = await gateway.create({ profile });
    const open = "www.example.test";
    const ways = (name) => [
      `-H 'Host: ${name}' ${open}:${port}`,
      `--request-target http://${name}/ ${open}:${port}`,
      `-d first ${open}:${port} --next -sS -H 'Host: ${name}' ${open}:${port}`,
      `--http2-prior-knowledge -H 'Host: ${name}' ${open}:${http2Port}`,
      `-k --connect-to ::${open} https://${name}:${securePort}`,
    ];
    const byAddress = [
      `-H 'Host: blocked.test' ${site}:${port}`,
      `-k -H 'Host: blocked.test' https://${site}:${securePort}`,
    ];
    served.length = 0;
    for (const way of [...ways("blocked.test"), ...byAddress]) {
      const { exit_code, note } = await box.exec(`curl -sS ${way}`);
      assert.deepEqual([exit_code !== 0, /was blocked.*egress\./.test(note)], [true, true], way);
    }
    assert.deepEqual([...new Set(served)], [`${open}:${port}`]);
    assert.match(
      JSON.stringify(await box.rest("GET", "/network")),
      /"blocked".*asks for \\"blocked.test/,
    );

    for (const way of ways("second.example.test")) await box.sh(`curl -fsS ${way}`);
    const hash = await box.sh(`curl -sS ${open}:${port}/blob | tee blob | sha256sum`);
    assert.equal(await box.sh(`nc -N ${open} ${echoPort} <blob | sha256sum`), hash);
    await box.sh(
      `curl -fsS -T - ${open}:${port} <blob; curl -fsS --http2-prior-knowledge -T blob ${open}:${http2Port}/up`,
    );
  });
}

test("a service is found by its SRV and TXT records, within the rules", async () => {
  const box = await gateway.create({ profile: "listing" });
  const resolve = (name, type) =>
    box.exec(
      `node -e 'dns.resolve("${name}", "${type}", (error, found) => console.log(JSON.stringify(found) ?? error.code))'`,
    );
  const [service] = JSON.parse((await resolve("_mongodb._tcp.db.example.test", "SRV")).stdout);
  assert.deepEqual([service.name, service.port], ["one.db.example.test", 27017]);
  assert.equal((await resolve("db.example.test", "TXT")).stdout, '[["replicaSet=a"]]\n');
  assert.equal((await resolve("www.example.test", "MX")).stdout, "ENODATA\n");
  asked.length = 0;
  assert.match(
    (await resolve("_a._tcp.leak.test", "SRV")).note,
    /lookup of _a._tcp.leak.test was blocked/,
  );
  assert.deepEqual(asked, []);
});

test("after a restart, running sandboxes have the network again, under the new rules", async () => {
  const [box, orphan] = [await gateway.create(), await gateway.create({ profile: "local" })];
  const job = await box.background(
    `sleep 0.2; until curl -s other.test:${port}; do sleep 0.1; done`,
  );
  assert.equal((await get(orphan, site)).stdout, `${site}:${port}`);
  const late = await orphan.background(
    `until [ -e go ]; do sleep 0.1; done; curl -sS ${site}:${port}`,
  );
  await gateway.crash();
  gateway.configure(`[profiles.default]\negress.deny = ["www.example.test"]`);
  await gateway.start();
  assert.equal((await box.wait(job)).stdout, `other.test:${port}`);
  assert.match((await get(box, "www.example.test")).note, /egress.deny/);
  await orphan.write("go", "");
  assert.match((await orphan.wait(late)).note, /blocked/);
});
