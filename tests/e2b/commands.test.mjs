import assert from "node:assert/strict";
import { test } from "node:test";
import * as e2b from "e2b";
import { until } from "../e2e/support/wait.mjs";
import { e2bGateway, sh, viewOf } from "./support.mjs";

let sandbox, commands, pty;
const gateway = e2bGateway({
  async started() {
    sandbox = await e2b.Sandbox.create({ envs: { A: "sandbox", B: "sandbox" } });
    ({ commands, pty } = sandbox);
  },
});
const background = (command, options) => commands.run(command, { background: true, ...options });
const isAlive = async (pid) => (await sh(sandbox, `ps -o pid= -p ${pid} || true`)) !== "";

test("a command has its user, folder and variables", async () => {
  const line = "echo $(whoami) $PWD $A $B";
  assert.equal(await sh(sandbox, line, { envs: { B: "own" } }), "user /home/user sandbox own");
  assert.equal(await sh(sandbox, line, { user: "root" }), "root /root sandbox sandbox");
  await sh(sandbox, "mkdir sub");
  assert.equal(await sh(sandbox, "pwd", { cwd: "sub" }), "/home/user/sub");
  assert.equal(await sh(sandbox, "pwd", { cwd: "/tmp" }), "/tmp");
  await assert.rejects(commands.run("true", { cwd: "/missing" }), e2b.InvalidArgumentError);
  await assert.rejects(commands.run("true", { user: "stranger" }), e2b.AuthenticationError);
});

test("output arrives as it is written, whole and in its own stream", async () => {
  const seen = [];
  const handle = await background("echo one; echo two >&2; read -r line; echo $line", {
    stdin: true,
    onStdout: (text) => seen.push(text),
    onStderr: (text) => seen.push(`! ${text}`),
  });
  await until(() => seen.length === 2, "the first lines");
  await handle.sendStdin("three\n");
  await handle.wait();
  assert.deepEqual(seen.sort(), ["! two\n", "one\n", "three\n"]);
  const { stdout } = await commands.run("python3 -c 'print(\"é€\" * 3_000_000)'");
  assert.equal(stdout, `${"é€".repeat(3_000_000)}\n`);
  assert.equal(await sh(sandbox, `echo ${"x".repeat(300_000)} | wc -c`), "300001");
  assert.equal(await sh(sandbox, "(sleep 0.2; echo late) &"), "late");
});

test("with no input, a program reads /dev/null", async () => {
  await sh(sandbox, "mkdir search; echo needle >search/file");
  assert.equal(await sh(sandbox, "rg needle", { cwd: "search" }), "file:needle");
});

test("a failure has its code, and a signal none", async () => {
  await assert.rejects(commands.run("echo why >&2; exit 3"), {
    name: "CommandExitError",
    exitCode: 3,
    stderr: "why\n",
    message: "exit status 3",
  });
  await assert.rejects(commands.run("exit 137"), { exitCode: 137 });
  await assert.rejects(commands.run("kill $$"), { exitCode: -1, message: "signal: terminated" });
});

test("a timeout kills the process alone, also once nobody listens", async () => {
  await assert.rejects(commands.run("sleep 100", { timeoutMs: 300 }), e2b.TimeoutError);
  const handle = await background("sleep 100 & echo $! >child; wait", { timeoutMs: 1000 });
  await handle.disconnect();
  await until(async () => !(await isAlive(handle.pid)), "its end");
  assert.equal(await isAlive(await sh(sandbox, "cat child")), true);
});

