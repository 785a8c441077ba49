import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { connect } from "./support/mcp.mjs";

const gateway = sharedGateway();

async function agent(t, options) {
  const client = await connect(gateway, {
    era: "modern",
    transport: "stdio",
    tools: "agent",
    ...options,
  });
  t.after(client.close);
  return {
    ...client,
    name: async () => (await client.call("terminal", { command: "hostname" })).stdout.trim(),
  };
}

test("an agent works in a sandbox that it never names", async (t) => {
  const { call, client, name } = await agent(t);
  const { tools } = await client.listTools();
  assert.deepEqual(
    [
      tools.length,
      tools.some((tool) => "sandbox" in tool.inputSchema.properties),
      await gateway.list(),
    ],
    [10, false, []],
  );

  await Promise.all(
    ["a", "b"].map((path) => call("write_file", { path: `out/${path}.txt`, content: "first" })),
  );
  assert.deepEqual(
    (await call("filesystem", { action: "list", path: "out" })).entries.map((entry) => entry.name),
    ["a.txt", "b.txt"],
  );
  const { size, mode, type } = await call("filesystem", { action: "stat", path: "out/a.txt" });
  assert.deepEqual([size, mode, type], [5, 0o644, "file"]);
  assert.equal((await call("run_code", { code: `print('a "$b"')` })).stdout, 'a "$b"\n');
  assert.equal(
    (await call("run_code", { code: "-1; console.log(`${1 + 1}`)", language: "node" })).stdout,
    "2\n",
  );

  await call("python_context", { code: "n = 41" });
  const box = gateway.sandbox(await name());
  assert.match((await box.rest("POST", "/sleep")).persistence, /after 2 minutes/);
  assert.equal((await call("python_context", { code: "n + 1" })).result, "42");

  assert.equal((await call("checkpoint", { action: "create", name: "one" })).memory, false);
  await call("terminal", { command: "echo second >out/a.txt" });
  await call("checkpoint", { action: "restore", name: "one" });
  assert.equal((await call("read_file", { path: "out/a.txt" })).stdout, "first");
  await call("checkpoint", { action: "delete", name: "one" });
  assert.deepEqual((await call("checkpoint", { action: "list" })).checkpoints, []);

  const { url, expires_at } = await call("publish_artifact", {
    path: "out/a.txt",
    ttl_seconds: 600,
  });
  await box.delete();
  assert.deepEqual(
    [await (await fetch(url)).text(), Date.parse(expires_at) > Date.now()],
    ["first", true],
  );
});

test("there is one for each process or key, unless one is named", async (t) => {
  const names = [];
  for (const options of [{}, {}, { transport: "http" }, { transport: "http", era: "legacy" }])
    names.push(await (await agent(t, options)).name());
  assert.deepEqual([new Set(names).size, names[2]], [3, names[3]]);
  assert.equal(await (await agent(t, { args: ["--sandbox", "mine"] })).name(), "mine");
  assert.equal(
    await (await agent(t, { transport: "http", query: "&sandbox=mine" })).name(),
    "mine",
  );
});

test("toolsets that disagree on a name do not combine", async () => {
  assert.match(
    (await gateway.cli(["mcp", "--tools", "agent,shipyard"])).stderr,
    /read_file means one thing/,
  );
  assert.equal((await gateway.cli(["mcp", "--tools", "agent,web,sandbox"])).code, 0);
});
