// The `shipyard` toolset, with history and skills.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { connect } from "./support/mcp.mjs";
import { until } from "./support/wait.mjs";

const gateway = sharedGateway({
  settings: '[profiles.browser-python]\negress = { default = "deny" }',
});
const field = (text, label) => new RegExp(`^${label}: (.*)$`, "m").exec(text)[1];

async function begin(t, profile) {
  const cwd = gateway.scratch();
  const mcp = await connect(gateway, { era: "legacy", transport: "stdio", tools: "shipyard", cwd });
  t.after(mcp.close);
  const created = await mcp.say("create_sandbox", { profile });
  const sandbox_id = /\*\*Sandbox ID:\*\* `(\w+)`/.exec(created)[1];
  return {
    ...mcp,
    cwd,
    created,
    sandbox_id,
    here: (name, args) => mcp.say(name, { sandbox_id, ...args }),
  };
}

test("the sets have their tools, and combine", async () => {
  for (const [tools, count] of [
    ["shipyard", 27],
    ["skills", 14],
    ["shipyard,skills", 27],
    ["env,skills", 27],
  ]) {
    const { client, close } = await connect(gateway, { era: "modern", transport: "http", tools });
    assert.equal((await client.listTools()).tools.length, count);
    await close();
  }
});

test("a CSV is uploaded, analysed with pandas and plotted", async (t) => {
  const { say, raw, here, cwd, created, sandbox_id } = await begin(t);
  assert.match(
    await say("list_profiles"),
    /browser-python.*capabilities=\[filesystem, shell, python, browser], idle_timeout=1800s/,
  );
  assert.match(created, /Profile:\*\* python-default\n.*running\n.*\n\*\*TTL:\*\* 3600/);
  fs.writeFileSync(`${cwd}/data.csv`, "city,n\na,1\nb,3\n");
  assert.match(
    await here("upload_file", { local_path: "data.csv", sandbox_path: "data/input.csv" }),
    /Size:\*\* 15 bytes/,
  );
  assert.match(
    await here("execute_python", {
      code: "import pandas as pd; df = pd.read_csv('data/input.csv')",
    }),
    /^\*\*Execution successful\*\*\n\n```\n\(no output\)/,
  );
  assert.match(
    await here("execute_python", { code: "print(df.describe())", include_code: true }),
    /mean +2\.0[^]*execution_time_ms: \d+[^]*code:\n```\nprint/,
  );
  const { content } = await raw("execute_python", {
    sandbox_id,
    code: "df.plot.bar().figure.savefig('result.png')",
  });
  assert.deepEqual(
    content.map(({ type }) => type),
    ["text", "image"],
  );
  await here("download_file", { sandbox_path: "result.png" });
  assert.equal(fs.readFileSync(`${cwd}/result.png`, "latin1").slice(1, 4), "PNG");
  await assert.rejects(here("execute_browser", { cmd: "open x" }), /browser-python/);
  assert.match(await here("delete_sandbox"), /deleted/);
});

