// What each release offered and stored, which tests/frozen/freeze.mjs has kept.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { breaks, surfaceOf } from "../frozen/surface.mjs";
import { ownGateway, root, sharedGateway } from "./support/gateway.mjs";
import { connect } from "./support/mcp.mjs";

const current = sharedGateway();

// They tell of this machine or this version, and not of what was stored.
const passing = new Set(["persistence", "description", "url", "ssh_command", "mount_command"]);
const isPassing = (item) => item.source === "built in" || item.kind === "local";

// What `now` lacks of `old`. It may have more fields, and more items.
function lost(old, now, place = "") {
  if (Array.isArray(old) && Array.isArray(now)) {
    return old
      .filter((item) => !isPassing(item) && now.every((other) => lost(item, other).length))
      .map((item) => `${place}: ${JSON.stringify(item)}`);
  }
  if (typeof old !== "object" || !old || !now) return old === now ? [] : [`${place}: ${old}`];
  return Object.keys(old)
    .filter((key) => !passing.has(key))
    .flatMap((key) => lost(old[key], now[key], `${place}.${key}`));
}

// A tool of the default toolset takes more parameters than it lists. A call names the first that it
// does not know. Their types and limits are those of the routes, which are compared too.
async function addUnlisted(old, now) {
  const { raw, close } = await connect(current, { era: "legacy", transport: "http" });
  for (const name of Object.keys(old).filter((one) => one.startsWith("sandbox: ") && now[one])) {
    for (const [parameter, schema] of Object.entries(old[name].input.properties)) {
      const { content } = await raw(name.split(" ")[1], { [parameter]: null, unheard_of: null });
      if (content[0].text.startsWith('unknown parameter "unheard_of"'))
        now[name].input.properties[parameter] ??= schema;
    }
  }
  await close();
}

for (const release of fs.readdirSync(`${root}/tests/frozen`).filter((name) => /^\d/.test(name))) {
  const folder = `${root}/tests/frozen/${release}`;
  const kept = (name) => JSON.parse(fs.readFileSync(`${folder}/${name}.json`, "utf8"));

  test(`the tools, routes and commands of release ${release} are still there`, async () => {
    const [old, now] = [kept("surface"), await surfaceOf(current)];
    await addUnlisted(old, now);
    assert.deepEqual(breaks(old, now), []);
  });

  test(`a settings file of release ${release} means the same`, async () => {
    const meaning = await current.paddock("serve", "--check", "--config", `${folder}/paddock.toml`);
    assert.deepEqual(lost(kept("settings"), JSON.parse(meaning)), []);
  });

  test(`the state of release ${release} opens whole`, async (t) => {
    const gateway = ownGateway(t, {
      settings: '[profiles.default]\nsecret_policy.agent-turn = ["process-env"]',
    });
    await gateway.paddock("backup", "restore", `${folder}/state.tar.gz`);
    await gateway.start();
    for (const [route, answer] of Object.entries(kept("answers")))
      assert.deepEqual(lost(answer, await gateway.rest("GET", route), route), []);

    const { key, link } = kept("credentials");
    assert.equal((await gateway.as(key).fetch("/v1/secrets")).status, 200);
    assert.equal(await (await fetch(gateway.url + link)).text(), "second");
    const read = async (box, file = "work") => (await box.read(file)).stdout;
    const [box, fork] = [gateway.sandbox("kept"), gateway.sandbox("forked")];
    await Promise.all([box.start(), fork.start()]);
    assert.deepEqual([await read(box), await read(box, "/etc/pulled")], ["second", "pulled"]);
    assert.match((await fork.diff({ patch: true })).patch, /-second[^]*\+third/);
    await box.restore("first");
    assert.equal(await read(box), "first");
    assert.equal(await read(await gateway.create({ image: "saved" })), "third");
    const leasing = await gateway.create({ environment: "staging" });
    const compare = '[ "$TOKEN $STAGE" = "a-frozen-secret 1" ]';
    await leasing.sh(compare, { secrets: ["TOKEN:process-env"] });
  });
}

test("the comparison finds what breaks a program, and nothing else", () => {
  const schema = (required, name = { type: "string", enum: ["a"], maxLength: 5 }) => ({
    properties: { name },
    required,
  });
  const found = (input, output = schema(["name"])) =>
    breaks({ tool: { input: schema([]), output: schema(["name"]) } }, { tool: { input, output } });
  assert.deepEqual(found(schema([], { type: ["string", "integer"], maxLength: 6 })), []);
  assert.deepEqual(found({}), ["tool input.name is gone"]);
  assert.deepEqual(found(schema(["name"]), schema([])), [
    "tool input requires other fields",
    "tool output requires other fields",
  ]);
  assert.deepEqual(found(schema([], { type: "integer", enum: [1], maxLength: 4, minLength: 1 })), [
    "tool input.name has another type",
    "tool input.name has another enum",
    "tool input.name has a lower maxLength",
    "tool input.name has a higher minLength",
  ]);
});
