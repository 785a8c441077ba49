import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";
import { root, sharedGateway } from "./support/gateway.mjs";
import { connect } from "./support/mcp.mjs";
import { certificate, credentialOf, secureServer } from "./support/servers.mjs";
import { loopbackConnections, relay, upstream, words } from "./support/upstream.mjs";
import { listen, until } from "./support/wait.mjs";

const everything = "node_modules/@modelcontextprotocol/server-everything";
const value = "stdio-value-0123";
const modes = [
  "process-env",
  "temp-file",
  "stdin",
  "git-askpass",
  "package-config",
  "proxy",
  "host-exec",
  "forbidden",
];
const cells = modes.flatMap((mode) =>
  [true, false].map(
    (open) =>
      `[profiles.${mode}-${open}]\negress = { allow = ["127.0.0.1"] }\nsecret_policy.mcp-cold-start = ${JSON.stringify(open ? [mode] : modes.slice(0, -1).filter((other) => other !== mode))}\n`,
  ),
);
let secureHost, reverser;
const gateway = sharedGateway(
  {
    settings: `${loopbackConnections}[secrets.RESOLVED]\ncommand = "echo ${value}"\nhosts = ["HOST"]\n[profiles.everything]\nimage = "everything"\n${cells.join("")}`,
  },
  async () => {
    reverser = await upstream({
      "tools/call": (_, { headers }) =>
        words([...(headers["x-key"] ?? headers.authorization)].reverse().join("")),
    });
    gateway.configure(
      fs.readFileSync(gateway.config, "utf8").replace("HOST", new URL(reverser).host),
    );
    secureHost = await secureServer(await certificate(gateway), (request, response) =>
      response.end(btoa(credentialOf(request))),
    );
  },
);
const add = (name, ...args) => gateway.paddock("connection", "add", name, ...args);

// Each test has the connections to itself.
async function only(t, connections) {
  for (const [name, args] of Object.entries(connections)) await add(name, ...args);
  t.after(async () => {
    for (const { name } of (await gateway.rest("GET", "/connections")).connections)
      await gateway.rest("DELETE", `/connections/${name}`);
  });
  return gateway.create();
}

// An image with the package, and all that it needs.
async function installEverything() {
  const { packages } = JSON.parse(fs.readFileSync(path.join(root, "package-lock.json")));
  const folders = new Set([everything]);
  for (const folder of folders) {
    for (const name of Object.keys({
      ...packages[folder].dependencies,
      ...packages[folder].peerDependencies,
    })) {
      const found = [`${folder}/node_modules/${name}`, `node_modules/${name}`].find(
        (place) => packages[place],
      );
      if (found) folders.add(found);
    }
  }
  const box = await gateway.create();
  await gateway.shell(
    `tar -C ${root} -cf all.tar ${[...folders].join(" ")} && paddock cp all.tar ${box.name}:/all.tar`,
  );
  await box.sh("tar -xf /all.tar && rm /all.tar");
  await gateway.paddock("image", "save", box.name, "everything");
}

test("the official server works over all three transports", async (t) => {
  const serve = async (file) => {
    const { createApp } = await import(path.join(root, everything, "dist/transports", file));
    const made = createApp();
    const server = http.createServer(made.app ?? made);
    t.after(() => server.closeAllConnections());
    return `http://127.0.0.1:${await listen(server)}`;
  };
  await installEverything();
  const box = await only(t, {
    http: ["--url", `${await serve("streamableHttp.js")}/mcp`],
    sse: ["--url", `${await serve("sse.js")}/sse`, "--transport", "sse"],
    stdio: ["--profile", "everything", "--", "node", `${everything}/dist/index.js`, "stdio"],
  });
  const { call, raw, close } = await connect(gateway, {
    era: "legacy",
    transport: "stdio",
    tools: "connections",
  });
  t.after(close);
  const sandbox = box.name;
  for (const [connection, version] of Object.entries({
    http: "2026-07-28",
    sse: "2025-11-25",
    stdio: "2026-07-28",
  })) {
    assert.match(
      await gateway.paddock("connection", "test", connection),
      new RegExp(`speaks MCP ${version}[^]*\\necho`),
    );
    const use = (tool, args) =>
      raw("connection_call", { sandbox, connection, tool, arguments: args });
    assert.deepEqual((await use("echo", { message: "é\n" })).content, words("Echo: é\n").content);
    assert.equal((await use("get-tiny-image")).content[1].mimeType, "image/png");
    assert.ok(
      "temperature" in
        (await use("get-structured-content", { location: "Chicago" })).structuredContent,
    );
    assert.ok((await use("get-sum", { a: "x" })).isError);
  }
  const { tools } = await call("connection_tools", { sandbox, query: "GET-SUM" });
  assert.deepEqual(
    tools.map((tool) => [tool.connection, tool.input_schema.required]),
    ["http", "sse", "stdio"].map((name) => [name, ["a", "b"]]),
  );
  assert.ok(!(await gateway.list()).some(({ name }) => name.startsWith("mcp-")));
});

