// The command line, as a person uses it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { root, sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { run } from "./support/wait.mjs";

const gateway = sharedGateway({ settings: '[profiles.drowsy]\nidle_timeout = "1s"' });

async function onTerminal(steps, ...args) {
  const script = `${root}/tests/e2e/fixtures/terminal.py`;
  const { stdout, stderr } = await run(
    "/usr/bin/python3",
    [script, JSON.stringify(steps), gateway.binary, ...args],
    { env: gateway.env },
  );
  return (stdout + stderr).trim();
}

test("the guide's session works", async () => {
  const said = await gateway.shell(example("cli.md", "A session"));
  assert.match(
    said,
    /^NAME +STATUS +IMAGE +SIZE +CREATED +EXPIRES +LABELS\ndemo +running +base +small +\d+ seconds? ago +in .* team=web$/m,
  );
  assert.match(said, /^demo +running +\d+% +[\d.]+ [KM]B \/ 4 GB /m);
  assert.match(said, /^added +sorted$/m);
  assert.deepEqual(await gateway.list(), []);
});

test("exec passes exit codes, pipes, options and Ctrl-C", async () => {
  const box = await gateway.create();
  assert.equal((await gateway.cli(["exec", box.name, "exit 7"])).code, 7);
  assert.equal(
    await gateway.shell(
      `seq 3 | paddock exec -e A=b -w /tmp ${box.name} sh -c 'echo $A $PWD; tail -n 1' -t`,
    ),
    "b /tmp\n3",
  );
  const interrupt = (child) => child.stdout.once("data", () => child.kill("SIGINT"));
  assert.equal(
    (await gateway.cli(["exec", box.name, "echo up; sleep 600"], { onStart: interrupt })).code,
    130,
  );
  assert.equal((await box.exec("pgrep sleep")).exit_code, 1);
  assert.equal((await gateway.cli(["exec", "nobody", "true"])).code, 125);
  await box.delete();
});

test("a Python prompt on a terminal takes keys, Ctrl-C, a resize and Ctrl-D", async () => {
  const box = await gateway.create();
  const steps = [
    { see: ":/workspace#" },
    { type: "PYTHON_BASIC_REPL=1 python3; exit 9\r" },
    { see: ">>> " },
    { type: "6 * 8\x7f7\r" },
    { see: "42" },
    { type: "import os, time; print('sl' + 'eep'); time.sleep(600)\r" },
    { see: "sleep\r\n" },
    { type: "\x03" },
    { see: "KeyboardInterrupt" },
    { size: [31, 101] },
    { type: "while os.get_terminal_size().lines != 31: pass\r\r" },
    { type: "os.get_terminal_size()\r" },
    { see: "columns=101" },
    { see: ">>> " },
    { type: "\x04" },
  ];
  assert.equal(await onTerminal(steps, "exec", "-it", box.name), "9 True");
  assert.equal(
    await gateway.shell(`paddock exec -t ${box.name} 'tty; seq 5000 | tail -n 1' </dev/null`),
    "/dev/pts/0\r\n5000",
  );
  await box.delete();
});

test("a sandbox with a terminal forks, and the terminal ends with its client", async () => {
  const box = await gateway.create({ profile: "drowsy" });
  let fork;
  const onStart = (child) =>
    child.stdout.once("data", async () => {
      fork = await box.fork().finally(() => child.kill("SIGKILL"));
    });
  await gateway.cli(["exec", "-t", box.name, "echo up; sleep 600"], { onStart });
  await box.reaches("sleeping");
  assert.equal((await box.exec("pgrep sleep")).exit_code, 1);
  assert.equal(await fork.sh("pgrep -c sleep"), "1");
  await gateway.deleteAll();
});

test("every command has help with an example, and --json", async () => {
  const verbsOf = async (...words) => {
    const help = await gateway.paddock(...words, "--help");
    const below = [...(help.split(/subcommands:/i)[1] ?? "").matchAll(/^ {2}([a-z]+)/gm)];
    if (below.length === 0)
      assert.match(help, /--json[^]*Example:\n {2}.*paddock/, words.join(" "));
    return below.length
      ? (await Promise.all(below.map((verb) => verbsOf(...words, verb[1])))).flat()
      : [words];
  };
  assert.ok((await verbsOf()).length > 25);
});

test("a mistyped name gets a suggestion, and one failure does not stop the rest", async () => {
  await gateway.paddock("new", "garden");
  for (const [args, code, said] of [
    [["frok"], 2, /Did you mean "fork"/],
    [["image", "pul"], 2, /Did you mean "pull"/],
    [["ls", "--lable", "a"], 2, /Did you mean "--label"/],
    [["fork", "garden", "--count", "many"], 1, /count/],
    [["new", "--ttl", "soon"], 1, /--ttl: .* not a duration/],
    [["new", "--from", "/nowhere"], 1, /not a folder/],
    [["rm", "gardn", "garden"], 1, /Did you mean "garden"/],
  ]) {
    const result = await gateway.cli(args);
    assert.deepEqual([result.code, said.test(result.stderr)], [code, true], result.stderr);
  }
  assert.deepEqual(JSON.parse(await gateway.paddock("ls", "--json")), { sandboxes: [] });
});
