import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { ownGateway } from "./support/gateway.mjs";
import { run, until } from "./support/wait.mjs";

// A gateway with an empty cache, whose build waits for another builder's lock.
async function whileBuilding(t) {
  const gateway = ownGateway(t);
  const real = path.join(gateway.env.PADDOCK_CACHE, "images");
  const images = path.join(gateway.folder, "cache/images");
  gateway.env.PADDOCK_CACHE = path.dirname(images);
  fs.mkdirSync(images, { recursive: true });
  const builder = spawn("flock", [`${images}/lock`, "sh", "-c", "echo; cat"]);
  await once(builder.stdout, "data");
  t.after(() => builder.stdin.end());
  await gateway.start();
  return { gateway, real, images, finish: () => builder.stdin.end() };
}

test("while its image is being built a sandbox is starting, and then it runs", async (t) => {
  const { gateway, real, images, finish } = await whileBuilding(t);
  const [box, unwanted] = [await gateway.create(), await gateway.create()];
  assert.equal(box.status, "starting");
  await until(async () => /waiting for another build/.test((await box.get()).note), "progress");
  await unwanted.delete();
  const log = await box.rest("GET", "/logs");
  assert.deepEqual(
    [log.workspace, /waiting for another build/.test(log.output)],
    ["creating", true],
  );
  assert.equal((await box.rest("GET", "/logs", { since: log.next_since })).output, "");

  for (const name of fs.readdirSync(real).filter((name) => name.startsWith("base-"))) {
    await run(
      "cp",
      ["-a", "--reflink=auto", name, fs.readFileSync(`${real}/${name}`, "utf8"), images],
      { cwd: real },
    );
  }
  const early = box.sh("echo ready");
  finish();
  assert.equal(await early, "ready");
  assert.equal(gateway.disks().length, 1);
});

test("a build that fails leaves the sandbox failed, with the cause", async (t) => {
  const { gateway, finish } = await whileBuilding(t);
  await gateway.stop();
  gateway.env.http_proxy = "http://127.0.0.1:9"; // Nothing listens there.
  await gateway.start();
  finish();
  await assert.rejects(
    gateway.create({ name: "unlucky", wait: true }),
    /building the image base.*mirror/,
  );
  assert.equal((await gateway.sandbox("unlucky").get()).status, "failed");
  await gateway.sandbox("unlucky").delete();
});
