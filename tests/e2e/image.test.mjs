import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import { ownCache } from "./support/disks.mjs";
import { ownGateway } from "./support/gateway.mjs";
import { until } from "./support/wait.mjs";

// A gateway with an empty cache, whose build waits for another builder's lock.
async function whileBuilding(t) {
  const gateway = ownGateway(t);
  const { images, addBase } = await ownCache(gateway);
  const builder = spawn("flock", [`${images}/lock`, "sh", "-c", "echo; cat"]);
  await once(builder.stdout, "data");
  t.after(() => builder.stdin.end());
  await gateway.start();
  return { gateway, addBase, finish: () => builder.stdin.end() };
}

test("while its image is being built a sandbox is starting, and then it runs", async (t) => {
  const { gateway, addBase, finish } = await whileBuilding(t);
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

  await addBase();
  const early = box.sh("echo ready");
  finish();
  assert.equal(await early, "ready");
  assert.equal(gateway.disks().length, 1);
});

test("the cache can be cleared under sandboxes that run, sleep or are yet to be made", async (t) => {
  const gateway = ownGateway(t);
  await (await ownCache(gateway)).addBase();
  const running = await (await (await gateway.start()).create()).startCounter();
  await running.checkpoint("saved");
  await gateway.paddock("image", "save", running.name, "mine");
  const stopped = await running.fork();
  await stopped.stop();

  fs.rmSync(gateway.env.PADDOCK_CACHE, { recursive: true });
  assert.match(await running.sh("git --version"), /^git version/);
  // Links to the image's files would show here, and gzip would refuse.
  assert.equal(await running.sh("stat -c %h /etc/debian_version"), "1");
  assert.equal((await gateway.create()).status, "running");

  await gateway.reboot();
  await stopped.start();
  await running.restore("saved");
  assert.deepEqual([await stopped.count(), await running.count()], [1, 1]);
  for (const image of ["base", "mine"])
    assert.equal(await (await gateway.create({ image })).sh("python3 -c 'print(6 * 7)'"), "42");
});

test("sandboxes that stood on the cache, as in layout 1, move to the state's own image", async (t) => {
  const gateway = ownGateway(t);
  const { real, id, addBase } = await ownCache(gateway);
  await addBase();
  const [kept, layout] = ["images", "layout.json"].map((name) => `${gateway.state}/host/${name}`);
  await gateway.start();
  fs.symlinkSync(`${real}/${id}`, `${kept}/${id}`);
  const running = await (await gateway.create()).startCounter();
  await running.sh("echo mine >>/etc/issue; rm /etc/debian_version; mv /usr/share/misc /opt/misc");
  await running.checkpoint("saved");
  const stopped = await running.fork();
  await stopped.stop();
  await gateway.stop();
  fs.unlinkSync(`${kept}/${id}`);
  fs.writeFileSync(layout, JSON.stringify({ ...JSON.parse(fs.readFileSync(layout)), version: 1 }));

  await gateway.start();
  assert.equal(JSON.parse(fs.readFileSync(layout)).version, 2);
  fs.rmSync(gateway.env.PADDOCK_CACHE, { recursive: true });
  await stopped.start();
  for (const box of [stopped, await running.fork(), await running.fork({ checkpoint: "saved" })]) {
    assert.equal(await box.count(), 1);
    await box.sh("grep mine /etc/issue && ! ls /etc/debian_version && ls /opt/misc/magic.mgc");
  }
  // The cache's folder and the state's file number their inodes differently.
  const inode = "stat -c %i /usr/bin/git";
  assert.equal(await running.sh(inode), await stopped.sh(inode));
  assert.equal(await running.count(), 1);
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
