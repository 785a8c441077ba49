// A gateway that E2B's SDKs are pointed at, as a user does it.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { sharedGateway } from "../e2e/support/gateway.mjs";
import { until } from "../e2e/support/wait.mjs";

export function e2bGateway({ started, ...options } = {}, prepare) {
  const gateway = sharedGateway(
    {
      ...options,
      async started() {
        const variables = await gateway.shell('eval "$(paddock setup e2b)"; env | grep ^E2B_');
        for (const line of variables.split("\n"))
          process.env[line.split("=")[0]] = line.split("=")[1];
        await started?.();
      },
    },
    prepare,
  );
  return gateway;
}

// A sandbox that goes with the test.
export async function created(t, Sandbox, ...args) {
  const sandbox = await Sandbox.create(...args);
  t.after(() => sandbox.kill());
  return sandbox;
}

export const sh = async (sandbox, command, options) =>
  (await sandbox.commands.run(command, options)).stdout.trim();

// Paddock's own view of it.
export const viewOf = (gateway, { sandboxId }) =>
  gateway.rest("GET", `/sandboxes/sbx_${sandboxId.slice(0, 16)}`);

// As a browser does for every name below localhost, once its warning has been accepted.
export const toLoopback = {
  lookup: (_name, _options, done) => done(null, [{ address: "127.0.0.1", family: 4 }]),
  rejectUnauthorized: false,
};

export async function visit(url, { body, ...options } = {}) {
  const client = url.startsWith("https:") ? https : http;
  const request = client.request(url, { ...toLoopback, agent: false, ...options });
  const [response] = await once(request.end(body), "response");
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

// The control plane, without an SDK.
export function api(method, route, body, key = process.env.E2B_API_KEY) {
  return fetch(process.env.E2B_API_URL + route, {
    method,
    headers: { "X-API-Key": key },
    body: JSON.stringify(body),
  });
}

// Answers with the headers that it gets.
export async function startEchoServer(sandbox, port, secure = false) {
  if (secure)
    await sh(sandbox, "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=x");
  const program = `require("${secure ? "https" : "http"}")
    .createServer(${secure ? '{ key: fs.readFileSync("key"), cert: fs.readFileSync("cert") },' : ""}
      (request, response) => response.end(JSON.stringify(request.headers)))
    .listen(${port}, "127.0.0.1")`;
  const server = await sandbox.commands.run(`node -e '${program}'`, {
    background: true,
    timeoutMs: 0,
  });
  await server.disconnect();
  await until(() => sh(sandbox, `ss -Htln sport = :${port}`), "the server");
}

export const secondsLeft = async (sandbox) =>
  Math.round(((await sandbox.getInfo()).endAt - Date.now()) / 1000);

export function assertNear(actual, expected, slack = 10) {
  assert.ok(Math.abs(actual - expected) <= slack, `${actual} is not near ${expected}`);
}

export async function allOf(paginator) {
  const items = [];
  while (paginator.hasNext) items.push(...(await paginator.nextItems()));
  return items;
}
