// Through E2B's SDKs, with the default settings.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { Gateway, root } from "../tests/e2e/support/gateway.mjs";
import { until } from "../tests/e2e/support/wait.mjs";
import { printRatio, time, timings } from "./measure.mjs";
import { dockerCreate } from "./starting.mjs";

const require = createRequire(`${root}/tests/e2b/`);

async function createAndUse(Sandbox, use) {
  let sandbox;
  const elapsed = await time(async () => use((sandbox = await Sandbox.create())));
  await sandbox.kill();
  return elapsed;
}

export async function e2b({ dockerReady }) {
  await dockerReady();
  const gateway = await new Gateway({ settings: "[pool]" }).start();
  const variables = await gateway.shell('eval "$(paddock setup e2b)"; env | grep ^E2B_');
  Object.assign(
    process.env,
    Object.fromEntries(variables.split("\n").map((line) => line.split("="))),
  );
  const { Sandbox } = require("e2b");
  const { Sandbox: Interpreter } = require("@e2b/code-interpreter");
  const command = async (sandbox) =>
    assert.equal((await sandbox.commands.run("echo hi")).stdout, "hi\n");
  const cell = async (sandbox) => assert.equal((await sandbox.runCode("1 + 1")).text, "2");

  await createAndUse(Interpreter, cell);
  await until(
    async () => (await gateway.rest("GET", "/images")).images.some(({ memory }) => memory),
    "the template",
  );
  const [created, interpreted, container] = await timings(40, [
    () => createAndUse(Sandbox, command),
    () => createAndUse(Interpreter, cell),
    () => dockerCreate(1),
  ]);

  const sandbox = await Sandbox.create();
  const same = gateway.sandbox(`sbx_${sandbox.sandboxId.slice(0, 16)}`);
  const [theirs, ours] = await timings(500, [
    () => time(() => command(sandbox)),
    () => time(async () => assert.equal(await same.sh("echo hi"), "hi")),
  ]);
  await gateway.destroy();

  printRatio("`Sandbox.create()` to first output", created, ["Docker", container], 1 / 10);
  printRatio("A new interpreter, until `runCode` answers", interpreted, ["Docker", container], 1);
  printRatio("`commands.run`", theirs, ["our own REST call", ours], 1.5);
}
