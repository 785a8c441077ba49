// Run by scripts/bench.
import assert from "node:assert/strict";
import os from "node:os";
import path from "node:path";
import { Gateway } from "../tests/e2e/support/gateway.mjs";
import { connect } from "../tests/e2e/support/mcp.mjs";
import * as access from "./access.mjs";
import * as core from "./core.mjs";
import * as docker from "./docker.mjs";
import * as forking from "./forking.mjs";
import * as moving from "./moving.mjs";
import { scale } from "./scale.mjs";
import * as secrets from "./secrets.mjs";
import * as team from "./team.mjs";
import * as tools from "./tools.mjs";
import { printHeading, time } from "./measure.mjs";

const groups = {
  create: core.create,
  command: core.command,
  memory: core.memory,
  ...forking,
  ...moving,
  ...access,
  ...tools,
  ...team,
  ...secrets,
  scale,
};
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(groups);
for (const name of chosen) assert.ok(name in groups, `the groups are ${Object.keys(groups)}`);

const gateway = await new Gateway().start(); // With no warm pool.
const { call, close } = await connect(gateway, { era: "legacy", transport: "stdio" });
const { id } = await gateway.rest("POST", "/images/base/build");
const imageRoot = path.join(gateway.env.PADDOCK_CACHE, "images", id, "root");

async function answer(sandbox, via = call) {
  assert.equal((await via("sandbox_exec", { sandbox, command: "echo hi" })).stdout, "hi\n");
}

async function createAndAnswer(via = call) {
  let sandbox;
  const elapsed = await time(async () =>
    answer((sandbox = (await via("sandbox_create")).name), via),
  );
  await via("sandbox_delete", { sandbox });
  return elapsed;
}

let imported;
const dockerReady = () => (imported ??= docker.importImage(imageRoot));

async function dockerCreate() {
  await dockerReady();
  let container;
  const elapsed = await time(async () =>
    docker.firstOutput((container = await docker.create()), "echo hi"),
  );
  await docker.remove(container);
  return elapsed;
}

try {
  console.log(`${os.cpus().length} CPUs, ${os.cpus()[0].model}, Linux ${os.release()}\n`);
  printHeading();
  for (const name of chosen) {
    await groups[name]({
      gateway,
      call,
      answer,
      imageRoot,
      createAndAnswer,
      dockerCreate,
      dockerReady,
    });
  }
} finally {
  await close();
  await gateway.destroy();
  if (imported) await docker.removeImage();
}
