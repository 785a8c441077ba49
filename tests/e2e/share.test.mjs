// Ports on URLs of their own.
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { on, once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { finished } from "node:stream/promises";
import { test } from "node:test";
import WebSocket from "ws";
import { ownGateway, root, sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { assertPeakBelow, listen } from "./support/wait.mjs";
import { begin, get, newPage, onLoopback, open } from "./support/web.mjs";

const gateway = sharedGateway();

async function app(args = {}, where = gateway) {
  const services = [
    {
      name: "app",
      command: "until [ -e app.cjs ]; do sleep 0.02; done; node app.cjs ::1",
      port: 3000,
    },
  ];
  const box = await where.create({ services });
  await where.paddock("cp", `${root}/node_modules/ws`, `${box.name}:node_modules/ws`);
  await where.paddock("cp", `${root}/tests/e2e/fixtures/app.cjs`, `${box.name}:`);
  const share = (more) => box.rest("POST", "/shares", { port: 3000, ...more });
  return { box, share, ...(await share(args)) };
}
const seen = async (url, options) => JSON.parse((await get(url, options)).body);

test("every path of a share is the app's, even those of the API", async () => {
  const { url, share } = await app();
  assert.match(url, /^http:\/\/[a-z0-9]{26}\.localhost:\d+$/);
  assert.equal((await share()).url, url);
  const key = { Authorization: `Bearer ${gateway.token}` };
  for (const path of ["/app.js", "/v1/sandboxes", "/healthz", "/mcp", "/a%zz?b[]=|"]) {
    const request = await seen(url + path, { headers: { ...key, "X-Forwarded-For": "192.0.2.1" } });
    assert.deepEqual(
      [request.url, request.host, request.authorization, request["x-forwarded-for"]],
      [path, new URL(url).host, undefined, "127.0.0.1"],
    );
  }
  assert.equal(
    (await get(`${gateway.url}/v1/sandboxes`, { headers: { ...key, Origin: url } })).status,
    403,
  );
  assert.equal((await get(url.replace(/\/\/./, "//-") + "/healthz")).status, 404);
  assert.equal(
    (await seen(url, { headers: { Authorization: "Basic eDp5" } })).authorization,
    "Basic eDp5",
  );
});

test("bodies, cookies, empty answers and redirects pass, on one connection", async () => {
  const { url } = await app();
  const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
  const body = randomBytes(20 << 20);
  for (const headers of [{}, { "Transfer-Encoding": "chunked" }]) {
    assert.equal(
      (await get(`${url}/hash`, { method: "POST", body, headers, agent })).body,
      createHash("sha256").update(body).digest("hex"),
    );
  }
  assert.deepEqual((await get(url, { method: "HEAD", agent })).headers["set-cookie"], [
    "a=1",
    "b=2",
  ]);
  assert.equal((await get(`${url}/empty`, { agent })).status, 204);
  for (const [given, wanted] of [
    ["/login", "/login"],
    ["http://localhost:3000/in", `${url}/in`],
    ["http://127.0.0.1:3000", url],
    ["http://localhost:9/", "http://localhost:9/"],
  ]) {
    assert.equal((await get(`${url}/redirect?${given}`, { agent })).headers.location, wanted);
  }
  assert.equal((await get(`${url}/crash`, { agent })).status, 502);
  agent.destroy();
});

test("both directions stream at once, and an early refusal arrives", async () => {
  const { url } = await app();
  const request = begin(`${url}/echo`, { method: "POST" });
  request.write("one");
  const [response] = await once(request, "response");
  assert.equal(String(await once(response, "data")), "one");
  request.end("two");
  assert.equal(String(await once(response, "data")), "two");

  const unfinished = begin(`${url}/refuse`, { method: "POST" }).on("error", () => {});
  unfinished.write("a beginning");
  assert.equal((await once(unfinished, "response"))[0].statusCode, 413);
  unfinished.destroy();
});

test("WebSockets and event streams work, and closing cuts them and gives 404", async () => {
  const { url, share } = await app();
  const socket = new WebSocket(url.replace("http", "ws"), onLoopback);
  const messages = on(socket, "message");
  const next = async () => (await messages.next()).value[0];
  assert.equal(String(await next()), new URL(url).host);
  for (let n = 0; n < 100; n++) assert.equal(Number(await next()), n);
  socket.ping();
  await once(socket, "pong");
  const large = randomBytes(5 << 20);
  socket.send(large);
  assert.ok(large.equals(await next()));
  const events = await open(`${url}/events`);
  assert.equal(String(await once(events, "data")), "data: first\n\n");

  await Promise.all([
    once(socket, "close"),
    assert.rejects(finished(events.resume())),
    share({ close: true }),
  ]);
  assert.equal((await get(url)).status, 404);
  assert.notEqual((await share()).url, url);
});

test("a URL survives sleep, a restart and a boot; a fork has none, and deleting ends it", async () => {
  const { box, url } = await app();
  await get(url);
  await box.rest("POST", "/sleep");
  assert.equal((await get(url)).status, 200);
  await gateway.reboot();
  assert.equal((await get(url)).status, 200);
  assert.equal((await box.fork()).shares, undefined);
  await box.stop();
  assert.match((await get(url)).body, /is stopped/);
  await box.delete();
  assert.equal((await get(url)).status, 404);
});

test("a body that the app leaves unread never becomes part of another client's request", async () => {
  const command = "echo a >a; echo b >b; python3 -m http.server --protocol HTTP/1.1";
  const box = await gateway.create({
    services: [{ name: "files", command, port: 8000 }],
    wait: true,
  });
  const url = await gateway.paddock("share", box.name, "8000");
  const body = "GET /a HTTP/1.1\r\nRest: ";
  await get(`${url}/a`, { body, headers: { "Content-Length": body.length } });
  assert.equal((await get(`${url}/b`)).body, "b\n");
});

test("nothing listening gives a helpful 502", async () => {
  const { status, body } = await get(
    await gateway.paddock("share", (await gateway.create()).name, "8080"),
  );
  assert.equal(status, 502);
  assert.match(body, /nothing listens on port 8080.*Start a server/);
});

test("a private share takes a key or a sign-in, and the app sees neither", async (t) => {
  const { url, sign_in_url } = await app({ access: "private" });
  const other = await app({ access: "private" });
  for (const headers of [
    {},
    { Authorization: "Bearer pdk_wrong" },
    { Cookie: "paddock_share=x.y" },
  ]) {
    assert.equal((await get(url, { headers })).status, 401);
  }
  for (const headers of [
    { Authorization: `Bearer ${gateway.token}` },
    { "Paddock-Key": gateway.token },
  ]) {
    const { status, body } = await get(url, { headers });
    assert.deepEqual([status, body.includes(gateway.token)], [200, false]);
  }
  assert.equal((await get(sign_in_url.replace(url, other.url))).status, 403);
  const Cookie = (await get(sign_in_url)).headers["set-cookie"][0].split(";")[0];
  for (const [more, status] of [
    [{ Origin: url }, 200],
    [{ Origin: other.url }, 401],
    [{ "Service-Worker": "script" }, 401],
  ]) {
    assert.equal((await get(url, { headers: { Cookie, ...more } })).status, status);
  }

  const page = await newPage(t);
  await page.goto(sign_in_url);
  assert.equal((await (await page.reload()).json()).cookie, "a=1; b=2");
  assert.equal(await page.evaluate("document.cookie"), "a=1; b=2");
  assert.equal((await page.goto(other.url)).status(), 401);
});

test("slow clients and oversized headers cost little memory, and a client that leaves lets it sleep", async () => {
  const { box, url } = await app();
  const stalled = await Promise.all(Array.from({ length: 20 }, () => open(`${url}/flood`)));
  await box.until("[ -e stalled ] && rm stalled && sleep 0.3 && [ ! -e stalled ]");
  assert.equal((await get(url, { headers: { Large: "x".repeat(1 << 20) } })).status, 413);
  assertPeakBelow(48, gateway.process.pid);
  for (const response of stalled) response.destroy();
  await box.until("! ss -Htn state established '( sport = 3000 )' | grep -q .");
});

test("a Vite dev server loads in Chromium, and hot reload works", async (t) => {
  const box = await gateway.create({ name: "site" });
  const packages =
    "vite rolldown @rolldown @oxc-project picomatch tinyglobby fdir postcss nanoid picocolors source-map-js lightningcss* detect-libc";
  await gateway.shell(
    `cd ${root}/node_modules; tar -c ${packages} .bin/vite | paddock exec site 'mkdir node_modules; tar -xC node_modules'`,
  );
  await box.write("index.html", '<h1></h1><input><script type="module" src="/main.js"></script>');
  const script = (word) =>
    box.write(
      "main.js",
      `document.querySelector("h1").textContent = "${word}"; import.meta.hot.accept();`,
    );
  await script("before");
  await box.background("node_modules/.bin/vite");
  await box.until("nc -z localhost 5173");

  const page = await newPage(t);
  const connected = page.waitForEvent("console", (message) =>
    message.text().includes("[vite] connected"),
  );
  await page.goto(await gateway.shell(example("access.md", "Share a port")));
  await connected;
  await page.getByText("before").waitFor();
  await page.fill("input", "kept");
  await script("after");
  await page.getByText("after").waitFor();
  assert.equal(await page.inputValue("input"), "kept");
});

test("the gateway terminates TLS, for shares, the command line and ssh", async (t) => {
  const secure = ownGateway(t);
  await secure.shell(`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -days 2 -subj /CN=test \\
    -addext 'subjectAltName=DNS:localhost,DNS:*.shares.test' 2>/dev/null`);
  const tls = (key) =>
    `[gateway]\nshare_domain = "shares.test"\ntls = { certificate = "${secure.folder}/cert.pem", key = "${secure.folder}/${key}" }`;
  secure.configure(tls("cert.pem"));
  assert.match((await secure.cli(["serve"])).stderr, /cannot use the key/);
  secure.configure(tls("key.pem"));
  await secure.start();

  const { box, url } = await app({}, secure);
  const ca = fs.readFileSync(`${secure.folder}/cert.pem`);
  assert.match(url, /^https:\/\/\w+\.shares\.test:/);
  assert.equal((await seen(url, { ca }))["x-forwarded-proto"], "https");
  const body = "x".repeat(3 << 20);
  assert.ok((await get(`${url}/echo`, { ca, method: "POST", body })).body === body);
  assert.equal(
    String(
      (await once(new WebSocket(url.replace("http", "ws"), { ...onLoopback, ca }), "message"))[0],
    ),
    new URL(url).host,
  );

  const remote = `export PADDOCK_URL=https://localhost:${new URL(url).port} PADDOCK_TOKEN=${secure.token}`;
  assert.match(await secure.shell(`${remote}; ! paddock ls 2>&1`), /not trusted/);
  assert.equal(
    await secure.shell(
      `${remote} SSL_CERT_FILE=cert.pem; head -c 9M /dev/zero | paddock ssh ${box.name} wc -c`,
    ),
    String(9 << 20),
  );
  assert.match(
    await secure.shell(
      `${remote} SSL_CERT_FILE=cert.pem; ! PADDOCK_URL=${secure.url.replace("http", "https")} paddock ls 2>&1`,
    ),
    /mismatch/,
  );
});

test("behind a reverse proxy, its word on the address is taken", async (t) => {
  const settings =
    '[gateway]\npublic_url = "https://paddock.test"\nshare_domain = "shares.test"\ntrusted_proxies = ["127.0.0.1"]';
  const inner = await ownGateway(t, { settings }).start();
  const { url } = await app({}, inner);
  assert.match(url, /^https:\/\/\w+\.shares\.test$/);
  const proxy = http.createServer((request, response) => {
    const headers = {
      "X-Forwarded-Host": request.headers.host,
      "X-Forwarded-Proto": "https",
      "X-Forwarded-For": "192.0.2.7",
    };
    http.get(inner.url + request.url, { headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
  });
  const outer = `http://127.0.0.1:${await listen(proxy)}`;
  const headers = { Host: new URL(url).host };
  const request = await seen(outer, { headers });
  assert.deepEqual(
    [request.host, request["x-forwarded-for"]],
    [headers.Host, "192.0.2.7, 127.0.0.1"],
  );
  assert.equal(
    (await get(`${outer}/redirect?http://${headers.Host}/in`, { headers })).headers.location,
    `${url}/in`,
  );
});
