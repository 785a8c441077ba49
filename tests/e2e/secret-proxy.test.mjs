import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { certificate, credentialOf, secureServer } from "./support/servers.mjs";
import { listen, run } from "./support/wait.mjs";

const value = "canary-2d4f6a8c0e1b";
const secrets = ["TOKEN"];
const curl = 'curl -sS -H "Authorization: Bearer $TOKEN"';
let host, other, untrusted, files, box, events;

async function gitBackend(request, response) {
  const url = new URL(request.url, "https://localhost");
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: files,
    GIT_HTTP_EXPORT_ALL: "1",
    PATH_INFO: url.pathname,
    QUERY_STRING: url.search.slice(1),
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers["content-type"] ?? "",
  };
  const child = spawn("git", ["http-backend"], { env });
  request.pipe(child.stdin.on("error", () => {}));
  const answer = await buffer(child.stdout);
  response
    .setHeader("Content-Type", /Content-Type: (.*)/.exec(answer)[1])
    .end(answer.subarray(answer.indexOf("\r\n\r\n") + 4));
}

async function handle(request, response) {
  if (credentialOf(request) !== value)
    return response.writeHead(401, { "WWW-Authenticate": "Basic" }).end("who?");
  if (request.url.startsWith("/repo")) return gitBackend(request, response);
  if (request.url === "/echo")
    return response
      .setHeader("Seen", request.headers.authorization)
      .end(JSON.stringify(request.headers));
  if (request.url === "/hash")
    return response.end(
      createHash("sha256")
        .update(await buffer(request))
        .digest("hex"),
    );
  if (request.url === "/events")
    return (events = response.writeHead(200, { "Content-Type": "text/event-stream" })).write(
      "data: 1\n\n",
    );
  if (request.url === "/tiny") {
    const versions = {
      "1.0.0": { name: "tiny", version: "1.0.0", dist: { tarball: `https://${host}/tiny.tgz` } },
    };
    return response.end(
      JSON.stringify({ name: "tiny", "dist-tags": { latest: "1.0.0" }, versions }),
    );
  }
  if (request.url === "/simple/tiny/")
    return response
      .setHeader("Content-Type", "text/html")
      .end('<a href="/tiny-1-py3-none-any.whl">x</a>');
  response.end(request.url.startsWith("/tiny") ? fs.readFileSync(files + request.url) : "welcome");
}

const store = (name) =>
  gateway.rest("PUT", `/secrets/${name}`, { value, hosts: [host, untrusted] });
const gateway = sharedGateway(
  {
    settings: '[profiles.default]\negress = { allow = ["127.0.0.1"] }',
    async started() {
      for (const name of ["TOKEN", "GIT_TOKEN", "NPM_TOKEN", "PIP_TOKEN"]) await store(name);
      await gateway.rest("PUT", "/secrets/OTHER", { value: "another-value", hosts: [other] });
      box = await gateway.create();
    },
  },
  async () => {
    untrusted = await secureServer(await certificate(gateway, { trusted: false }), () =>
      assert.fail("it was reached"),
    );
    const credentials = await certificate(gateway);
    [host, other] = [
      await secureServer(credentials, handle),
      await secureServer(credentials, handle),
    ];
    await gateway.shell(
      `git init -q repo && (cd repo && echo hello >file && git add . && git commit -qm first)
       mkdir package tiny-1.dist-info && echo '{"name":"tiny","version":"1.0.0"}' >package/package.json && tar -czf tiny.tgz package
       printf 'Metadata-Version: 2.1\\nName: tiny\\nVersion: 1\\n' >tiny-1.dist-info/METADATA
       printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n' >tiny-1.dist-info/WHEEL
       touch tiny.py tiny-1.dist-info/RECORD && python3 -m zipfile -c tiny-1-py3-none-any.whl tiny.py tiny-1.dist-info`,
      (files = gateway.scratch()),
    );
  },
);

test("the guide's example works", async () => {
  const script = example("secrets.md", "Secrets")
    .replace("gh auth token", `echo ${value}`)
    .replaceAll("api.github.com", host)
    .replace("demo", box.name);
  assert.match(await gateway.shell(script.replaceAll("GITHUB_TOKEN", "GUIDE")), /welcome$/);
});

test("git, npm and pip get what they need, with only a placeholder", async () => {
  const managed = async (...argv) => {
    const result = await box.rest("POST", "/command", { argv });
    assert.equal(result.exit_code, 0, JSON.stringify(result));
  };
  await managed("git", "clone", `https://${host}/repo`, "managed");
  await box.sh(`git clone https://me:$TOKEN@${host}/repo basic`, { secrets });
  await managed(
    "npm",
    "install",
    "--no-audit",
    "--no-update-notifier",
    `--registry=https://${host}`,
    "tiny",
  );
  await managed(
    "pip",
    "install",
    "--disable-pip-version-check",
    `--index-url=https://${host}/simple`,
    "tiny",
  );
  assert.match(
    await box.sh("cat managed/file basic/file; ls node_modules; python3 -c 'import tiny'"),
    /^hello\nhello\ntiny$/,
  );
  assert.match(
    (
      await box.exec(
        `GIT_SSL_NO_VERIFY=1 GIT_TERMINAL_PROMPT=0 git clone https://${host}/repo bare`,
      )
    ).stderr,
    /could not read Username/,
  );
  assert.doesNotMatch(await gateway.paddock("audit"), /by (git-askpass|package-config)/);
});

