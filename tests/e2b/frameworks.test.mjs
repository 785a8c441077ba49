// Frameworks that use E2B's SDK.
import assert from "node:assert/strict";
import { test } from "node:test";
import { e2b } from "@computesdk/e2b";
import { E2BSandbox } from "@mastra/e2b";
import { run, setTracingDisabled } from "@openai/agents";
import { E2BSandboxClient } from "@openai/agents-extensions/sandbox/e2b";
import { Manifest, SandboxAgent, shell } from "@openai/agents/sandbox";
import {
  assistantMessage,
  functionCall,
  modelResponder,
  ScriptedModel,
} from "@openai/agents/testing";
import { e2bGateway } from "./support.mjs";

const gateway = e2bGateway();

test("an agent of OpenAI's SDK works on its manifest's files", async () => {
  setTracingDisabled(true);
  const model = new ScriptedModel([
    [functionCall("exec_command", { cmd: "tr a-z A-Z <note.txt" }, { callId: "1" })],
    modelResponder(({ request }) => [
      assistantMessage(JSON.stringify(request.input.at(-1).output)),
    ]),
  ]);
  const agent = new SandboxAgent({
    name: "reader",
    model,
    defaultManifest: new Manifest({
      entries: { "note.txt": { type: "file", content: "from the manifest" } },
    }),
    capabilities: [shell()],
  });
  const { finalOutput } = await run(agent, "Read the note.", {
    sandbox: { client: new E2BSandboxClient() },
  });
  assert.match(finalOutput, /FROM THE MANIFEST/);
  assert.deepEqual(await gateway.list(), []);
});

test("Mastra's sandbox runs commands and processes, and is found again by its id", async () => {
  const options = { id: "mine", template: "base", env: { A: "b" } };
  const sandbox = new E2BSandbox(options);
  await sandbox._start();
  assert.equal((await sandbox.executeCommand("sh", ["-c", "echo $A | tee kept"])).stdout, "b\n");
  const process = await sandbox.processes.spawn("head -n 1");
  await process.sendStdin("line\n");
  assert.equal((await process.wait()).stdout, "line\n");

  const again = new E2BSandbox(options);
  await again._start();
  assert.equal((await again.executeCommand("cat kept")).stdout, "b\n");
  await again._destroy();
  assert.deepEqual(await gateway.list(), []);
});

test("ComputeSDK's provider has commands, files and URLs", async () => {
  const provider = e2b({});
  const sandbox = await provider.sandbox.create();
  await sandbox.filesystem.writeFile("/tmp/a.py", "print(6 * 7)");
  assert.equal((await sandbox.runCommand("python /tmp/a.py")).stdout, "42\n");
  assert.match(await sandbox.getUrl({ port: 3000 }), /^https:\/\/3000-\w+\.localhost:\d+$/);
  assert.equal((await provider.sandbox.getById(sandbox.sandboxId)).sandboxId, sandbox.sandboxId);
  await sandbox.destroy();
  assert.deepEqual(await gateway.list(), []);
});
