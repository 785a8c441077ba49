// Work outlasts a client's timeout, and the model hears how it ended.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { connect, everyClient } from "./support/mcp.mjs";
import { until } from "./support/wait.mjs";

const gateway = sharedGateway();
const gated = "until [ -e go ]; do sleep 0.02; done; echo installed";

describe("a client's timeout", { concurrency: true }, () => {
  for (const { era, transport } of everyClient) {
    test(`${era} on ${transport}: the command runs on, and a later call gives its result`, async (t) => {
      const { call, close } = await connect(gateway, { era, transport });
      t.after(close);
      const { name: sandbox } = await gateway.create();
      // That client only hangs up, so its limit must be one that clients really have.
      const timeout = era === "modern" && transport === "http" ? 30_000 : 2000;
      await assert.rejects(
        call("sandbox_exec", { sandbox, command: gated }, { timeout }),
        /timed out/,
      );

      const news = async () =>
        (await call("sandbox_job", { sandbox, action: "list" })).earlier_calls?.[0];
      assert.match(await until(news, "the news"), /sandbox_exec "until.*still running/);
      await gateway.sandbox(sandbox).write("go", "");
      await until(
        async () => /ran to its end.*"exit_code":0,"stdout":"installed/.test(await news()),
        "its result",
      );
      assert.equal(await news(), undefined);
    });
  }

  test("a cell runs on too, in a toolset that has no jobs", async (t) => {
    const box = await gateway.create();
    const { raw, say, close } = await connect(gateway, {
      era: "legacy",
      transport: "stdio",
      tools: "shipyard",
    });
    t.after(close);
    const sandbox_id = box.id;
    await assert.rejects(
      raw("execute_python", { sandbox_id, code: `!${gated}`, timeout: 300 }, { timeout: 2000 }),
      /timed out/,
    );
    await box.write("go", "");
    await until(
      async () => /ran to its end[^]*installed/.test(await say("list_files", { sandbox_id })),
      "its result",
    );
  });
});
