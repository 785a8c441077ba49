// Who can reach a sandbox, and what it can reach.
import assert from "node:assert/strict";
import http from "node:http";
import { test } from "node:test";
import * as e2b from "e2b";
import { certificate, outside, secureServer } from "../e2e/support/servers.mjs";
import { listen } from "../e2e/support/wait.mjs";
import { allOf, api, created, e2bGateway, sh, startEchoServer, viewOf, visit } from "./support.mjs";

const { ALL_TRAFFIC, Sandbox, Secret } = e2b;
const port = await listen(http.createServer((_, response) => response.end("reached")));
let secure, heard;
const gateway = e2bGateway(
  {
    settings:
      '[profiles.default]\negress = { default = "deny", allow = ["127.0.0.1"] }\n[profiles.closed]\negress = { default = "deny" }',
  },
  async () => {
    secure = await secureServer(await certificate(gateway), ({ headers }, response) =>
      response.end((heard = headers).authorization),
    );
  },
);
const reaches = async (sandbox) =>
  (await sh(sandbox, `curl -s ${outside}:${port} || true`)) === "reached";
const keyWith = async (scope) => (await gateway.rest("POST", "/keys", { scope })).key;

test("rules close the network, an exception wins, and an update replaces them", async (t) => {
  const sandbox = await created(t, Sandbox, { allowInternetAccess: false });
  assert.equal((await sandbox.getInfo()).allowInternetAccess, false);
  await assert.rejects(
    sandbox.commands.run(`curl ${outside}:${port}`),
    /exit status.*restriction denies/,
  );
  for (const [network, expected] of [
    [{ denyOut: [ALL_TRAFFIC], allowOut: ["127.0.0.0/8", "*.example.com"] }, true],
    [{ denyOut: [ALL_TRAFFIC], allowOut: ["example.com"] }, false],
    [{ denyOut: ["127.0.0.1"] }, false],
    [{ denyOut: ["192.0.2.0/24"] }, true],
    [{}, true],
  ]) {
    await sandbox.updateNetwork(network);
    assert.equal(await reaches(sandbox), expected, JSON.stringify(network));
    assert.partialDeepStrictEqual((await sandbox.getInfo()).network ?? {}, network);
  }
});

test("no rule opens what the profile closes, and an agent's key only narrows", async (t) => {
  assert.equal(
    await reaches(await created(t, Sandbox, "closed", { network: { allowOut: ["127.0.0.1"] } })),
    false,
  );
  const network = { denyOut: [ALL_TRAFFIC], allowOut: ["127.0.0.1"] };
  const sandbox = await created(t, Sandbox, { network, apiKey: await keyWith("sandboxes") });
  await sandbox.updateNetwork({ allowInternetAccess: false });
  await assert.rejects(sandbox.updateNetwork(network), /403/);
  const [fork] = await sandbox.fork();
  assert.deepEqual([await reaches(sandbox), await reaches(fork)], [false, false]);
});

test("secrets are kept, and reach a host through a rule without entering the sandbox", async (t) => {
  const { secretId, ...made } = await Secret.create("api-key", "first-value", {
    metadata: { a: "b" },
  });
  assert.partialDeepStrictEqual(made, { name: "api-key", version: 1, metadata: { a: "b" } });
  await assert.rejects(Secret.create("api-key", "other-value"), /409/);
  await Secret.create("other", "other-value");
  assert.deepEqual(
    (await allOf(Secret.list({ limit: 1 }))).map(({ name }) => name),
    ["api-key", "other"],
  );

  const headers = { Authorization: `Bearer ${Secret.fill("api-key")}`, "X-Plain": "text" };
  const network = { rules: { [secure]: [{ transform: { headers } }] } };
  const sandbox = await created(t, Sandbox, { network });
  assert.deepEqual((await sandbox.getInfo()).network.rules, network.rules);
  assert.equal(
    await sh(sandbox, `curl -sS -H 'Authorization: mine' https://${secure}`),
    "Bearer ***********",
  );
  assert.partialDeepStrictEqual(heard, { authorization: "Bearer first-value", "x-plain": "text" });

  assert.partialDeepStrictEqual(await Secret.update(secretId, "second-value"), {
    version: 2,
    metadata: { a: "b" },
  });
  const later = await created(t, Sandbox);
  await later.updateNetwork(network);
  await sh(later, `node -e 'fetch("https://${secure}")'`);
  assert.equal(heard.authorization, "Bearer second-value");

  await assert.rejects(
    Sandbox.create({ network, apiKey: await keyWith("sandboxes") }),
    /403.*scope full/,
  );
  assert.equal((await Secret.getInfo("api-key")).secretId, secretId);
  assert.deepEqual(
    [
      await Secret.destroy(secretId),
      await Secret.destroy(secretId),
      await Secret.exists("api-key"),
    ],
    [true, false, false],
  );
  assert.match(await sh(sandbox, `curl -sS https://${secure}`), /no secret "api-key"/);
  await assert.rejects(Sandbox.create({ network }), /400.*no secret/);
});

test("a rule gives a personal secret to no shared sandbox", async (t) => {
  const person = await gateway.person("owner");
  await person.cli(["secret", "set", "OWN", "--personal", "--host", secure], { input: "personal" });
  const header_rules = [{ host: secure, headers: { Authorization: "${secret:OWN}" } }];
  for (const [shared, answer] of [
    [false, /^\*+$/],
    [true, /is personal/],
  ]) {
    const box = await person.create({ header_rules, shared });
    t.after(() => box.delete());
    assert.match(await box.sh(`curl -sS https://${secure}`), answer);
  }
});