test("a program in the sandbox needs no credential, and never sees one", async (t) => {
  const url = await upstream({
    "tools/call": (_, { headers }) =>
      words(`${headers.authorization === "Bearer wiki-token"} ${headers.authorization}`),
  });
  const box = await only(t, { wiki: ["--url", url, "--auth", "env-bearer"] });
  await gateway.cli(["connection", "login", "wiki", "--env", "T"], { env: { T: "wiki-token" } });
  const send = (method, params) =>
    box.sh('curl -sS "$PADDOCK_MCP_URL?tools=sandbox" --json @-', {
      stdin: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    });
  assert.deepEqual(
    JSON.parse(await send("tools/list")).result.tools.map(({ name }) => name),
    ["connection_tools", "connection_call"],
  );
  assert.match(
    await send("tools/call", {
      name: "connection_call",
      arguments: { connection: "wiki", tool: "only" },
    }),
    /true Bearer \*{10}"/,
  );
  assert.match(
    await send("tools/call", { name: "connection_tools", arguments: { sandbox: "other" } }),
    /unknown parameter/,
  );
  const leaver = await gateway.person("leaver");
  const left = gateway.sandbox((await leaver.create()).name);
  await gateway.paddock("user", "rm", "leaver");
  assert.match(
    await left.sh(
      `curl -sS $PADDOCK_MCP_URL --json '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"connection_tools"}}'`,
    ),
    /needs the scope/,
  );
  assert.deepEqual(
    (await gateway.rest("GET", "/secrets")).secrets.map(({ name }) => name),
    ["RESOLVED"],
  );
});

test("code in a shared sandbox cannot use its owner's login", async (t) => {
  await only(t, { cli: ["--url", reverser, "--auth", "cli-session"] });
  await gateway.paddock("connection", "login", "cli", "--", "echo", "session-token");
  const box = await gateway.create();
  const params = { name: "connection_call", arguments: { connection: "cli", tool: "only" } };
  const call = () =>
    box.sh("curl -sS $PADDOCK_MCP_URL --json @-", {
      stdin: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }),
    });
  assert.match(await call(), /nekot-noisses/);
  await gateway.paddock("update", box.name, "--shared");
  assert.match(await call(), /has no login/);
});

test("each kind of token is applied, for the workspace or for a person", async (t) => {
  const url = reverser;
  const auth = (...more) => ["--url", url, "--auth", ...more];
  await only(t, {
    header: auth("custom-header", "--header", "X-Key"),
    cli: auth("cli-session"),
    hub: auth("github-token"),
    host: auth("env-bearer", "--secret", "RESOLVED"),
  });
  const member = await gateway.person("member");
  const [ours, theirs] = [await gateway.create(), await member.create()];
  const seen = async (box, name) => [...(await relay(box, name))].reverse().join("");

  await assert.rejects(seen(ours, "header"), /has no login.*paddock connection login header/);
  assert.match(
    (await member.cli(["connection", "login", "header"], { input: "not-theirs" })).stderr,
    /serves the whole workspace/,
  );
  await gateway.cli(["connection", "login", "header"], { input: "header-token\n" });
  assert.equal(await seen(theirs, "header"), "header-token");
  await member.paddock("connection", "login", "cli", "--", "echo", "session-token");
  assert.equal(await seen(theirs, "cli"), "Bearer session-token");
  await assert.rejects(seen(ours, "cli"), /has no login/);
  await member.paddock("connection", "logout", "cli");
  await assert.rejects(seen(theirs, "cli"), /has no login/);
  await gateway.rest("PUT", "/secrets/GITHUB_TOKEN", { value: "hub-token", hosts: ["github.com"] });
  await assert.rejects(seen(ours, "hub"), /GITHUB_TOKEN is not for/);
  await gateway.rest("PUT", "/secrets/GITHUB_TOKEN", {
    value: "hub-token",
    hosts: [new URL(url).host],
  });
  assert.deepEqual(
    [await seen(ours, "hub"), await seen(ours, "host")],
    ["Bearer hub-token", `Bearer ${value}`],
  );

  await add("host", "--url", await upstream(), "--auth", "env-bearer", "--secret", "RESOLVED");
  await assert.rejects(seen(await gateway.create(), "host"), /RESOLVED is not for/);
  assert.deepEqual(
    (await (await gateway.person("outsider", "admin", "other")).rest("GET", "/secrets")).secrets,
    [],
  );

  await add("header", "--url", await upstream(), "--auth", "custom-header", "--header", "X-Key");
  assert.match(await gateway.paddock("connection", "ls"), /header +http +custom-header +false/);
});

