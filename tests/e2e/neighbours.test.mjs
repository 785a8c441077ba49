import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { until } from "./support/wait.mjs";

const gateway = sharedGateway({
  settings: '[profiles.default]\ndisk = "200MB"\nmemory = "512MiB"\nprocesses = 200',
});

// Each says when it is in full swing.
const nuisances = {
  "floods its output": "yes | { head -c 100M; touch busy; cat; }",
  "forks without end": `exec python3 -c '
import os
while True:
    try: os.fork()
    except OSError: open("busy", "a").close()'`,
  "fills its disk":
    "touch soon; cat /dev/zero >big; mv soon busy || rm big; touch busy; while :; do cat /dev/zero >big; done",
};

for (const [name, command] of Object.entries(nuisances)) {
  test(`a sandbox that ${name} leaves its neighbours answering, and can be deleted`, async () => {
    const [loud, quiet] = [await gateway.create(), await gateway.create()];
    await loud.background(command);
    await until(
      () => loud.rest("GET", "/stat", { path: "busy" }).catch(() => false),
      "the nuisance",
    );
    await quiet.write("note", "calm");
    assert.equal(await (await quiet.fork()).sh("cat note"), "calm");
    assert.equal(await (await gateway.create()).sh("echo new"), "new");
    await gateway.deleteAll();
  });
}