test("a port is open at its host name, over http and https", async (t) => {
  const network = { maskRequestHost: "inner:${PORT}", httpsPorts: [8443] };
  const [plain, masked] = [await created(t, Sandbox), await created(t, Sandbox, { network })];
  await Promise.all([startEchoServer(plain, 8000), startEchoServer(masked, 8443, true)]);
  const hostSeenAt = async (url) => JSON.parse((await visit(url)).body).host;
  for (const scheme of ["http", "https"])
    assert.equal(await hostSeenAt(`${scheme}://${plain.getHost(8000)}`), plain.getHost(8000));
  assert.equal(await hostSeenAt(`http://${masked.getHost(8443)}`), "inner:8443");

  const closed = await visit(`http://${plain.getHost(9000)}`);
  assert.partialDeepStrictEqual(JSON.parse(closed.body), {
    code: 502,
    port: 9000,
    message: "The sandbox is running but port is not open",
  });
  for (const own of [1, 2]) assert.equal((await visit(`http://${plain.getHost(own)}`)).status, 403);
  await plain.kill();
  assert.deepEqual(JSON.parse((await visit(`http://${plain.getHost(8000)}`)).body), {
    sandboxId: plain.sandboxId,
    message: "The sandbox was not found",
    code: 502,
  });
});

test("guarded ports need the traffic token, which the server never sees", async (t) => {
  const sandbox = await created(t, Sandbox, { network: { allowPublicTraffic: false } });
  await startEchoServer(sandbox, 8000);
  const withToken = (token) =>
    visit(`http://${sandbox.getHost(8000)}`, { headers: { "E2B-Traffic-Access-Token": token } });
  assert.equal((await withToken("")).status, 403);
  assert.equal((await withToken(sandbox.envdAccessToken)).status, 403);
  const { status, body } = await withToken(
    (await Sandbox.connect(sandbox.sandboxId)).trafficAccessToken,
  );
  assert.deepEqual([status, body.includes("token")], [200, false]);
  assert.equal((await visit(`http://${sandbox.getHost(49999)}/contexts`)).status, 401);
});

test("a name, an sbx_ id or a web page opens nothing", async (t) => {
  const [sandbox, other] = [await created(t, Sandbox), await created(t, Sandbox)];
  await startEchoServer(sandbox, 8000);
  const ask = async (id, port, route, { headers, ...options } = {}) =>
    (
      await visit(gateway.url + route, {
        ...options,
        headers: { "E2b-Sandbox-Id": id, "E2b-Sandbox-Port": port, ...headers },
      })
    ).status;
  const { name, id } = await viewOf(gateway, sandbox);
  const [{ sandboxID: shown }] = await (
    await api("GET", "/v2/sandboxes?order=asc", undefined, await keyWith("read-only"))
  ).json();
  for (const known of [name, id, id.slice(4), shown, id.slice(4) + other.sandboxId.slice(16)]) {
    for (const [port, route] of [
      [49983, "/health"],
      [49999, "/contexts"],
      [8000, "/"],
    ])
      assert.equal(await ask(known, port, route), 502);
  }

  const whole = sandbox.sandboxId;
  assert.equal(await ask(whole, 49999, "/contexts"), 200);
  for (const headers of [{ Origin: "http://localhost:3000" }, { "Sec-Fetch-Site": "none" }])
    assert.equal(await ask(whole, 49999, "/contexts", { headers }), 401);
  assert.equal(await ask(whole, 49999, "/contexts", { headers: { Host: "rebound.example" } }), 403);
  for (const headers of [{}, { "X-Access-Token": other.envdAccessToken }]) {
    const post = { method: "POST", headers, body: "{}" };
    assert.equal(await ask(whole, 49999, "/execute", post), 401);
    assert.equal(await ask(whole, 49983, "/process.Process/List", post), 401);
    assert.equal(await ask(whole, 49983, "/files?path=/etc/passwd", { headers }), 401);
  }
});

test("scopes, workspaces and quotas apply, and a token ends with its key", async (t) => {
  const sandbox = await created(t, Sandbox);
  const readOnly = { apiKey: await keyWith("read-only") };
  assert.equal((await Sandbox.getInfo(sandbox.sandboxId, readOnly)).state, "running");
  await assert.rejects(Sandbox.connect(sandbox.sandboxId, readOnly), /403/);
  await assert.rejects(Sandbox.create(readOnly), /403/);
  await assert.rejects(
    e2b.Template.build(e2b.Template(), "x", { apiKey: await keyWith("sandboxes") }),
    /403/,
  );

  const stranger = await gateway.person("stranger", "full", "elsewhere");
  await gateway.rest("PUT", "/workspaces/elsewhere", { limits: { total: 1 } });
  const theirs = { apiKey: stranger.token };
  await assert.rejects(Sandbox.connect(sandbox.sandboxId, theirs), e2b.SandboxNotFoundError);
  await Sandbox.create(theirs);
  await assert.rejects(Sandbox.create(theirs), e2b.RateLimitError);

  const { key, id } = await gateway.rest("POST", "/keys");
  const second = await Sandbox.connect(sandbox.sandboxId, { apiKey: key });
  const url = await second.downloadUrl("/etc/passwd");
  assert.equal((await fetch(url)).status, 200);
  await gateway.rest("DELETE", `/keys/${id}`);
  await assert.rejects(second.commands.run("true"), e2b.AuthenticationError);
  assert.equal((await fetch(url)).status, 401);
  assert.equal(await sh(sandbox, "echo still"), "still");
});
