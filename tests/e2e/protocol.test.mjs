// What no well-behaved client sends: raw HTTP and raw lines.
import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";

const gateway = sharedGateway({
  settings: `[gateway]\npublic_url = "https://paddock.example.com"`,
});
const ping = { jsonrpc: "2.0", id: 0, method: "ping" };

const post = (...args) => gateway.postMcp(...args);

async function refusal(pending) {
  const response = await pending;
  return [response.status, (await response.json()).error.code];
}

async function rawHttp(text) {
  const socket = net.connect(new URL(gateway.url).port, "127.0.0.1").end(text);
  let answer = "";
  await once(
    socket.on("data", (bytes) => (answer += bytes)),
    "close",
  );
  return answer;
}

test("everything but /healthz needs the key, on loopback too", async () => {
  for (const Authorization of ["", "Bearer wrong", `Basic ${gateway.token}`]) {
    for (const route of ["/mcp", "/v1/sandboxes", "/v1/openapi.json"]) {
      const response = await post(ping, { Authorization }, route);
      assert.equal(response.status, 401);
      assert.match(response.headers.get("WWW-Authenticate"), /^Bearer/);
    }
  }
  assert.equal((await fetch(`${gateway.url}/v1/sandboxes`)).status, 401);
  assert.equal((await fetch(`${gateway.url}/healthz`)).status, 200);
  assert.deepEqual(await refusal(fetch(`${gateway.url}/.well-known/x`)), [404, "not_found"]);
});

test("a foreign Host or Origin is refused, even with the key", async () => {
  const withHost = (host) =>
    rawHttp(
      `GET /v1/sandboxes HTTP/1.1\r\nHost: ${host}\r\nAuthorization: Bearer ${gateway.token}\r\n\r\n`,
    );
  for (const host of ["localhost:1", "[::1]", "Paddock.Example.com"])
    assert.match(await withHost(host), /^\S+ 200/);
  for (const host of ["evil.test", "localhost.evil.test", ""])
    assert.match(await withHost(host), /^\S+ 403/);
  for (const Origin of ["null", "http://evil.test", "http://localhost@evil.test"]) {
    assert.equal((await post(ping, { Origin })).status, 403);
  }
  assert.equal((await post(ping, { Origin: "https://paddock.example.com" })).status, 200);
});

test("a malformed, deep or oversized message is refused with its cause", async () => {
  assert.deepEqual(await refusal(post("{")), [400, -32700]);
  assert.match(await (await post("[".repeat(100_000))).text(), /nested more than 64/);
  for (const body of [
    "7",
    "[]",
    { ...ping, jsonrpc: "1" },
    { ...ping, id: null },
    { ...ping, params: 1 },
  ]) {
    assert.deepEqual(await refusal(post(body)), [400, -32600]);
  }
  assert.deepEqual(await refusal(post({ ...ping, method: "nope" })), [200, -32601]);
  assert.deepEqual(await refusal(post({ ...ping, method: "tools/call" })), [200, -32602]);
  assert.equal((await post(ping, { "Content-Type": "text/plain" })).status, 415);
  assert.equal((await post(ping, { Accept: "text/html" })).status, 406);
  assert.equal((await post(ping, { "MCP-Protocol-Version": "2020-01-01" })).status, 400);
  assert.equal((await post(ping, { "Mcp-Session-Id": "unknown" })).status, 404);
  assert.equal((await post(ping, {}, "/mcp?tools=sandbx")).status, 400);
  assert.equal((await gateway.fetch("/mcp")).status, 405);

  const head = `POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${gateway.token}\r\nContent-Type: application/json\r\n`;
  assert.match(
    await rawHttp(`${head}Content-Length: 99999999999\r\n\r\n`),
    /^\S+ 413[^]*over 64 MiB/,
  );
  assert.match(await rawHttp(`${head}X: ${"x".repeat(40_000)}\r\n\r\n`), /^\S+ 413[^]*over 32 KiB/);
  assert.match(await rawHttp(`${head}Transfer-Encoding: chunked\r\n\r\nzz\r\n`), /^\S+ 400/);
  assert.match(await rawHttp("\x00\x03\x01 not http\r\n\r\n"), /^\S+ 400/);
  assert.match(await rawHttp("GET /%zz HTTP/1.1\r\n\r\n"), /^\S+ 400/);
  assert.equal((await post(ping)).status, 200);
});

test("an old client gets batches, and no field that is newer than its version", async () => {
  const initialize = { ...ping, method: "initialize", params: { protocolVersion: "2025-03-26" } };
  const session = { "Mcp-Session-Id": (await post(initialize)).headers.get("Mcp-Session-Id") };
  const note = { jsonrpc: "2.0", method: "notifications/initialized" };
  const list = { ...ping, id: "a", method: "tools/call", params: { name: "sandbox_list" } };
  const answers = await (await post([note, ping, list], session)).json();
  assert.deepEqual(answers[0], { jsonrpc: "2.0", id: 0, result: {} });
  assert.deepEqual([answers[1].id, Object.keys(answers[1].result)], ["a", ["content"]]);
  assert.equal((await post([note], session)).status, 202);
});

test("on stdio a bad line gets an error, and the next line an answer", async () => {
  const lines = ["{oops", "[".repeat(1000), "x".repeat(65 << 20), "", `${JSON.stringify(ping)}\r`];
  const { stdout, code } = await gateway.cli(["mcp"], { input: lines.join("\n") });
  const messages = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.deepEqual(
    messages.map(({ error }) => error?.code),
    [-32700, -32700, -32600, undefined],
  );
  assert.deepEqual([messages[3].id, code], [0, 0]);
});

test("REST gives statuses, and its OpenAPI document lists routes that exist", async () => {
  await assert.rejects(gateway.rest("GET", "/sandboxes/none"), { status: 404 });
  await assert.rejects(gateway.rest("GET", "/sandboxes", { lable: "x" }), /Did you mean "label"/);
  await assert.rejects(gateway.rest("POST", "/sandboxes", []), { status: 400 });
  await assert.rejects(gateway.rest("PUT", "/sandboxes"), { status: 405 });
  await assert.rejects(gateway.rest("GET", "/nothing"), /no route/);

  const { paths } = await gateway.rest("GET", "/openapi.json");
  assert.ok(paths["/v1/sandboxes/{sandbox}/exec"].post.requestBody);
  for (const [route, methods] of Object.entries(paths)) {
    for (const method of Object.keys(methods)) {
      const concrete = route.slice(3).replaceAll(/{\w+}/g, "x");
      await assert.rejects(
        gateway.rest(method.toUpperCase(), `${concrete}?zzz=1&_`),
        /unknown parameter "zzz"/,
      );
    }
  }
});

test("labels filter the list, and one name makes one sandbox", async () => {
  const attempts = await Promise.allSettled(
    [1, 2, 3].map(() => gateway.create({ name: "one", labels: { team: "a" }, pr_number: 7 })),
  );
  assert.deepEqual(attempts.map(({ reason }) => reason?.status).sort(), [409, 409, undefined]);
  await gateway.create({ name: "two", labels: { team: "b" } });
  const names = async (label) =>
    (await gateway.rest("GET", "/sandboxes", { label })).sandboxes.map((s) => s.name);
  assert.deepEqual(await names("team"), ["one", "two"]);
  assert.deepEqual(await names("team=b"), ["two"]);
  assert.deepEqual(await names("pr_number=7"), ["one"]);
});
