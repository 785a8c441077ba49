// A CRIU that hangs or dies holds nothing up.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { stallCriu } from "./support/criu.mjs";
import { binary, ownGateway } from "./support/gateway.mjs";
import { hasEnded, until } from "./support/wait.mjs";

const large = async (gateway) => (await (await gateway.create()).startCounter()).holdMemory(400);

for (const [name, save] of Object.entries({
  stop: (box) => box.stop(),
  fork: (box) => box.fork({ count: 2 }),
  checkpoint: (box) => box.checkpoint("one"),
})) {
  test(`a delete wins against a ${name} that is stuck`, async (t) => {
    const gateway = await ownGateway(t).start();
    const box = await large(gateway);
    const saving = assert.rejects(save(box), /was deleted/);
    const criu = await stallCriu(gateway, { writing: true });
    const waiting = assert.rejects(box.exec("true"), /was deleted|there is no sandbox/);
    assert.equal((await box.delete()).status, "deleted");
    assert.ok(hasEnded(criu));
    await Promise.all([saving, waiting]);
    await gateway.deleteAll();
  });
}

test("a delete wins against wakes and restores that are stuck, however many", async (t) => {
  const gateway = ownGateway(t);
  gateway.install();
  const boxes = [await (await gateway.start()).create()];
  for (let count = 0; count < 9; ++count) boxes.push(await boxes[0].fork());
  await boxes[0].checkpoint("one");
  for (const box of boxes) await box.stop();

  fs.writeFileSync(`${gateway.binary}-criu`, "#!/bin/sh\nexec sleep 600");
  const restoring = assert.rejects(boxes[0].restore("one"), /was deleted/);
  await until(() => gateway.sandboxProcesses().length > 0, "the restore");
  const waking = boxes.slice(1).map((box) => assert.rejects(box.start(), /was deleted/));
  await until(() => gateway.sandboxProcesses().length >= 8, "the wakes");
  await Promise.all(boxes.map((box) => box.delete()));
  await Promise.all([restoring, ...waking]);
  await gateway.deleteAll();
  fs.copyFileSync(`${binary}-criu`, `${gateway.binary}-criu`);
});

test("a child that CRIU leaves behind does not keep the next operator from starting", async (t) => {
  const gateway = ownGateway(t);
  gateway.install();
  const box = await (await gateway.start()).create();
  const left = `${gateway.folder}/left`;
  fs.writeFileSync(`${gateway.binary}-criu`, `#!/bin/sh\nsleep 600 3>&- &\necho $! >${left}`);
  await assert.rejects(box.stop(), /CRIU ended/);
  await until(() => hasEnded(Number(fs.readFileSync(left, "utf8"))), "the child's end");
  fs.copyFileSync(`${binary}-criu`, `${gateway.binary}-criu`);
  await gateway.crash();
  await gateway.start();
});

// The limit is below that for a CRIU that stalls.
test(
  "a wake fails as soon as CRIU has died, though its child lives",
  { timeout: 55_000 },
  async (t) => {
    const gateway = ownGateway(t);
    gateway.install();
    const box = await (await (await gateway.start()).create()).startCounter();
    await box.stop();
    fs.writeFileSync(`${gateway.binary}-criu`, "#!/bin/sh\nsleep 600 &");
    await assert.rejects(box.start(), /CRIU ended/);
    fs.copyFileSync(`${binary}-criu`, `${gateway.binary}-criu`);
    await box.start();
    assert.equal(await box.count(), 1);
  },
);

test("deleting one fork as it starts leaves the others", async (t) => {
  const gateway = await ownGateway(t).start();
  const forking = (await large(gateway)).fork({ count: 3, name: "fork" });
  const criu = await stallCriu(gateway, { writing: true });
  const deleting = gateway.sandbox("fork-2").delete();
  await until(async () => (await gateway.list()).length === 3, "the fork to go");
  process.kill(criu, "SIGCONT");
  await Promise.all([forking, deleting]);
  for (const name of ["fork-1", "fork-3"]) assert.equal(await gateway.sandbox(name).count(), 1);
  await gateway.deleteAll();
});

test("a call that waits for a stuck dump can be cancelled, and then does nothing", async (t) => {
  const gateway = await ownGateway(t).start();
  const box = await large(gateway);
  const saving = box.checkpoint("one");
  const criu = await stallCriu(gateway, { writing: true });
  const waiting = gateway.fetch(`/v1/sandboxes/${box.name}/stop`, {
    method: "POST",
    headers: { "Paddock-Call": "impatient" },
  });
  await until(() => gateway.rest("DELETE", "/calls/impatient").catch(() => false), "the call");
  assert.equal((await (await waiting).json()).error.code, "cancelled");
  process.kill(criu, "SIGCONT");
  await saving;
  assert.equal(await box.count(), 1);
});

test("when CRIU is killed in a dump, the call fails and the sandbox runs on", async (t) => {
  const gateway = await ownGateway(t).start();
  const box = await large(gateway);
  const saving = assert.rejects(box.stop(), /CRIU ended/);
  process.kill(await stallCriu(gateway, { writing: true }), "SIGKILL");
  await saving;
  assert.equal(await box.count(), 1);
  assert.equal(await (await box.fork()).count(), 2);
});

test("when the operator is killed in a dump, CRIU ends and the sandbox runs on", async (t) => {
  const gateway = await ownGateway(t).start();
  const box = await large(gateway);
  const saving = assert.rejects(box.stop());
  const criu = await stallCriu(gateway, { writing: true });
  await gateway.crash();
  await saving;
  await gateway.start();
  assert.ok(hasEnded(criu));
  assert.equal(await box.count(), 1);
});

for (const victims of ["the guest is", "the guest and the operator are"]) {
  test(`when ${victims} killed in a dump, CRIU ends and the files stay`, async (t) => {
    const gateway = await ownGateway(t).start();
    const box = await large(gateway);
    await box.write("kept", "kept");
    const saving = assert.rejects(box.stop());
    const criu = await stallCriu(gateway, { writing: true });
    process.kill(gateway.guests()[0], "SIGKILL");
    if (victims.includes("operator")) await gateway.crash();
    process.kill(criu, "SIGCONT");
    await saving;
    await until(() => hasEnded(criu) && gateway.helpers().length === 0, "CRIU's end");
    if (victims.includes("operator")) await gateway.start();
    const { stdout, note } = await box.exec("cat kept");
    assert.deepEqual([stdout, /processes were lost/.test(note)], ["kept", true]);
  });
}
