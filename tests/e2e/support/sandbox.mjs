// One sandbox, through REST.
import assert from "node:assert/strict";
import { until } from "./wait.mjs";

export class Sandbox {
  constructor(gateway, view) {
    Object.assign(this, view, { gateway });
  }

  rest(method, route, args) {
    return this.gateway.rest(method, `/sandboxes/${this.name}${route}`, args);
  }

  get() {
    return this.rest("GET", "");
  }

  exec(command, args = {}) {
    return this.rest("POST", "/exec", { command, ...args });
  }

  // The output of a command that must succeed, trimmed.
  async sh(command, args) {
    const result = await this.exec(command, args);
    assert.equal(result.exit_code, 0, JSON.stringify(result));
    return result.stdout.trim();
  }

  python(code, args) {
    return this.rest("POST", "/python", { code, ...args });
  }

  // Waits until the command succeeds.
  until(condition) {
    return this.sh(`until ${condition}; do sleep 0.02; done`, { timeout_seconds: 120 });
  }

  async background(command, args) {
    return (await this.exec(command, { background: true, ...args })).job;
  }

  wait(job, args) {
    return this.rest("GET", `/jobs/${job}/wait`, args);
  }

  read(file, args) {
    return this.rest("GET", "/file", { path: file, ...args });
  }

  write(file, content, args) {
    return this.rest("PUT", "/file", { path: file, content, ...args });
  }

  async fork(args) {
    return new Sandbox(this.gateway, await this.rest("POST", "/fork", args));
  }

  stop(args) {
    return this.rest("POST", "/stop", args);
  }

  start() {
    return this.rest("POST", "/start");
  }

  checkpoint(name, args) {
    return this.rest("POST", "/checkpoints", { name, ...args });
  }

  restore(name, args) {
    return this.rest("POST", `/checkpoints/${name}/restore`, args);
  }

  diff(args) {
    return this.rest("GET", "/diff", args);
  }

  reaches(status) {
    return until(async () => (await this.get()).status === status, `${this.name} to be ${status}`);
  }

  // Starts a server whose only state is a number in memory.
  async startCounter() {
    await this.background(`exec python3 -c '
import itertools, socket
server = socket.create_server(("127.0.0.1", 8000))
open("/tmp/counting", "w").close()
for n in itertools.count(1):
    with server.accept()[0] as client: client.send(b"%d" % n)'`);
    await this.until("[ -e /tmp/counting ]");
    return this;
  }

  // Starts a process that holds that many MiB.
  async holdMemory(mebibytes) {
    const mark = `/tmp/holding-${Math.random()}`;
    await this.background(`exec python3 -c '
import signal
held = b"x" * (${mebibytes} << 20)
open("${mark}", "w").close()
signal.pause()'`);
    await this.until(`[ -e ${mark} ]`);
    return this;
  }

  // The counter's next number, or 0 if it is not running.
  async count() {
    return Number((await this.exec("nc -d 127.0.0.1 8000")).stdout);
  }

  delete() {
    return this.rest("DELETE", "");
  }
}