test("a gzipped body arrives whole, from curl, Python and Node", async () => {
  const hash = await box.sh("head -c 3M /dev/urandom | gzip >body; sha256sum body | cut -c-64");
  for (const command of [
    `${curl} -H 'Content-Encoding: gzip' --data-binary @body https://${host}/hash`,
    `python3 -c "from urllib.request import *; print(urlopen(Request('https://${host}/hash', open('body', 'rb').read(), {'Authorization': 'Bearer $TOKEN'})).read().decode())"`,
    `node -e "fetch('https://${host}/hash', { method: 'POST', body: fs.readFileSync('body'), headers: { Authorization: 'Bearer $TOKEN' } }).then((r) => r.text()).then(console.log)"`,
  ]) {
    assert.equal(await box.sh(command, { secrets }), hash);
  }
});

test("an echo never brings the value in, so a dump cannot hold it", async () => {
  const own = await gateway.create();
  const job = await own.background(
    `a=$(${curl} -i https://${host}/echo); b=$(curl -sSi -u "me:$TOKEN" https://${host}/echo); echo "$a $b" >echoed; touch done; sleep 600; echo $a $b`,
    { secrets },
  );
  await own.until("[ -e done ]");
  assert.match(await own.sh("cat echoed"), /Seen: Bearer \*+\r\n[^]*Seen: Basic \*+\r\n/);
  await own.checkpoint("live");
  const holders = async (text) =>
    (
      await run("grep", [
        "-rlaD",
        "skip",
        text,
        `${gateway.state}/gateway`,
        `${gateway.state}/host/dumps`,
        gateway.pool("machines"),
      ])
    ).stdout;
  assert.match(await holders("paddock-placeholder-"), /dumps/);
  assert.equal((await holders(value)) + (await holders(btoa(`me:${value}`))), "");
  assert.ok(!gateway.log.includes(value));
  await own.rest("POST", `/jobs/${job}/kill`);
});

test("a secret goes nowhere but to its own verified host", async () => {
  const said = (command, more = []) => box.sh(command, { secrets: [...secrets, ...more] });
  assert.match(
    await said(`${curl} https://${other}`, ["OTHER"]),
    new RegExp(`TOKEN is not for ${other}.*Its hosts are`),
  );
  assert.match(
    await said(`${curl} -H 'Host: example.com' https://${host}`),
    /All three must agree/,
  );
  assert.match(
    await said(`${curl} -k --connect-to ::${host} -H 'Host: ${host}' https://example.com`),
    /All three must agree/,
  );
  assert.match(await said(`${curl} http://${host}`), /only over TLS/);
  assert.match(await said(`${curl} https://${untrusted}`), /No secret was sent/);
  const old = await said("echo $TOKEN");
  assert.match(
    await said(`TOKEN=${old}; ${curl} https://${host}`),
    /lease of that placeholder has ended/,
  );
});

test("other traffic is not decrypted, and carries only the placeholder", async () => {
  assert.match(
    await box.sh(`${curl} -kv https://${other} 2>&1`, { secrets }),
    /issuer: CN=test[^]*who\?/,
  );
});

test("events arrive as they are sent", async () => {
  const job = await box.background(`${curl} -N https://${host}/events >stream`, { secrets });
  await box.until("grep -qs 'data: 1' stream");
  events.write("data: 2\n\n");
  await box.until("grep -q 'data: 2' stream");
  events.end();
  assert.equal((await box.wait(job)).exit_code, 0);
});

test("a secret works again after a sleep", async () => {
  for (let round = 0; round < 2; round++) {
    assert.equal(await box.sh(`${curl} https://${host}`, { secrets }), "welcome");
    await box.rest("POST", "/sleep");
  }
});

test("a company proxy carries the traffic, secrets included", async (t) => {
  const own = ownGateway(t, { env: { RES_OPTIONS: "attempts:0" } }); // No query leaves the machine.
  const name = "inside.invalid";
  const [, port] = (await secureServer(await certificate(own, { name }), handle)).split(":");
  const proxy = http.createServer().on("connect", async (request, client) => {
    assert.deepEqual(
      [request.url, request.headers["proxy-authorization"]],
      [`${name}:443`, `Basic ${btoa("me:p@ss")}`],
    );
    const server = net.connect(port, "127.0.0.1");
    await once(server, "connect");
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client
      .on("error", () => {})
      .pipe(server.on("error", () => {}))
      .pipe(client);
  });
  own.configure(`[gateway]\nupstream_proxy = "http://me:p%40ss@127.0.0.1:${await listen(proxy)}"`);
  await own.start();
  await own.rest("PUT", "/secrets/TOKEN", { value, hosts: [name] });
  assert.equal(await (await own.create()).sh(`${curl} https://${name}`, { secrets }), "welcome");
});
