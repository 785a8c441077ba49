// A real gateway with its own state folder, port and cgroups.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { after, before } from "node:test";
import { fileURLToPath } from "node:url";
import { Sandbox } from "./sandbox.mjs";
import { childrenOf, hasEnded, killIfAlive, nameOf, readIfThere, run, until } from "./wait.mjs";

export const root = fileURLToPath(new URL("../../..", import.meta.url));
export const binary = process.env.PADDOCK_BINARY ?? path.join(root, "build/bin/paddock");

const gitIdentity = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "test"],
    [`GIT_${role}_EMAIL`, "test@localhost"],
  ]),
);

const sanitizerOptions = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => name.endsWith("SAN_OPTIONS")),
);

export class Gateway {
  constructor({ settings = "", env = {} } = {}) {
    assert.equal(process.getuid(), 0, "these tests need root: use scripts/test");
    this.folder = fs.mkdtempSync(path.join(os.tmpdir(), "paddock-test-"));
    this.state = path.join(this.folder, "state");
    this.config = path.join(this.folder, "paddock.toml");
    this.binary = binary;
    this.listen = "127.0.0.1:0";
    this.log = "";
    this.configure(settings);
    this.env = {
      PATH: process.env.PATH,
      HOME: this.folder,
      PADDOCK_STATE_DIR: this.state,
      PADDOCK_CONFIG: this.config,
      PADDOCK_CACHE: process.env.PADDOCK_CACHE ?? "/var/cache/paddock",
      ...sanitizerOptions,
      ...env,
    };
  }

  // Most tests count machines, so there is no warm pool unless the settings have a [pool].
  configure(settings) {
    fs.writeFileSync(
      this.config,
      /\[pool]/.test(settings) ? settings : `${settings}\n[pool]\nsize = 0`,
    );
  }

  // Runs from a copy of the program, so that a test can change its guest or lend it to a user.
  install({ guest = fs.readFileSync(`${binary}-guest`), criu = true } = {}) {
    this.binary = path.join(this.folder, "paddock");
    if (!fs.existsSync(this.binary)) fs.copyFileSync(binary, this.binary);
    fs.writeFileSync(`${this.binary}-guest`, guest, { mode: 0o755 });
    if (criu) fs.copyFileSync(`${binary}-criu`, `${this.binary}-criu`);
  }

