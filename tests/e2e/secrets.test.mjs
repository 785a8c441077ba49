import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { connect } from "./support/mcp.mjs";
import { run, until } from "./support/wait.mjs";

const value = "canary-8f3a1c5e7b9d";
const stars = "*".repeat(value.length);
const settings = `
  [profiles.default]
  secret_policy.agent-turn = ["proxy", "process-env", "temp-file", "stdin"]
  [profiles.by-name]
  env = { OPENAI_API_KEY = "x" }
  [profiles.by-value]
  env = { URL = "https://me:${value}@example.com" }
  [profiles.redirected]
  commands = "redirect-known"
  secret_policy.agent-turn = ["process-env"]
  managed.printenv = { secrets = ["KEY:process-env"] }
  [profiles.advised]
  managed.printenv = { secrets = ["KEY:process-env"] }
  [profiles.strict]
  commands = "strict-command"
  [profiles.no-shell]
  commands = "strict-command"
  shell = false`;
const store = (where, args, input = `${value}\n`) =>
  where.cli(["secret", "set", ...args], { input });
const storeKey = (where) => store(where, ["KEY", "--mode", "process-env,temp-file"]);
const gateway = sharedGateway({ settings, started: () => storeKey(gateway) });
const leased = { secrets: ["KEY:process-env"] };

test("the vault is write-only, and a personal secret goes first", async () => {
  const box = await gateway.create();
  const length = () => box.sh("echo ${#OTHER}", { secrets: ["OTHER:process-env"] });
  await store(gateway, ["OTHER", "--mode", "process-env"], "shared-one\r\n");
  await store(gateway, ["OTHER", "--mode", "process-env", "--personal"], "my-own-longer-one");
  assert.equal(await length(), "17");
  assert.match(
    await gateway.paddock("secret", "ls"),
    /OTHER +the workspace +process-env\nOTHER +you/,
  );
  await gateway.paddock("secret", "rm", "OTHER", "--personal");
  assert.equal(await length(), "10");
  await gateway.paddock("secret", "rm", "OTHER");
  await assert.rejects(length(), /no secret "OTHER"/);
  assert.match((await store(gateway, ["NO_HOST"])).stderr, /needs the hosts/);
  assert.match((await store(gateway, ["X", "--mode", "host-exec"])).stderr, /settings file/);
  await assert.rejects(
    box.exec("true", { secrets: ["KEY:stdin"] }),
    /may not be delivered by stdin/,
  );
  assert.match(
    await gateway.paddock("audit"),
    /secret_lease .* OTHER by process-env in agent-turn +granted/,
  );
  assert.match(
    await gateway.paddock("secret", "policy"),
    /agent-turn +- +yes +yes +yes +- +- +yes +-/,
  );
});

test("a secret in the standing environment refuses the launch", async () => {
  await assert.rejects(
    gateway.create({ profile: "by-name" }),
    /OPENAI_API_KEY.*paddock secret set/,
  );
  await assert.rejects(gateway.create({ profile: "by-value" }), /"URL".*managed secret/);
});

test("a value is masked, also across reads, and is kept nowhere", async () => {
  const box = await gateway.create();
  const slowly = `for ((i = 0; i < \${#KEY}; i++)); do printf %s "\${KEY:i:1}"; sleep 0.01; done; echo $KEY >&2`;
  const { stdout, stderr, job } = await box.exec(slowly, leased);
  assert.deepEqual([stdout, stderr], [stars, `${stars}\n`]);
  assert.equal((await box.rest("GET", `/jobs/${job}`, { offset: 4 })).stdout, stars.slice(4));
  assert.equal(
    await gateway.paddock("exec", "-s", "KEY:process-env", box.name, "--", "bash", "-c", slowly),
    stars,
  );
  await box.sh("echo $KEY >copy", leased);
  assert.equal((await box.read("copy")).stdout, `${stars}\n`);
  assert.equal(await box.sh("cat copy >/dev/null; rm copy; echo done"), "done");
  await gateway.paddock("history");
  const places = [`${gateway.state}/gateway`, gateway.pool("machines")];
  assert.deepEqual((await run("grep", ["-rlaD", "skip", value, ...places])).stdout, "");
  assert.ok(!gateway.log.includes(value));
  assert.equal(fs.statSync(`${gateway.state}/vault.key`).mode & 0o777, 0o600);
});

