// Over MCP a result fits what clients pass on, and says how to get the rest.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { connect } from "./support/mcp.mjs";
import { loopbackConnections, upstream, words } from "./support/upstream.mjs";

const gateway = sharedGateway({ settings: loopbackConnections });
const numbers = (count) => Array.from({ length: count }, (_, n) => `${n + 1}\n`).join("");

async function begin(t, transport, tools = "sandbox,env,connections") {
  const box = await gateway.create();
  const { raw, close } = await connect(gateway, {
    era: "modern",
    transport,
    tools,
    query: `&sandbox=${box.name}`,
  });
  t.after(close);
  const text = async (name, args) => {
    const { content, isError } = await raw(name, args);
    const all = content.map((block) => block.text).join("");
    assert.ok(!isError && all.length <= 30_200, `${all.length}: ${all.slice(0, 300)}`);
    return all;
  };
  return {
    box,
    raw,
    text,
    call: async (name, args) => JSON.parse(await text(name, { sandbox: box.name, ...args })),
  };
}

// Follows next_offset to the end.
async function whole(read, stream = "stdout") {
  let [all, page] = ["", { next_offset: 0 }];
  do all += (page = await read(page.next_offset))[stream];
  while (page.truncated);
  return all;
}

for (const transport of ["stdio", "http"]) {
  test(`on ${transport}, long output keeps its head and tail, and the job has the rest`, async (t) => {
    const { box, call, raw } = await begin(t, transport);
    const command = "seq 100000; seq 100000 >&2";
    const { stdout, stderr, truncated, note, job } = await call("sandbox_exec", { command });
    for (const stream of [stdout, stderr]) {
      assert.match(stream, /^1\n2\n[^]*\[\d+ bytes omitted][^]*\n100000\n$/);
      assert.ok(stream.length > 10_000);
    }
    assert.deepEqual([truncated, /sandbox_job/.test(note)], [true, true]);
    assert.equal(
      await whole(
        (offset) => call("sandbox_job", { action: "read", job, stream: "stderr", offset }),
        "stderr",
      ),
      numbers(100000),
    );
    assert.ok(
      (await call("sandbox_exec", { command: "head -c 99999 /dev/zero; echo last >&2" })).stderr ===
        "last\n",
    );
    assert.equal((await call("sandbox_exec", { command: "seq 4000" })).stdout, numbers(4000));

    const asked = await raw("sandbox_exec", {
      sandbox: box.name,
      command,
      max_output_bytes: 100_000,
    });
    assert.ok(asked.structuredContent.stdout.length > 99_000);
    assert.ok((await box.exec(command)).stdout.length > 260_000);
  });
}

test("a file is read in parts that fit, by bytes or by lines", async (t) => {
  const { box, call } = await begin(t, "stdio");
  await box.sh("seq 400000 >n; seq 30000 | sed 's/$/é/' >accents; printf 'a\\nb' >open");
  const read = (args) => call("sandbox_read_file", { path: "n", ...args });
  assert.equal(
    await whole((offset) => read({ path: "accents", offset })),
    numbers(30000).replaceAll("\n", "é\n"),
  );
  assert.match((await read()).note, /next_offset/);
  assert.equal((await read({ offset: 2, length: 4 })).stdout, "2\n3\n");
  const range = await read({ start_line: 399_998, end_line: 399_999 });
  assert.deepEqual(
    [range.stdout, range.next_line, range.note],
    ["399998\n399999\n", 400_000, undefined],
  );
  const cut = await read({ start_line: 2, end_line: 90_000 });
  assert.equal(`1\n${cut.stdout}`, numbers(cut.next_line - 1));
  assert.match(cut.note, /next_line/);
  const last = await read({ path: "open", start_line: 2, end_line: 9 });
  assert.deepEqual([last.stdout, last.truncated], ["b", undefined]);
  await assert.rejects(box.read("open", { start_line: 3 }), /only 2 lines/);
  await assert.rejects(box.read("n", { start_line: 400_001 }), /only 400000 lines/);
  assert.equal((await box.read("n")).stdout.length, 262_144);
});

test("cells, listings, diffs, logs and other servers' answers fit too", async (t) => {
  const url = await upstream({ "tools/call": () => words(numbers(50000)) });
  await gateway.paddock("connection", "add", "wordy", "--url", url);
  const { box, call, text } = await begin(t, "http");
  const cell = await call("sandbox_python", { code: "print(*range(200000)); 'x' * 200000" });
  assert.match(cell.stdout, /^0 1 2 [^]*omitted[^]* 199999\n$/);
  await box.sh("seq 3000 | xargs touch; seq 50000 >0");
  for (const result of [
    cell,
    await call("sandbox_list_files"),
    await call("sandbox_diff", { patch: true }),
  ])
    assert.deepEqual([result.truncated, /For the rest/.test(result.note)], [true, true]);
  assert.match(
    await text("connection_call", { sandbox: box.name, connection: "wordy", tool: "only" }),
    /^1\n[^]*\n50000\n.*cut to fit/,
  );

  const { name } = await gateway.create({ services: ["seq 20000; sleep 600"], wait: true });
  let [log, page] = ["", {}];
  do log += (page = await call("sandbox_logs", { sandbox: name, since: page.next_since })).output;
  while (!log.endsWith("20000\n"));
  assert.equal(log.replace(/^==>.*\n/, ""), numbers(20000));
  assert.match(await text("env_logs", { env: name }), /more output already/);
});

test("a long list of sandboxes comes in pages", async (t) => {
  const { text } = await begin(t, "stdio");
  for (let count = 0; count < 6; count++)
    await gateway.create({ labels: { long: "x".repeat(7000) } });
  let [names, page] = [[], {}];
  do {
    page = JSON.parse(await text("sandbox_list", { label: "long", cursor: page.next_cursor }));
    names.push(...page.sandboxes.map(({ name }) => name));
  } while (page.next_cursor);
  assert.equal(new Set(names).size, 6);
});