  async start() {
    const args = ["serve", "--json", "--listen", this.listen];
    this.process = spawn(this.binary, args, { env: this.env, stdio: ["ignore", "pipe", "pipe"] });
    this.process.stderr.on("data", (text) => (this.log += text));
    // The operator shares the pipes, so they close only when it has gone too.
    this.closed = once(this.process, "close");
    this.process.on("exit", (code, signal) => {
      if (code !== 0 && !this.process.killed)
        this.log += `\nthe gateway ended by ${signal ?? code}\n`;
    });
    const [line] = await Promise.race([
      once(createInterface(this.process.stdout), "line"),
      this.closed,
    ]);
    this.url = typeof line === "string" && line.includes("url") && JSON.parse(line).url;
    if (!this.url) {
      await this.closed;
      throw new Error(`the gateway did not start:\n${this.log}`);
    }
    this.listen = new URL(this.url).host;
    this.token = fs.readFileSync(path.join(this.state, "admin.token"), "utf8").trim();
    const { pid } = this.process;
    this.operator = Number(fs.readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8"));
    return this;
  }

  async stop(signal = "SIGTERM") {
    this.process?.kill(signal);
    await this.closed;
  }

  // As a crash of both processes would.
  async crash() {
    assert.ok(this.operator > 0, "the gateway had no operator"); // 0 would be our own process group.
    process.kill(this.operator, "SIGKILL");
    await this.stop("SIGKILL");
  }

  cli(args, options = {}) {
    return run(this.binary, args, { ...options, env: { ...this.env, ...options.env } });
  }

  // The output of a `paddock` command that must succeed, trimmed.
  async paddock(...args) {
    const { code, stdout, stderr } = await this.cli(args);
    assert.equal(code, 0, stderr);
    return stdout.trim();
  }

  // A new folder that goes with the gateway.
  scratch() {
    return fs.mkdtempSync(path.join(this.folder, "scratch-"));
  }

  // The output of a script that must succeed, trimmed. It runs on this machine, with `paddock` on its PATH.
  async shell(script, cwd = this.folder) {
    const env = {
      ...this.env,
      ...gitIdentity,
      PATH: `${path.dirname(this.binary)}:${this.env.PATH}`,
    };
    const { code, stdout, stderr } = await run("bash", ["-eo", "pipefail", "-c", script], {
      cwd,
      env,
    });
    assert.equal(code, 0, `${stdout}${stderr}`);
    return stdout.trim();
  }

  postMcp(body, headers, route = "/mcp") {
    return this.fetch(route, {
      method: "POST",
      headers: {
        "Content-Type": "application/json",
        Accept: "application/json, text/event-stream",
        ...headers,
      },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
  }

  fetch(route, { headers, ...options } = {}) {
    return fetch(this.url + route, {
      ...options,
      headers: { Authorization: `Bearer ${this.token}`, ...headers },
    });
  }

  // Resolves to the result, or rejects with the error's cause and remedy as its message.
  async rest(method, route, args = {}) {
    const inQuery = method === "GET" || method === "DELETE";
    const response = await this.fetch(`/v1${route}?${new URLSearchParams(inQuery ? args : {})}`, {
      method,
      body: inQuery ? undefined : JSON.stringify(args),
    }).catch((error) => {
      error.message += `. The gateway's log ends:\n${this.log.slice(-2000)}`;
      throw error;
    });
    const body = await response.json();
    if (response.ok) return body;
    const { code, cause, remedy } = body.error;
    throw Object.assign(new Error(`${cause}. ${remedy}`), { code, status: response.status });
  }

  // The same gateway, for the holder of another key.
  as(token) {
    return Object.assign(Object.create(this), {
      token,
      env: { ...this.env, PADDOCK_TOKEN: token },
    });
  }

  // Adds a person, and gives the gateway as they see it.
  async person(name, scope = "full", workspace = "default") {
    await this.rest("PUT", `/workspaces/${workspace}`);
    await this.rest("PUT", `/users/${name}`, { scope, workspace });
    const { key, id } = await this.rest("POST", "/keys", { person: name, scope, workspace });
    return Object.assign(this.as(key), { keyId: id });
  }

  async create(args = {}) {
    return new Sandbox(this, await this.rest("POST", "/sandboxes", args));
  }

  sandbox(name) {
    return new Sandbox(this, { name });
  }

  async list() {
    return (await this.rest("GET", "/sandboxes")).sandboxes;
  }

  // The pool, as the operator has it mounted.
  pool(...parts) {
    return path.join(`/proc/${this.operator}/root/run/paddock/pool`, ...parts);
  }

  disks() {
    return fs.readdirSync(this.pool("machines"));
  }

  dumps() {
    return fs.readdirSync(path.join(this.state, "host/dumps"));
  }

  // Deletes every sandbox, and checks that nothing is left of any.
  async deleteAll() {
    for (const { name } of await this.list()) await this.sandbox(name).delete();
    const leftovers = () => [...this.disks(), ...this.dumps(), ...this.machineCgroups()];
    await until(() => leftovers().length === 0, "leftovers to go", 30).catch(() => {});
    assert.deepEqual(leftovers(), []);
  }

  cgroupRoots() {
    const record = path.join(this.state, "host/cgroups.json");
    return fs.existsSync(record) ? JSON.parse(fs.readFileSync(record, "utf8")) : [];
  }

  machineCgroups() {
    return this.cgroupRoots()
      .map(({ folders }) => folders.pids)
      .filter((folder) => fs.existsSync(folder))
      .flatMap((folder) => fs.readdirSync(folder).map((name) => path.join(folder, name)))
      .filter((folder) => path.basename(folder).startsWith("m_"));
  }

  // Every process of every sandbox, by its id on the host.
  sandboxProcesses() {
    return this.machineCgroups().flatMap((folder) =>
      readIfThere(`${folder}/cgroup.procs`).split("\n").filter(Boolean).map(Number),
    );
  }

  guests() {
    return this.sandboxProcesses().filter((pid) =>
      /^NSpid:.*\t1$/m.test(readIfThere(`/proc/${pid}/status`)),
    );
  }

  // Those that the operator has started.
  crius() {
    return childrenOf(this.operator).filter((pid) => nameOf(pid) === "paddock-criu");
  }

  // The CRIUs and watchdogs of any operator of this gateway, also of one that has died.
  helpers() {
    const isOurs = (pid) =>
      readIfThere(`/proc/${pid}/mountinfo`).includes(`${path.basename(this.folder)}/`) ||
      readIfThere(`/proc/${pid}/environ`).includes(this.state);
    return fs
      .readdirSync("/proc")
      .filter((pid) => Number(pid) && /^paddock-(criu|watch)/.test(nameOf(pid)))
      .filter((pid) => !hasEnded(pid) && isOurs(pid))
      .map(Number);
  }

  // Ends every sandbox's processes and every mount, as a reboot does.
  async reboot() {
    await this.crash();
    await until(() => {
      const pids = this.sandboxProcesses();
      for (const pid of pids) killIfAlive(pid);
      return pids.length === 0 && !this.hasLoopDevice();
    }, "the sandboxes' end");
    for (const { folders } of this.cgroupRoots()) {
      for (const folder of new Set(Object.values(folders))) {
        await run("find", [folder, "-depth", "-type", "d", "-delete"]);
      }
    }
    await this.start();
  }

  hasLoopDevice() {
    return fs
      .readdirSync("/sys/block")
      .some((name) => readIfThere(`/sys/block/${name}/loop/backing_file`).includes(this.state));
  }

  // Resets the gateway, and checks that nothing of it is left.
  async destroy() {
    const cgroups = this.cgroupRoots().flatMap(({ folders }) => Object.values(folders));
    const reset = await this.cli(["reset", "--yes"]);
    assert.equal(reset.code, 0, reset.stderr);
    await this.closed;
    assert.deepEqual(cgroups.filter(fs.existsSync), []);
    assert.ok(!this.hasLoopDevice());
    assert.ok(!fs.readFileSync("/proc/self/mountinfo", "utf8").includes(this.folder));
    assert.ok(!fs.existsSync(this.state));
    await run("rm", ["-rf", "--one-file-system", this.folder]);
    assert.doesNotMatch(
      this.log,
      /a task failed|Sanitizer|runtime error|ended by SIG(SEGV|ABRT|BUS|ILL)/,
    );
  }
}

// One gateway for the tests of a file or suite. `prepare` runs before it starts, and `options.started` after.
export function sharedGateway(options, prepare = () => {}) {
  const gateway = new Gateway(options);
  before(async () => {
    await null; // Lets the caller store the gateway first.
    await prepare(gateway);
    await gateway.start();
    await options?.started?.();
  });
  after(() => gateway.destroy());
  return gateway;
}

// A gateway for one test, not yet started.
export function ownGateway(t, options) {
  const gateway = new Gateway(options);
  t.after(() => gateway.destroy());
  return gateway;
}