test("a background command is listed, followed by several, and killed", async () => {
  const options = { stdin: true, envs: { C: "d" }, cwd: "/tmp", timeoutMs: 0 };
  const first = await background("echo $$; cat", options);
  await until(() => first.stdout === `${first.pid}\n`, "its pid");
  await first.disconnect();
  assert.deepEqual(
    (await commands.list()).find(({ pid }) => pid === first.pid),
    {
      pid: first.pid,
      cmd: "/bin/bash",
      args: ["-l", "-c", "echo $$; cat"],
      envs: { C: "d" },
      cwd: "/tmp",
    },
  );

  const others = [await commands.connect(first.pid), await commands.connect(first.pid)];
  await assert.rejects(
    (await commands.connect(first.pid, { timeoutMs: 200 })).wait(),
    e2b.TimeoutError,
  );
  await commands.sendStdin(first.pid, new Uint8Array([97]));
  const input = commands.streamInput(first.pid);
  for (const piece of ["b", "c"]) await input.send(piece);
  await input.close();
  await commands.closeStdin(first.pid);
  for (const other of others) assert.equal((await other.wait()).stdout, "abc");
  assert.equal((await (await commands.connect(first.pid)).wait()).exitCode, 0);

  const doomed = await background("sleep 100");
  await assert.rejects(doomed.sendStdin("x"), /stdin set to true/);
  assert.deepEqual([await doomed.kill(), await commands.kill(doomed.pid)], [true, false]);
  await assert.rejects(doomed.wait(), { exitCode: -1, message: "signal: killed" });
  await assert.rejects(commands.connect(999_999), e2b.NotFoundError);
  await assert.rejects(commands.sendStdin(doomed.pid, "x"), e2b.NotFoundError);
});

test("a terminal takes input and sizes, and can be joined again", async () => {
  let screen = "";
  const onData = (bytes) => (screen += Buffer.from(bytes));
  const type = (text) => pty.sendInput(terminal.pid, Buffer.from(text));
  const shows = (pattern) => until(() => pattern.test(screen), pattern);
  const terminal = await pty.create({ cols: 100, rows: 30, onData, envs: { C: "d" }, cwd: "/tmp" });
  await type("echo $$ $(stty size) $C $TERM $PWD $USER\n");
  await shows(new RegExp(`${terminal.pid} 30 100 d xterm-256color /tmp user`));
  await terminal.disconnect();

  const joined = await pty.connect(terminal.pid, { onData });
  await pty.resize(terminal.pid, { cols: 50, rows: 10 });
  await assert.rejects(commands.closeStdin(terminal.pid), e2b.InvalidArgumentError);
  const input = pty.streamInput(terminal.pid);
  await input.send("stty size\n");
  await input.close();
  await shows(/10 50/);
  await type("exit\n");
  assert.equal((await joined.wait()).exitCode, 0);
  const other = await pty.create({ cols: 80, rows: 24, onData });
  assert.deepEqual([await pty.kill(other.pid), await pty.kill(other.pid)], [true, false]);
});

test("the git module works", async () => {
  const { git } = sandbox;
  await git.configureUser("Test", "test@localhost");
  await git.init("repo", { initialBranch: "main" });
  await sandbox.files.write("repo/file", "text");
  await git.add("repo");
  await git.commit("repo", "first");
  await git.clone("/home/user/repo", { path: "copy" });
  await git.createBranch("copy", "topic");
  await sandbox.files.write("copy/file", "changed");
  const { currentBranch, fileStatus } = await git.status("copy");
  assert.deepEqual([currentBranch, fileStatus.map(({ name }) => name)], ["topic", ["file"]]);
});

test("over REST, jobs have pids, take signals, and hide their labels from a read-only key", async () => {
  const { name } = await viewOf(gateway, sandbox);
  const box = gateway.sandbox(name);
  const { job, pid } = await box.rest("POST", "/exec", {
    command: "trap 'echo $$; exit' USR1; touch trapped; sleep 100 >/dev/null 2>&1 & wait",
    background: true,
  });
  await until(() => sandbox.files.exists("/workspace/trapped"), "the trap");
  await box.rest("POST", `/jobs/${job}/signal`, { signal: 10 });
  assert.equal((await box.rest("GET", `/jobs/${job}/follow`)).stdout, `${pid}\n`);

  await background("sleep 100", { envs: { TOKEN: "canary" } });
  const { key } = await gateway.rest("POST", "/keys", { scope: "read-only" });
  assert.match(JSON.stringify(await box.rest("GET", "/jobs")), /canary/);
  assert.doesNotMatch(
    JSON.stringify(await gateway.as(key).sandbox(name).rest("GET", "/jobs")),
    /canary/,
  );
});
