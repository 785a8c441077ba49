import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { readIfThere, until } from "./support/wait.mjs";

const guest = fs.readFileSync(new URL("fixtures/hostile-guest.cjs", import.meta.url));
const settings = '[profiles.hooked]\non_start = ["true"]';
const gateway = sharedGateway({ settings }, (gateway) => gateway.install({ guest, criu: false }));

test("a guest that cannot say hello is cleaned away", async () => {
  await assert.rejects(gateway.create({ name: "noise" }), /guest does not answer properly/);
  await assert.rejects(gateway.create({ name: "newer" }), /speaks protocol 99/);
  assert.deepEqual([await gateway.list(), gateway.disks(), gateway.machineCgroups()], [[], [], []]);
});

test("a guest that keeps asking for hooks gets one at a time", async () => {
  const box = await gateway.create({ name: "hook-flood", profile: "hooked" });
  const counts = () =>
    readIfThere(gateway.pool("machines", gateway.disks()[0], "workspace/counts")).split(" ");
  const [, hooks] = await until(() => [counts()].find(([states]) => states > 50), "many states");
  assert.equal(hooks, "1");
  await box.delete();
});

for (const [name, cause] of Object.entries({
  "huge-frame": /oversized frame/,
  "huge-message": /oversized message/,
  "deep-json": /malformed message/,
  "wrong-types": /malformed message/,
  "out-of-bounds": /outside the message/,
  "channel-flood": /malformed message/,
})) {
  test(`a guest's ${name} fails that call and nothing else`, async () => {
    const box = await gateway.create({ name });
    await assert.rejects(box.exec("true"), cause);
    await box.delete();
    assert.deepEqual(await gateway.list(), []);
  });
}
