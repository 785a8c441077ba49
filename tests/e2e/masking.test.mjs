// What is masked, for whom, and what becomes of the stars.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { connect } from "./support/mcp.mjs";

const value = "canary-5e7b9d1f";
const stars = "*".repeat(value.length);
const leased = { secrets: ["KEY:process-env"] };
const store = (who, name, text, personal = false) =>
  who.rest("PUT", `/secrets/${name}`, { value: text, personal, modes: ["process-env"] });
const gateway = sharedGateway({
  settings: '[profiles.default]\nsecret_policy.agent-turn = ["process-env"]',
  started: () => store(gateway, "KEY", value),
});

async function holdingSecret() {
  const box = await gateway.create();
  await box.sh('printf "user=me\\nkey=%s\\n" $KEY >.env', leased);
  return box;
}

test("a secret that a sandbox was not given changes nothing in it", async () => {
  await store(await gateway.person("member"), "MINE", "postgres", true);
  await store(gateway, "OURS", "compose");
  const box = await gateway.create();
  await box.write("compose.yaml", "image: postgres # compose");
  const read = await box.read("compose.yaml");
  assert.deepEqual([read.stdout, read.masked], ["image: postgres # compose", undefined]);
  assert.equal(await box.sh("cat compose.yaml"), read.stdout);
});

test("a secret that lies across a cut in a job's output is masked", async () => {
  const box = await holdingSecret();
  const { job } = await box.exec("cat .env");
  for (let offset = 0; offset < 26; offset++) {
    const piece = await box.rest("GET", `/jobs/${job}`, { offset, max_output_bytes: 16 });
    assert.equal(piece.stdout, `user=me\nkey=${stars}\n`.slice(offset, offset + 16));
    assert.equal(piece.masked, true);
  }
  const ends = await box.exec("tail -1 .env; seq 99; tail -1 .env", { max_output_bytes: 40 });
  assert.match(ends.stdout, /^key=\*+\n.*omitted.*\n\*+\n$/);
});

test("a secret of several lines is masked in a patch, and keeps its line numbers", async () => {
  await store(gateway, "PEM", "first-line\nsecond-line\nthird-line");
  const box = await gateway.create();
  await box.sh('{ echo 1; echo "$PEM"; seq 5 9; } >f', { secrets: ["PEM:process-env"] });
  const { patch, masked } = await box.diff({ patch: true });
  assert.deepEqual([/-line/.test(patch), /\+5\n/.test(patch), masked], [false, true, true]);
  const { stdout, next_line } = await box.rest("GET", "/file", { path: "f", end_line: 6 });
  assert.deepEqual([stdout.replace(/\*+/, "*"), next_line], ["1\n*\n5\n6\n", 7]);
});

test("nobody's secret changes what another reads, or hides what was run", async () => {
  const [sly, other] = [await gateway.person("sly"), await gateway.person("other")];
  const command = "echo postgres";
  await store(sly, "WORD", "postgres", true);
  await store(sly, "COMMAND", command, true);
  const box = await other.create({ shared: true });
  const { stdout, execution_id } = await sly
    .sandbox(box.name)
    .exec(command, { secrets: ["WORD:process-env", "COMMAND:process-env"] });
  assert.equal(stdout, "********\n");
  assert.equal(await box.sh(command), "postgres");

  const byThem = ({ person }) => person === "sly";
  const { entries } = await gateway.rest("GET", "/audit");
  assert.equal(
    entries.filter(byThem).find(({ action }) => action === "sandbox_exec").detail,
    command,
  );
  assert.equal((await gateway.rest("GET", `/executions/${execution_id}`)).code, command);
  assert.equal((await gateway.rest("GET", "/activity")).calls.findLast(byThem).gist, command);
});

test("every reply that was masked says so, also in a fork, after a restart and after a change of the secret", async (t) => {
  await store(gateway, "OLD", "the-old-value");
  const parent = await holdingSecret();
  await parent.sh("echo $OLD >old", { secrets: ["OLD:process-env"] });
  await gateway.rest("DELETE", "/secrets/OLD");
  const box = await parent.fork();
  await gateway.crash();
  await gateway.start();
  await box.sh("cp .env copy");

  for (const reply of [
    await box.exec("echo $KEY", leased),
    await box.exec("cat .env"),
    await box.exec("cat old"),
    await box.wait(await box.background("cat .env")),
    await box.read(".env"),
    await box.read(".env", { offset: 15, length: 6 }),
    await box.python("open('.env').read()"),
    await box.diff({ patch: true }),
  ]) {
    assert.doesNotMatch(JSON.stringify(reply), /ary-5|old-value/);
    assert.deepEqual([reply.masked, /shown as stars/.test(reply.note)], [true, true]);
  }
  assert.equal((await box.read(".env", { end_line: 1 })).masked, undefined);
  assert.equal((await box.exec("true", leased)).masked, undefined);
  assert.match((await gateway.cli(["exec", box.name, "cat .env"])).stderr, /shown as stars/);
  const { say, close } = await connect(gateway, {
    era: "modern",
    transport: "stdio",
    tools: "shipyard",
  });
  t.after(close);
  assert.match(
    await say("read_file", { sandbox_id: box.id, path: ".env" }),
    /key=\*{15}[^]*shown as stars/,
  );
});

test("a masked read is not written back, and stars that go elsewhere are pointed out", async (t) => {
  const box = await holdingSecret();
  const { call, close } = await connect(gateway, { era: "legacy", transport: "stdio" });
  t.after(close);
  const file = { sandbox: box.name, path: ".env" };
  const content = (await call("sandbox_read_file", file)).stdout.replace("me", "you");
  await assert.rejects(
    call("sandbox_write_file", { ...file, content }),
    /holds a secret.*Nothing was written/,
  );
  await assert.rejects(call("sandbox_edit_file", { ...file, old: stars, new: "" }), /row of stars/);
  await call("sandbox_edit_file", { ...file, old: "me", new: "you" });
  assert.equal(atob(await box.sh("base64 .env")), `user=you\nkey=${value}\n`);

  assert.match(
    (await call("sandbox_write_file", { ...file, path: "moved", content })).note,
    /row of stars/,
  );
  assert.match((await box.exec(`cat >again <<END\n${content}END`)).note, /row of stars/);
  assert.equal(
    (await call("sandbox_write_file", { ...file, content: "**none**" })).note,
    undefined,
  );
});

test("the activity keeps only the size of standard input", async () => {
  const box = await gateway.create();
  await box.sh("wc -c", { stdin: "hunter2-password" });
  const { id } = (await gateway.rest("GET", "/activity")).calls.at(-1);
  const call = await gateway.rest("GET", `/activity/${id}`);
  assert.equal(call.arguments.stdin, "(16 bytes, not shown)");
  assert.doesNotMatch(JSON.stringify(call), /hunter2/);
});
