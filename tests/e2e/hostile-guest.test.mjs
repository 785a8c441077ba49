import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";

const guest = fs.readFileSync(new URL("fixtures/hostile-guest.cjs", import.meta.url));
const gateway = sharedGateway({}, (gateway) => gateway.install({ guest, criu: false }));

test("a guest that cannot say hello is cleaned away", async () => {
  await assert.rejects(gateway.create({ name: "noise" }), /guest does not answer properly/);
  await assert.rejects(gateway.create({ name: "newer" }), /speaks protocol 99/);
  assert.deepEqual([await gateway.list(), gateway.disks(), gateway.machineCgroups()], [[], [], []]);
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
