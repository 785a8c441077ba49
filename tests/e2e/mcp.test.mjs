// MCP as the official clients use it.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { connect, everyClient } from "./support/mcp.mjs";
import { hasEnded, until } from "./support/wait.mjs";

const gateway = sharedGateway();
const pixel = "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkwBADs=";

for (const kind of everyClient) {
  describe(`${kind.era} MCP on ${kind.transport}`, () => {
    async function begin(t) {
      const mcp = await connect(gateway, kind);
      t.after(mcp.close);
      const box = await gateway.create();
      return { ...mcp, box, sandbox: box.name };
    }

    test("tools have annotations and schemas that every agent product takes", async (t) => {
      const { client } = await begin(t);
      assert.match(client.getInstructions(), /\/workspace/);
      assert.ok(client.getInstructions().length < 1000);
      const { tools } = await client.listTools();
      assert.equal(tools[0].name, "sandbox_list");
      for (const { name, description, annotations, inputSchema } of tools) {
        assert.match(name, /^[a-z_]{1,30}$/);
        assert.ok(description.length < 2000 && JSON.stringify(inputSchema).length < 4000);
        assert.equal(Object.keys(annotations).filter((key) => key.endsWith("Hint")).length, 4);
        for (const property of Object.values(inputSchema.properties)) {
          assert.ok(property.type, name);
        }
      }
      const hints = Object.fromEntries(tools.map((tool) => [tool.name, tool.annotations]));
      assert.ok(hints.sandbox_read_file.readOnlyHint && !hints.sandbox_create.destructiveHint);
      assert.ok(hints.sandbox_exec.openWorldHint && hints.sandbox_delete.destructiveHint);
    });

    test("a slow call reports progress", async (t) => {
      const { call, box, sandbox } = await begin(t);
      const command = "until [ -e go ]; do sleep 0.02; done; echo done";
      const onprogress = ({ progress }) => progress === 1 && box.sh("touch go");
      assert.equal(
        (await call("sandbox_exec", { sandbox, command }, { onprogress })).stdout,
        "done\n",
      );
    });

    test("cancelling a command kills it", async (t) => {
      const { call, box, sandbox } = await begin(t);
      const cancel = new AbortController();
      const running = call(
        "sandbox_exec",
        { sandbox, command: "sleep 300" },
        { signal: cancel.signal },
      );
      await box.until("pgrep -f '^sleep 300'");
      cancel.abort();
      await assert.rejects(running);
      await box.until("! pgrep -f '^sleep 300'");
      assert.equal((await call("sandbox_exec", { sandbox, command: "exit 1" })).exit_code, 1);
    });

    test("sandbox_job lists, waits, reads and kills", async (t) => {
      const { call, sandbox } = await begin(t);
      const { job, running } = await call("sandbox_exec", {
        sandbox,
        command: "sleep 300",
        background: true,
      });
      assert.equal(running, true);
      const act = (action, args) => call("sandbox_job", { sandbox, action, job, ...args });
      assert.equal((await act("list", { timeout_seconds: 5 })).jobs[0].command, "sleep 300");
      assert.equal((await act("wait", { timeout_seconds: 0 })).running, true);
      assert.equal((await act("kill")).exit_code, 137);
      assert.equal((await act("read", { offset: 0 })).next_offset, 0);
      await assert.rejects(act("kil"), /Did you mean "kill"/);
      await assert.rejects(act("read", { job: null }), /missing parameter "job"/);
    });

    test("a picture comes as an image block", async (t) => {
      const { call, raw, sandbox } = await begin(t);
      await call("sandbox_write_file", {
        sandbox,
        path: "a b.gif",
        content: pixel,
        encoding: "base64",
      });
      const { content, structuredContent } = await raw("sandbox_read_file", {
        sandbox,
        path: "a b.gif",
      });
      assert.deepEqual(content[1], { type: "image", data: pixel, mimeType: "image/gif" });
      assert.equal(JSON.parse(content[0].text).stdout, "");
      assert.equal(structuredContent, undefined);
    });

    test("arguments may come as strings, and mistakes are named", async (t) => {
      const { call, raw, box, sandbox } = await begin(t);
      const exec = (args) => call("sandbox_exec", { sandbox, command: "echo $A", ...args });
      const stringly = { timeout_seconds: "5", background: "false", env: '{"A":"1"}', cwd: null };
      assert.equal((await exec({ ...stringly, sandbox: box.id })).stdout, "1\n");

      await assert.rejects(exec({ timeout: 5 }), /unknown parameter "timeout".*"timeout_seconds"/);
      await assert.rejects(exec({ stream_output: true }), /unknown parameter/);
      await assert.rejects(
        exec({ timeout_seconds: "soon" }),
        /"timeout_seconds": expected a whole/,
      );
      await assert.rejects(exec({ command: ["ls"] }), /"command": expected a string, not an array/);
      await assert.rejects(exec({ command: undefined }), /missing parameter "command"/);
      await assert.rejects(exec({ sandbox: "../x?y" }), /no sandbox "..\/x\?y"/);
      await assert.rejects(call("sandbox_read_file", { sandbox, path: 7 }), /expected a string/);
      await assert.rejects(call("sandbox_create", { name: "My Box" }), /not a valid name/);
      await assert.rejects(call("sandbox_create", { name: sandbox }), /already exists/);
      await assert.rejects(call("sandbox_create", { size: "lage" }), /Did you mean "large"/);
      await assert.rejects(call("sandbox_create", { image: "bse" }), /Did you mean "base"/);
      await assert.rejects(
        call("sandbox_create", { profile: "zzzzzz" }),
        /one of: browser-python, default/,
      );
      await assert.rejects(raw("sandbox_exe", {}), { code: -32602 });
    });
  });
}

test("a client that leaves without cancelling can fetch the result later", async () => {
  for (const transport of ["stdio", "http"]) {
    const box = await gateway.create();
    const { call, close } = await connect(gateway, { era: "legacy", transport });
    const command = "until [ -e go ]; do sleep 0.02; done; echo late";
    const abandoned = assert.rejects(call("sandbox_exec", { sandbox: box.name, command }));
    const { job } = await until(async () => (await box.rest("GET", "/jobs")).jobs[0], "the job");
    await close();
    await abandoned;
    await box.sh("touch go");
    assert.equal((await box.wait(job)).stdout, "late\n");
  }
});

test("root's paddock mcp starts the gateway at the first call, and again if it ends", async (t) => {
  const idle = ownGateway(t, { settings: `[gateway]\nlisten = "127.0.0.1:0"` });
  const clients = await Promise.all(
    [1, 2].map(() => connect(idle, { era: "modern", transport: "stdio" })),
  );
  t.after(() => Promise.all(clients.map(({ close }) => close())));
  await clients[0].client.listTools();
  assert.ok(!fs.existsSync(idle.state));

  await Promise.all(clients.map(({ call }, n) => call("sandbox_create", { name: `box-${n}` })));
  const pid = Number(/process (\d+)/.exec((await idle.cli(["serve"])).stderr)[1]);
  process.kill(pid, "SIGKILL");
  await until(() => hasEnded(pid), "the gateway's end");
  assert.equal((await clients[1].call("sandbox_list")).sandboxes.length, 2);
});
