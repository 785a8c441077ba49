// Keeps what this commit offers and stores, for later versions to be tested against. As root, with
// a paddock.toml in FOLDER:  node tests/frozen/freeze.mjs FOLDER
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { Gateway, root } from "../e2e/support/gateway.mjs";
import { layout } from "../e2e/support/oci.mjs";
import { surfaceOf } from "./surface.mjs";

const folder = path.resolve(process.argv[2]);
// One entry to a line.
function keep(name, entries) {
  const lines = Object.entries(entries).map((entry) =>
    entry.map((part) => JSON.stringify(part)).join(": "),
  );
  fs.writeFileSync(path.join(folder, name), `{\n${lines.join(",\n")}\n}\n`);
}

// Plain folders open on any kernel. The clock is a century ahead, so that nothing expires.
const gateway = new Gateway({ settings: '[host]\nstorage = "copy"' });
await gateway.shell(`cc -shared -fPIC -o future.so '${root}/tests/frozen/future.c'`);
gateway.env.LD_PRELOAD = `${gateway.folder}/future.so`;
const rest = gateway.rest.bind(gateway);

async function storeTeam() {
  await rest("PUT", "/workspaces/other", { limits: { running: 3 }, person_limits: { total: 2 } });
  await rest("PUT", "/secrets/TOKEN", { value: "a-frozen-secret", modes: ["process-env"] });
  await rest("PUT", "/environments/staging", { env: { STAGE: "1" } });
  await rest("PUT", "/connections/tracker", { url: "https://example.com/mcp", tools: ["find"] });
  await rest("POST", "/hosts", { name: "spare", kind: "machine", never_sleep: true });
  return (await gateway.person("member", "read-only")).token;
}

async function storeSkill() {
  const box = await gateway.create({ name: "gone", git_repo: "a/b", git_branch: "main" });
  await box.sh("echo step");
  await box.delete();
  const { execution_id } = await rest("GET", "/executions/last");
  await rest("PATCH", `/executions/${execution_id}`, { notes: "kept" });
  const { payload_ref } = await rest("POST", "/skill-payloads", { payload: { a: 1 } });
  const { candidate_id } = await rest("POST", "/skill-candidates", {
    skill_key: "step",
    source_execution_ids: [execution_id],
    payload_ref,
  });
  await rest("POST", `/skill-candidates/${candidate_id}/evaluations`, { passed: true });
  await rest("POST", `/skill-candidates/${candidate_id}/promote`, { stage: "stable" });
  return `/skill-payloads/${payload_ref}`;
}

// From an image of one file, so that the archive needs nothing else.
async function storeSandboxes() {
  const image = await layout(gateway, [[{ name: "etc/pulled", text: "pulled" }]]);
  await gateway.shell("paddock image pull oci:image --name tiny", path.dirname(image));
  const box = await gateway.create({ name: "kept", image: "tiny", labels: { team: "a" } });
  await box.write("work", "first");
  await box.checkpoint("first", { memory: false });
  await box.write("work", "second");
  await box.rest("POST", "/shares", { port: 8000 });
  const { url } = await box.rest("POST", "/links", { path: "work", keep: true });
  const fork = await box.fork({ name: "forked", memory: false });
  await fork.write("work", "third");
  await gateway.paddock("image", "save", "forked", "saved");
  for (const one of [box, fork]) await one.stop({ memory: false });
  return url.slice(gateway.url.length);
}

await gateway.start();
try {
  keep("surface.json", await surfaceOf(gateway));
  const [key, payload, link] = [await storeTeam(), await storeSkill(), await storeSandboxes()];
  const answers = {};
  for (const route of [
    ...["/workspaces", "/users", "/keys", "/secrets", "/environments", "/connections", "/hosts"],
    ...["/executions", "/skill-candidates", "/skill-releases", payload, "/artifacts", "/images"],
    ...["/sandboxes/kept", "/sandboxes/forked", "/sandboxes/kept/checkpoints"],
    ...["/usage", "/audit"],
  ])
    answers[route] = await rest("GET", route);
  keep("answers.json", answers);
  keep("credentials.json", { key, link });
  const file = path.join(folder, "paddock.toml");
  keep("settings.json", JSON.parse(await gateway.paddock("serve", "--check", "--config", file)));

  await gateway.stop();
  await gateway.shell(`
    paddock backup create state.tar
    tar --delete --wildcards --file state.tar 'host/guests/?*'
    gzip --best state.tar`);
  fs.copyFileSync(`${gateway.folder}/state.tar.gz`, `${folder}/state.tar.gz`);
  assert.ok(fs.statSync(`${folder}/state.tar.gz`).size < 100_000, "the archive has grown large");
} finally {
  await gateway.destroy();
}
