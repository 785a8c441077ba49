// Run by scripts/bench.
import assert from "node:assert/strict";
import os from "node:os";
import path from "node:path";
import { Gateway } from "../tests/e2e/support/gateway.mjs";
import { connect } from "../tests/e2e/support/mcp.mjs";
import * as access from "./access.mjs";
import { build } from "./building.mjs";
import * as core from "./core.mjs";
import * as docker from "./docker.mjs";
import { e2b } from "./e2b.mjs";
import { checkpoint, eight, scaling } from "./forking.mjs";
import * as moving from "./moving.mjs";
import { scale } from "./scale.mjs";
import * as secrets from "./secrets.mjs";
import { changes, ready, sharing } from "./sharing.mjs";
import { sizes } from "./sizes.mjs";
import { hundred, start } from "./starting.mjs";
import * as team from "./team.mjs";
import * as tools from "./tools.mjs";
import { printHeading } from "./measure.mjs";

const groups = {
  start,
  hundred,
  ...core,
  eight,
  checkpoint,
  scaling,
  sharing,
  changes,
  ready,
  ...moving,
  ...access,
  ...tools,
  ...team,
  ...secrets,
  build,
  e2b,
  scale,
  sizes,
};
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(groups);
for (const name of chosen) assert.ok(name in groups, `the groups are ${Object.keys(groups)}`);

// With no warm pool, and no templates.
const gateway = await new Gateway({ settings: "[profiles.default]\nstart_ready = false" }).start();
const { call, close } = await connect(gateway, { era: "legacy", transport: "stdio" });
const { id } = await gateway.rest("POST", "/images/base/build");
const imageRoot = path.join(gateway.env.PADDOCK_CACHE, "images", id, "root");

async function answer(sandbox, via = call) {
  assert.equal((await via("sandbox_exec", { sandbox, command: "echo hi" })).stdout, "hi\n");
}

let imported;
const dockerReady = () => (imported ??= docker.importImage(imageRoot));

try {
  console.log(`${os.cpus().length} CPUs, ${os.cpus()[0].model}, Linux ${os.release()}\n`);
  printHeading();
  for (const name of chosen) {
    await groups[name]({ gateway, call, answer, imageRoot, dockerReady });
  }
} finally {
  await close();
  await gateway.destroy();
  if (imported) await docker.removeImage();
}