test("none of the original's faults is there, and its limits hold", async (t) => {
  const { say, here } = await begin(t, "default");
  assert.match(
    await here("execute_shell", { command: "echo out; echo err >&2; exit 2" }),
    /^\*\*Command failed\*\* \(exit code: 2\)[^]*out[^]*stderr:\n```\nerr/,
  );
  assert.match(
    await here("execute_shell", { command: "printf 'so\\377far'; sleep 600", timeout: 1 }),
    /exit code: -1[^]*so\ufffdfar[^]*Command timed out/,
  );
  assert.match(await here("execute_shell", { command: "sleep 600 & echo on" }), /successful/);
  assert.match(
    await here("execute_python", { code: "print('before'); 1 / 0" }),
    /^\*\*Execution failed[^]*ZeroDivisionError[^]*before/,
  );
  assert.match(
    await here("execute_shell", { command: "yes é | head -n 7000" }),
    /\.\.\.\[truncated 2000 chars; original=14000]/,
  );
  assert.match(await here("write_file", { path: "src/empty", content: "" }), /0 bytes/);
  assert.match(await here("write_file", { path: "src/deep/é", content: "é```" }), /5 bytes/);
  assert.equal(
    await here("read_file", { path: "src/deep/é" }),
    "**File: src/deep/é**\n\n````\né```\n````\n",
  );
  assert.equal(
    await here("list_files", { path: "src" }),
    "**Directory: src**\n\ndeep/\nempty (0 bytes)\n",
  );
  await here("delete_file", { path: "src/" });
  for (const name of ["read_file", "list_files", "delete_file"]) {
    await assert.rejects(here(name, { path: "src" }), /\*\*API Error:\*\* \[not_found]/);
    await assert.rejects(here(name, { path: "a/../../etc" }), /\*\*Validation Error:\*\*.*outside/);
  }
  await assert.rejects(here("delete_file", { path: "." }), /cannot be deleted/);
  await assert.rejects(
    here("execute_shell", { command: "true", timeout: 301 }),
    /"timeout".*1 to 300/,
  );
  assert.match(await say("create_sandbox", { profile: "default", ttl: 0 }), /no expiry/);
});

test("a page is filled in by refs, and Python opens its screenshot", async (t) => {
  const { say, here } = await begin(t, "browser-python");
  await here("write_file", {
    path: "report.html",
    content:
      "<input aria-label=Name><button onclick='document.title = this.previousSibling.value'>Go</button>",
  });
  assert.match(
    await here("execute_browser", { cmd: "open file:///workspace/report.html" }),
    /^\*\*Browser command successful/,
  );
  const snapshot = await here("execute_browser", { cmd: "snapshot -i" });
  const ref = (name) => `@${new RegExp(`"${name}" \\[ref=(e\\d+)`).exec(snapshot)[1]}`;
  const commands = [
    `fill ${ref("Name")} "two words"`,
    `click ${ref("Go")}`,
    "get title",
    "screenshot /workspace/page.png",
  ];
  const batch = await here("execute_browser_batch", { commands, include_trace: true });
  assert.match(
    batch,
    /^\*\*Batch execution completed\*\* \(4\/4 steps[^]*Step 2: `get title` \(exit=0.*\n {2}stdout: two words/,
  );
  const trace = JSON.parse(
    field(await say("get_skill_payload", { payload_ref: field(batch, "trace_ref") }), "payload"),
  );
  assert.deepEqual(
    [trace.kind, trace.steps.map(({ cmd }) => cmd)],
    ["browser_batch_trace", commands],
  );
  assert.match(
    await here("execute_python", { code: "from PIL import Image; Image.open('page.png').width" }),
    /\n1280\n/,
  );
  assert.match(
    await here("execute_browser_batch", { commands: ["click @e99", "get title"] }),
    /failed\*\* \(1\/2 steps/,
  );
  assert.match(await here("get_execution_history", { exec_type: "browser_batch" }), /^Total: 2\n/);
  await here("delete_sandbox");
});

test("history has every toolset's executions, filters and pages them, and outlives its sandbox", async (t) => {
  const { here, sandbox_id } = await begin(t, "default");
  await assert.rejects(here("get_last_execution"), /not_found/);
  const first = field(
    await here("execute_shell", {
      command: "echo one",
      tags: " b,ETL-run, b",
      description: "first",
    }),
    "execution_id",
  );
  await here("execute_python", { code: "1 / 0" });
  await gateway
    .sandbox(sandbox_id)
    .exec('test "$KEY"', { env: { KEY: "canary-value" }, stdin: "canary-value" });
  assert.match(await here("get_last_execution"), /type: shell\nsuccess: true[^]*test "\$KEY"/);
  assert.match(
    await here("annotate_execution", { execution_id: first, notes: "kept" }),
    /description: first\ntags: ETL-run,b\nnotes: kept/,
  );
  await here("execute_shell", { command: "true" });
  await gateway.stop();
  await gateway.start();
  await here("delete_sandbox");

  for (const [filter, total] of [
    [{}, 4],
    [{ success_only: true }, 3],
    [{ exec_type: "python" }, 1],
    [{ tags: "x,etl" }, 1],
    [{ tags: "%" }, 0],
    [{ has_notes: true }, 1],
    [{ has_description: true }, 1],
  ]) {
    assert.equal(
      field(await here("get_execution_history", filter), "Total"),
      String(total),
      JSON.stringify(filter),
    );
  }
  const cursor = /cursor (\d+)/.exec(await here("get_execution_history", { limit: 3 }))[1];
  assert.match(
    await here("get_execution_history", { cursor }),
    new RegExp(
      `^Total: 4\n- ${first} \\| type=shell.*\n  description: first\n  tags: ETL-run,b\n$`,
    ),
  );
  assert.match(
    await here("get_execution", { execution_id: first }),
    /notes: kept[^]*output:\n```\none\n/,
  );
  assert.equal(
    await gateway.shell(`cat ${gateway.state}/gateway/paddock.db* | grep -ac canary-value || true`),
    "0",
  );
});

test("a skill goes from executions to stable, is run and exported, and is rolled back", async (t) => {
  const { say, here } = await begin(t, "default");
  const id = async (name, args) => field(await here(name, args), "execution_id");
  const make = await id("execute_shell", { command: "seq 4 >sales" });
  const sum = await id("execute_python", { code: "sum(map(int, open('sales')))" });
  await here("delete_sandbox");
  const payload_ref = field(await say("create_skill_payload", { payload: [1.5] }), "payload_ref");
  assert.match(payload_ref, /^blob:blob-[0-9a-f]{12}$/);
  const propose = async (...source_execution_ids) =>
    field(
      await say("create_skill_candidate", {
        skill_key: "load-sales",
        source_execution_ids,
        payload_ref,
        summary: 'Adds "sales": up',
        preconditions: { a: 1 },
      }),
      "candidate_id",
    );
  const promote = async (candidate_id, stage) =>
    field(await say("promote_skill_candidate", { candidate_id, stage }), "release_id");
  const [whole, partial] = [await propose(make, sum), await propose(sum)];
  await assert.rejects(propose("exe_unknown"), /Validation Error/);
  await assert.rejects(promote(whole), /\[conflict].*not been evaluated/);

  const count = (await gateway.list()).length;
  assert.match(
    await say("evaluate_skill_candidate", { candidate_id: partial, passed: true, replay: true }),
    /passed: false\nscore: 0\n.*step 1 \(python\) failed: FileNotFoundError/,
  );
  await assert.rejects(promote(partial), /failed its latest/);
  assert.match(
    await say("evaluate_skill_candidate", { candidate_id: whole, replay: true }),
    /passed: true\nscore: 1\n[^]*same output/,
  );
  assert.equal((await gateway.list()).length, count);
  const canary = await promote(whole);
  await assert.rejects(say("rollback_skill_release", { release_id: canary }), /\[conflict]/);
  await promote(whole, "stable");
  assert.match(
    await say("evaluate_skill_candidate", { candidate_id: partial, passed: true, score: "0.25" }),
    /score: 0.25/,
  );
  const bad = await promote(partial, "stable");
  assert.match(
    await say("list_skill_releases", { active_only: true }),
    /^Total: 1\n.*version=3 \| stage=stable \| active=true/,
  );
  await assert.rejects(say("delete_skill_candidate", { candidate_id: partial }), /\[conflict]/);

  const back = await say("rollback_skill_release", { release_id: bad });
  assert.deepEqual([field(back, "version"), field(back, "rollback_of")], ["4", bad]);
  assert.match(
    await say("list_skill_candidates", { status: "rolled_back" }),
    new RegExp(`^Total: 1\n- ${partial}`),
  );
  await gateway.create({ name: "demo" });
  assert.match(await gateway.shell(example("history-and-skills.md", "Use a release")), /^10$/m);
  const page = fs.readFileSync(`${gateway.folder}/.claude/skills/load-sales/SKILL.md`, "utf8");
  assert.match(
    page,
    /^---\nname: "load-sales"\ndescription: "Adds \\"sales\\": up"\n[^]*```sh\nseq 4 >sales\n```[^]*payload.json/,
  );
  assert.equal((await gateway.rest("GET", "/executions", { tags: "skill:load-sales" })).total, 2);

  assert.match(
    await say("delete_skill_candidate", { candidate_id: partial, reason: "broken" }),
    /deleted_by: admin\ndelete_reason: broken/,
  );
  const release_id = field(back, "new_release_id");
  await say("delete_skill_release", { release_id });
  await assert.rejects(say("delete_skill_release", { release_id }), /\[not_found]/);
  assert.match(await say("list_skill_releases", { active_only: true }), /^Total: 0/);
  assert.equal(
    field(await say("promote_skill_candidate", { candidate_id: whole }), "version"),
    "5",
  );
  assert.match(
    await say("list_skill_releases", { limit: 1, offset: 3 }),
    /^Total: 4\n.*version=1 /,
  );
});

test("history ends with its retention, and a candidate keeps its own copy", async (t) => {
  const own = await ownGateway(t, { settings: '[history]\nretention = "3s"' }).start();
  const { execution_id } = await (await own.create()).exec("true");
  const { candidate_id } = await own.rest("POST", "/skill-candidates", {
    skill_key: "k",
    source_execution_ids: [execution_id],
  });
  await until(async () => (await own.rest("GET", "/executions")).total === 0, "the history to end");
  assert.equal(
    (await own.rest("POST", `/skill-candidates/${candidate_id}/evaluations`, { replay: true }))
      .passed,
    true,
  );

  await own.stop();
  own.configure('[history]\nretention = "none"');
  await own.start();
  assert.equal((await (await own.create()).exec("true")).execution_id, undefined);
});
