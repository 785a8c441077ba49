import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { run } from "./support/wait.mjs";

const gateway = sharedGateway({}, (gateway) => gateway.install());

test("run gives the command's streams and exit code, and leaves no sandbox", async () => {
  const words = ["a b", "[c,d]", "$HOME", "it's", "", "--json"];
  const script = 'printf "%s|" "$@" "$X"; echo oops >&2; exit 7';
  const result = await gateway.cli(["run", "-e", "X=1=2", "--", "sh", "-c", script, "-", ...words]);
  assert.deepEqual(
    [result.code, result.stdout, result.stderr],
    [7, `${words.join("|")}|1=2|`, "oops\n"],
  );
  assert.equal((await gateway.cli(["run", "echo a | tr a b"])).stdout, "b\n");
  assert.equal(
    JSON.parse((await gateway.cli(["run", "--json", "--", "echo", "x"])).stdout).stdout,
    "x\n",
  );
  assert.equal((await gateway.cli(["run", "--timeout", "1", "--", "sleep", "60"])).code, 124);
  assert.equal((await gateway.cli(["run", "--size", "tiny", "--", "true"])).code, 125);
  assert.deepEqual(await gateway.list(), []);
});

test("run passes any bytes through, more than a job's spool holds", async () => {
  const input = randomBytes(80 << 20);
  const { bytes, code } = await gateway.cli(["run", "--", "cat"], { input });
  assert.equal(code, 0);
  assert.ok(bytes.equals(input));
});

test("run streams, and cleans up after Ctrl-C or a closed pipe", async () => {
  const interrupt = (child) => child.stdout.once("data", () => child.kill("SIGINT"));
  assert.equal(
    (await gateway.cli(["run", "echo up; sleep 600"], { onStart: interrupt })).code,
    130,
  );
  const hangUp = (child) => child.stdout.once("data", () => child.stdout.destroy());
  assert.equal((await gateway.cli(["run", "yes"], { onStart: hangUp })).code, 141);
  assert.deepEqual(await gateway.list(), []);
});

test("an ordinary user is told how to sign in, and then can work", async () => {
  const home = path.join(gateway.folder, "home");
  fs.mkdirSync(home);
  fs.chownSync(home, 65534, 65534);
  fs.chmodSync(gateway.folder, 0o755);
  const asUser = (args, env, input) =>
    run(gateway.binary, args, { uid: 65534, gid: 65534, env: { HOME: home, ...env }, input });
  const hello = ["run", "--", "echo", "hello"];

  assert.match(
    (await asUser(hello, { PADDOCK_STATE_DIR: gateway.state })).stderr,
    /not signed in.*paddock login/,
  );
  assert.match((await asUser(hello, { PADDOCK_STATE_DIR: home })).stderr, /sudo paddock serve/);
  assert.match((await asUser(["mcp"], { PADDOCK_URL: gateway.url })).stderr, /not signed in/);
  assert.match((await asUser(["serve"])).stderr, /started as root/);
  assert.equal(
    (await asUser(hello, { PADDOCK_URL: gateway.url, PADDOCK_TOKEN: gateway.token })).stdout,
    "hello\n",
  );

  const login = ["login", "--url", gateway.url];
  assert.match((await asUser(login, {}, "wrong")).stderr, /not valid/);
  assert.equal((await asUser(login, {}, `${gateway.token}\n`)).code, 0);
  assert.equal(fs.statSync(`${home}/.config/paddock/login.json`).mode & 0o777, 0o600);
  assert.equal((await asUser(hello)).stdout, "hello\n");
  await asUser(["logout"]);
  assert.ok(!fs.existsSync(`${home}/.config/paddock/login.json`));

  // As a member of the socket's group: no key is needed, and no administrator's rights come.
  const socket = path.join(gateway.state, "paddock.sock");
  fs.chownSync(socket, 0, 65534);
  fs.chmodSync(socket, 0o660);
  const local = { PADDOCK_STATE_DIR: gateway.state };
  assert.equal((await asUser(hello, local)).stdout, "hello\n");
  assert.match(
    (await asUser(["image", "build", "base", "--force"], local)).stderr,
    /Ask an administrator/,
  );
});

test("a mistake in the settings stops the start, with file, line and the nearest name", async (t) => {
  const broken = ownGateway(t, { settings: `[profiles.web]\nsize = "small"\nmemroy = "1GiB"\n` });
  const { code, stderr } = await broken.cli(["serve"]);
  assert.equal(code, 1);
  assert.ok(
    stderr.includes(`${broken.config}:3: profiles.web.memroy: unknown key. Did you mean "memory"?`),
  );
  assert.ok(!fs.existsSync(broken.state));
});

test("doctor starts a real sandbox, and leaves no gateway running that it started", async (t) => {
  const idle = ownGateway(t, { settings: `[gateway]\nlisten = "127.0.0.1:0"` });
  const { code, stdout } = await idle.cli(["doctor", "--json"]);
  const { checks } = JSON.parse(stdout);
  assert.deepEqual(
    checks.filter(({ status }) => status !== "ok"),
    [],
  );
  assert.ok(code === 0 && checks.some(({ check }) => check === "sandbox"));
  assert.deepEqual(await (await idle.start()).list(), []);
});

test("reset asks for --yes, and refuses a folder that is not a state folder", async () => {
  assert.match((await gateway.cli(["reset"])).stderr, /Add --yes/);
  const other = path.join(gateway.folder, "other");
  fs.mkdirSync(`${other}/host`, { recursive: true });
  assert.equal((await gateway.cli(["reset", "--yes", "--state-dir", other])).code, 1);
  assert.ok(fs.existsSync(`${other}/host`));
});

test("a mistyped command or image gets a suggestion", async () => {
  assert.match((await gateway.cli(["serv"])).stderr, /Did you mean "serve"/);
  assert.match((await gateway.cli(["image", "build", "bsae"])).stderr, /Did you mean "base"/);
  assert.equal((await gateway.cli(["run"])).code, 2);
  assert.equal((await gateway.cli(["run", "--sise", "small", "true"])).code, 2);
  assert.match(
    JSON.parse((await gateway.cli(["image", "build", "base", "--json"])).stdout).id,
    /^img_/,
  );
});
