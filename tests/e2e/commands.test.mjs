import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { until } from "./support/wait.mjs";

const gateway = sharedGateway({
  settings: `[profiles.tools]\nenv = { PATH = "/opt/tools:/usr/bin:/bin", STAGE = "test" }`,
});

test("a command gives its exit code and both streams, as root in /workspace", async () => {
  const box = await gateway.create({ name: "first" });
  const result = await box.exec("id -un; pwd; hostname; echo oops >&2; exit 3");
  assert.equal(result.stdout, "root\n/workspace\nfirst\n");
  assert.equal(result.stderr, "oops\n");
  assert.equal(result.exit_code, 3);
  assert.equal((await box.exec("kill -TERM $$")).exit_code, 143);
  assert.equal((await box.exec("--version")).exit_code, 127);
});

test("a login reads /etc/profile.d, and starts no program before its command", async () => {
  const box = await gateway.create();
  await box.write("/etc/profile.d/mine.sh", "GREETING=hello");
  await box.write("/etc/profile.d/mine.sh.old", "GREETING=stale");
  await box.stop({ memory: false });
  await box.start();
  assert.equal(await box.sh("true & echo $GREETING $(( $! - $$ ))"), "hello 1");
  assert.equal(await box.sh("sh -lc 'echo $GREETING'"), "hello");
});

test("output comes back byte for byte, and as valid text where it is not", async () => {
  const box = await gateway.create();
  assert.equal((await box.exec("printf hello")).stdout, "hello");
  assert.equal((await box.exec(String.raw`printf '\na\n\n\r\nb'`)).stdout, "\na\n\n\r\nb");
  assert.equal((await box.exec(String.raw`printf '\377\376ok\0é'`)).stdout, "\ufffd\ufffdok\0é");
});

test("a here-document works, an unclosed quote fails, and the next command works", async () => {
  const box = await gateway.create();
  assert.equal(await box.sh("cat <<'END'\n$HOME \"x\"\nEND"), '$HOME "x"');
  const broken = await box.exec("echo 'unclosed");
  assert.equal(broken.exit_code, 2);
  assert.match(broken.stderr, /unexpected EOF/);
  assert.equal(await box.sh("echo next"), "next");
});

test("stdin is delivered whole, may be ignored, and is closed when there is none", async () => {
  const box = await gateway.create();
  const stdin = "0123456789abcdef".repeat(512 * 1024);
  const hash = createHash("sha256").update(stdin).digest("hex");
  assert.equal(await box.sh("sha256sum", { stdin }), `${hash}  -`);
  assert.equal(await box.sh("true", { stdin }), "");
  assert.equal(await box.sh("cat"), "");
});

test("what a command leaves in the background lives on, and may write later", async () => {
  const box = await gateway.create();
  assert.equal(await box.sh("sleep 600 & echo hi"), "hi");
  await box.until("pgrep -x sleep");
  const { job } = await box.exec("(until [ -e go ]; do sleep 0.02; done; echo x; touch ok) &");
  await box.sh("touch go");
  await box.until("[ -e ok ]");
  assert.equal((await box.wait(job)).stdout, "x\n");
});

test("a timeout returns the output so far and frees the port", async () => {
  const box = await gateway.create();
  const server = "echo started; nc -l 8000 & wait";
  const result = await box.exec(server, { timeout_seconds: 1 });
  assert.deepEqual([result.exit_code, result.timed_out, result.stdout], [-1, true, "started\n"]);
  assert.equal(await box.sh("ss -Hltn sport = 8000"), "");
});

test("a timeout kills what hid in a new session, and spares other jobs", async () => {
  const box = await gateway.create();
  await box.background("exec sleep 601");
  const hider = `(setsid sh -c 'trap "" TERM; sleep 602; touch late' &); sleep 603`;
  assert.ok((await box.exec(hider, { timeout_seconds: 1 })).timed_out);
  assert.equal(await box.sh("ps -o args= -C sleep,sh"), "sleep 601");
});

test("killing every process leaves the sandbox working", async () => {
  const box = await gateway.create();
  const job = await box.background("sleep 600");
  await box.exec("kill -9 -1; kill -9 1; kill 0");
  assert.equal((await box.wait(job)).exit_code, 137);
  assert.equal(await box.sh("echo alive"), "alive");
});

test("long output keeps its head and tail, and the rest is read by offset", async () => {
  const box = await gateway.create();
  const expected = Array.from({ length: 100_000 }, (_, n) => `é${n + 1}€\n`).join("");
  const result = await box.exec("seq 100000 | sed 's/.*/é&€/'");
  assert.ok(result.truncated);
  assert.ok(Buffer.byteLength(result.stdout) <= 256 * 1024);
  assert.match(result.stdout, /^é1€\n[^\ufffd]*\[\d+ bytes omitted\][^\ufffd]*é100000€\n$/);

  let whole = "";
  for (let piece = { next_offset: 0, truncated: true }; piece.truncated; whole += piece.stdout) {
    piece = await box.wait(result.job, { offset: piece.next_offset, max_output_bytes: 99_999 });
  }
  assert.equal(whole, expected);
  assert.ok((await box.sh("seq 1000", { max_output_bytes: 100 })).length <= 100);
});

test("of a flood, the head and the last 64 MiB stay readable", async () => {
  const box = await gateway.create();
  const result = await box.exec("echo first; yes | head -c 100000000; echo last");
  assert.match(result.stdout, /^first\ny\n[^]*y\nlast\n$/);
  const piece = await box.wait(result.job, { offset: 1_000_000, max_output_bytes: 1000 });
  assert.match(piece.note, /no longer kept/);
  assert.ok(piece.next_offset - 1000 <= 100_000_011 - 64 * 2 ** 20);
  assert.match(piece.stdout, /^[y\n]{1000}$/);
});