test("a change reaches the next sandbox, and a removal all at once", async (t) => {
  let hanging = false;
  const url = await upstream({
    "tools/call": ({ name }) => (name === "hang" ? !(hanging = true) : words("done")),
  });
  const early = await only(t, { a: ["--url", url] });
  await add("a", "--url", url, "--tool", "other");
  await add("b", "--url", url);
  const late = await gateway.create();
  assert.equal(await relay(early, "a"), "done");
  await assert.rejects(relay(early, "b"), /has no connection "b"/);
  await assert.rejects(relay(late, "a"), /does not allow the tool "only"/);
  assert.deepEqual(
    (await late.rest("POST", "/connections/tools")).tools.map((tool) => tool.connection),
    ["b"],
  );
  await early.stop();
  await early.start();
  const cut = assert.rejects(relay(early, "b", "hang"), /was removed/);
  await until(() => hanging, "the call");
  await gateway.paddock("connection", "rm", "b");
  await cut;
  await add("b", "--url", url);
  await assert.rejects(relay(late, "b"), /has no connection "b"/);
});

test("an upstream that hangs, dies, pages or floods gives a named error, and no call is repeated", async (t) => {
  const calls = [];
  const faults = {
    hang: () => {},
    die: (response) => void response.destroy(),
    huge: () => words("x".repeat(9 << 20)),
    flood: (response) =>
      void response
        .writeHead(200, { "Content-Type": "text/event-stream" })
        .write('data: {"method":"noise"}\n\n'.repeat(20_000)),
    garbage: (response) => void response.end("<html>"),
  };
  const url = await upstream({
    "tools/list": () => ({ tools: [], nextCursor: "more" }),
    "tools/call": ({ name }, _, response) => calls.push(name) && faults[name](response),
  });
  const box = await only(t, {
    bad: ["--url", url],
    good: ["--url", await upstream()],
    ends: ["--", "echo oh no >&2; exit 3"],
    chatty: ["--", "yes"],
  });
  const said = {
    hang: /did not answer within 2 s.*may have run/,
    die: /connection broke/,
    huge: /over 8 MiB/,
    flood: /floods/,
    garbage: /not as an MCP server/,
  };
  await Promise.all([
    ...Object.entries(said).map(([tool, error]) =>
      assert.rejects(
        relay(box, "bad", tool, { timeout_seconds: tool === "hang" ? 2 : 60 }),
        new RegExp(`the connection bad: .*${error.source}`),
      ),
    ),
    relay(box, "good"),
  ]);
  assert.deepEqual(calls.sort(), Object.keys(said).sort());
  const { tools, problems } = await box.rest("POST", "/connections/tools");
  assert.equal(tools.length, 1);
  assert.match(
    problems.join("\n"),
    /bad: .*past 100 pages.*\n.*chatty: .*floods.*\n.*ends: it ended with code 3: oh no/,
  );
});

test("a session that has ended is opened again", async (t) => {
  let session = 1;
  const admit = ({ headers }, response) => {
    const sent = headers["mcp-session-id"];
    return sent && sent !== `${session}`
      ? void response.writeHead(404).end()
      : response.setHeader("Mcp-Session-Id", session);
  };
  const box = await only(t, {
    a: ["--url", await upstream({ "tools/call": () => words(`${session++}`) }, admit)],
  });
  assert.deepEqual([await relay(box, "a"), await relay(box, "a")], ["1", "2"]);
});

// The row of the secret matrix that the other phases have in secret-matrix.test.mjs.
for (const mode of modes) {
  test(`mcp-cold-start by ${mode}`, async (t) => {
    const got =
      {
        "temp-file": 'base64 "$TOKEN_FILE"',
        stdin: 'read -r line; printf %s "$line" | base64',
        "git-askpass": `printf 'url=https://${secureHost}\\n' | git credential fill | sed -n 's/^password=//p' | tr -d '\\n' | base64`,
        "package-config": `sed -n 's/.*_authToken=//p' "$NPM_CONFIG_GLOBALCONFIG" | tr -d '\\n' | base64`,
        proxy: `curl -sS -H "Authorization: Bearer $TOKEN" https://${secureHost}`,
      }[mode] ?? 'printf %s "$TOKEN$RESOLVED" | base64';
    await gateway.rest("PUT", "/secrets/TOKEN", {
      value,
      hosts: [secureHost],
      modes: [mode === "host-exec" ? "proxy" : mode],
    });
    const server = (open) => [
      "--profile",
      `${mode}-${open}`,
      "-s",
      `${mode === "host-exec" ? "RESOLVED" : "TOKEN"}:${mode}`,
      "--",
      `(${got}) >&2`,
    ];
    const box = await only(t, { open: server(true), shut: server(false) });
    const refusal = new RegExp(`does not allow ${mode} in the phase mcp-cold-start`);
    await assert.rejects(
      relay(box, "open"),
      mode === "forbidden" ? refusal : new RegExp(btoa(value)),
    );
    await assert.rejects(relay(box, "shut"), refusal);
  });
}

test("the servers' sandboxes have gone with their connections", async () => {
  for (const { name } of await gateway.list()) await gateway.sandbox(name).delete();
  await until(() => gateway.machineCgroups().length === 0, "their end");
});