test("a stream does not tell whether a guess begins a secret", async () => {
  const box = await gateway.create();
  const onStart = (child) => child.stdout.once("data", () => box.write("seen", ""));
  const { stdout } = await gateway.cli(
    ["exec", box.name, "--", `printf ${value.slice(0, 8)}; until [ -e seen ]; do sleep 0.02; done`],
    { onStart },
  );
  assert.equal(stdout, value.slice(0, 8));
});

test("a lease takes its file and its processes along, at its end and at a timeout", async () => {
  const box = await gateway.create();
  const left = "pgrep -x sleep; ls -A /dev/shm";
  await box.sh('test -s "$KEY_FILE"; setsid sleep 600 >/dev/null 2>&1 &', {
    secrets: ["KEY:temp-file"],
  });
  assert.equal(await box.sh(left), "");
  assert.ok(
    (await box.exec("sleep 600", { secrets: ["KEY:temp-file"], timeout_seconds: 1 })).timed_out,
  );
  assert.equal(await box.sh(left), "");
});

test("nothing is saved while a job holds a value", async () => {
  const box = await gateway.create();
  const job = await box.background("sleep 600", leased);
  for (const saving of [
    () => box.fork(),
    () => box.checkpoint("a"),
    () => box.stop(),
    () => box.rest("POST", "/sleep"),
  ]) {
    await assert.rejects(saving, new RegExp(`${job} holds a secret`));
  }
  assert.match((await gateway.cli(["image", "save", box.name, "kept"])).stderr, new RegExp(job));
  await box.rest("POST", `/jobs/${job}/kill`);
  await until(() => box.fork().catch(() => false), "a fork");
});

test("a leased job ends with its gateway, and the vault opens again", async (t) => {
  const own = await ownGateway(t, { settings }).start();
  await storeKey(own);
  const box = await own.create();
  const [job, plain] = [
    await box.background("sleep 600", leased),
    await box.background("sleep 601"),
  ];
  await own.crash();
  await own.start();
  assert.equal((await box.wait(job)).running, false);
  assert.equal((await box.rest("GET", `/jobs/${plain}`)).running, true);
  assert.equal(await box.sh("echo $KEY", leased), stars);
});

test("known commands are advised, redirected or refused", async () => {
  const [advised, redirected, strict] = await Promise.all(
    ["advised", "redirected", "strict"].map((profile) => gateway.create({ profile })),
  );
  const unmanaged = await advised.exec("printenv KEY");
  assert.deepEqual([unmanaged.stdout, /sandbox_command/.test(unmanaged.note)], ["", true]);
  assert.equal(await redirected.sh("printenv KEY"), stars);
  assert.equal(await redirected.sh("printenv KEY; echo $KEY"), "");
  await assert.rejects(
    strict.exec("cd /tmp && sudo /usr/bin/git status"),
    /git is a managed command/,
  );
  assert.equal(await strict.sh("echo git"), "git");
});

test("without the shell, only managed commands run", async (t) => {
  const box = await gateway.create({ profile: "no-shell" });
  const { call, close } = await connect(gateway, { era: "modern", transport: "stdio" });
  t.after(close);
  const command = (...argv) => call("sandbox_command", { sandbox: box.name, argv });
  assert.match((await command("git", "init", "a; touch b")).stdout, /a; touch b/);
  await assert.rejects(command("bash", "-c", "true"), /not a managed command/);
  for (const way of [
    () => box.exec("true"),
    () => box.python("1"),
    () => box.rest("POST", "/browser", { commands: ["open"] }),
  ]) {
    await assert.rejects(way, /only managed commands/);
  }
  assert.match((await gateway.cli(["ssh", box.name, "true"])).stderr, /only managed commands/);
  await assert.rejects(
    gateway.create({ profile: "no-shell", services: [{ name: "a", command: "true" }] }),
    /only managed/,
  );
  await assert.rejects(
    gateway.create({ profile: "no-shell", env: { BASH_ENV: "$(true)" } }),
    /only managed/,
  );
});