test("a job outlives a dropped connection, and each number is read once", async () => {
  const box = await gateway.create();
  const hangUp = new AbortController();
  const command =
    "for n in $(seq 100); do echo $n; sleep 0.01; done; until [ -e go ]; do sleep 0.02; done";
  const call = gateway.fetch(`/v1/sandboxes/${box.name}/exec`, {
    method: "POST",
    body: JSON.stringify({ command }),
    signal: hangUp.signal,
  });
  const { job } = await until(async () => (await box.rest("GET", "/jobs")).jobs[0], "the job");
  hangUp.abort();
  await assert.rejects(call);

  let [text, offset] = ["", 0];
  await until(async () => {
    const piece = await box.rest("GET", `/jobs/${job}`, { offset });
    assert.equal(piece.running, true);
    [text, offset] = [text + piece.stdout, piece.next_offset];
    return text.endsWith("100\n");
  }, "the count");
  assert.equal(text, Array.from({ length: 100 }, (_, n) => `${n + 1}\n`).join(""));
  await box.sh("touch go");
  assert.equal((await box.wait(job)).exit_code, 0);
});

test("a background job is listed, waited for, read by stream, and killed", async () => {
  const box = await gateway.create();
  const job = await box.background("echo out; echo err >&2; touch up; sleep 600");
  await box.until("[ -e up ]");
  assert.equal((await box.wait(job, { timeout_seconds: 0 })).running, true);
  const { stdout, stderr, next_offset } = await box.rest("GET", `/jobs/${job}`, {
    stream: "stderr",
  });
  assert.deepEqual([stdout, stderr, next_offset], ["", "err\n", 4]);

  const killed = await box.rest("POST", `/jobs/${job}/kill`);
  assert.deepEqual([killed.running, killed.exit_code, killed.stdout], [false, 137, "out\n"]);
  const { jobs } = await box.rest("GET", "/jobs");
  assert.deepEqual([jobs[0].job, jobs[0].running], [job, false]);
  await assert.rejects(box.wait("job_none"), /no job "job_none"/);
});

test("the last 200 jobs to finish are kept, however long ago they began", async () => {
  const box = await gateway.create();
  const early = await box.exec("true");
  const long = await box.background("mkfifo gate; cat gate");
  for (let n = 0; n < 210; n++) await box.sh("true");
  await box.sh("echo built > gate");
  await box.wait(long);
  await box.sh("true");
  assert.equal((await box.wait(long)).stdout, "built\n");
  await assert.rejects(box.wait(early.job), /only the last 200/);
});

test("the profile's PATH survives the login shell, and env is for one command", async () => {
  const box = await gateway.create({ profile: "tools" });
  assert.equal(await box.sh("echo $PATH $HOME $STAGE"), "/opt/tools:/usr/bin:/bin /root test");
  const env = { STAGE: "a b; $(x)", PATH: "/bin", PORT: 80 };
  assert.equal(await box.sh('echo "$STAGE" $PATH $PORT', { env }), "a b; $(x) /bin 80");
  assert.equal(await box.sh("echo $STAGE"), "test");
  assert.equal(await box.sh(`bash -lc 'echo $PATH'`), "/opt/tools:/usr/bin:/bin");
});

test("a command starts with no stray descriptor and no ignored signal", async () => {
  const box = await gateway.create();
  assert.equal(await box.sh("ls /proc/self/fd | xargs"), "0 1 2 3");
  assert.match(await box.sh("grep -E 'Sig(Ign|Blk)' /proc/self/status"), /^(Sig...:\t0+\n?){2}$/);
});

test("/work is /workspace, and the image's tools work", async () => {
  const box = await gateway.create();
  assert.equal(await box.sh("echo same > /workspace/f; cat f", { cwd: "/work" }), "same");
  await box.sh(`python -c 'import multiprocessing as m; assert m.Pool(2).map(abs, [-1]) == [1]'`);
  await box.sh("node -e 'require(`fs`).readFile(`f`, e => process.exit(+!!e))' && npm --version");
  await box.sh("ipython3 --version && pip --version && test -x /usr/sbin/sshd && sudo -n true");
  assert.match(await box.sh("script -qc tty /dev/null"), /^\/dev\/pts\/\d/);
  await box.sh("mv /usr/share/misc /usr/share/moved && cat <(echo a) >/dev/stdout");
});

test("many commands at once keep their own output", async () => {
  const box = await gateway.create();
  const numbers = Array.from({ length: 64 }, (_, n) => String(n));
  assert.deepEqual(await Promise.all(numbers.map((n) => box.sh(`echo ${n}`))), numbers);
});

test("a bad command is refused with its cause", async () => {
  const box = await gateway.create();
  await assert.rejects(box.exec("ls", { cwd: "nowhere" }), /\/workspace\/nowhere: No such file/);
  await assert.rejects(box.exec("a\0b"), /NUL/);
  await assert.rejects(box.exec("ls", { timeout_seconds: 3601 }), /1 to 3600/);
  await assert.rejects(box.exec("ls", { env: { "A=secret": "" } }), /"A" is not a variable/);
});

test("deleting a sandbox ends the command that runs in it", async () => {
  const box = await gateway.create();
  const ended = assert.rejects(box.exec("touch up; sleep 600"), /was deleted/);
  await box.until("[ -e up ]");
  await box.delete();
  await ended;
});
