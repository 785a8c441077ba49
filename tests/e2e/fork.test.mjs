import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { afterEach, test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { connect, everyClient } from "./support/mcp.mjs";
import { listen } from "./support/wait.mjs";

// A download that stays open until the test ends it.
const downloads = [];
let port;
const gateway = sharedGateway({}, async (gateway) => {
  const serve = (request, response) =>
    request.url === "/slow"
      ? downloads.push(response) && response.write("begun ")
      : response.end("quick");
  port = await listen(http.createServer(serve));
  gateway.configure(`
[profiles.default]
egress.allow = ["127.0.0.1:${port}"]
[profiles.tight]
cpus = 1
memory = "256MiB"
disk = "100MB"`);
});
afterEach(() => gateway.deleteAll());

for (const kind of everyClient) {
  test(`a server with state is forked, and both answer: ${kind.era} ${kind.transport}`, async (t) => {
    const { call, close } = await connect(gateway, kind);
    t.after(close);
    const parent = await (await gateway.create({ name: "app" })).startCounter();
    assert.equal(await parent.count(), 1);

    const fork = await call("sandbox_fork", { sandbox: "app", name: "try" });
    assert.deepEqual(
      [fork.name, fork.memory, fork.forks.length, fork.parent],
      ["try", true, 1, parent.id],
    );
    const copy = gateway.sandbox("try");
    assert.deepEqual([await copy.count(), await copy.count(), await parent.count()], [2, 3, 2]);

    await call("sandbox_checkpoint", { sandbox: "try", action: "create", name: "three" });
    await copy.sh("echo x > new");
    assert.deepEqual((await call("sandbox_diff", { sandbox: "try" })).changes, [
      { path: "new", change: "added" },
    ]);
    assert.equal((await call("sandbox_stop", { sandbox: "try" })).status, "stopped");
    await assert.rejects(call("sandbox_exec", { sandbox: "try", command: "true" }), {
      message: "try is stopped; start it first",
    });
    await call("sandbox_start", { sandbox: "try" });
    assert.equal((await call("sandbox_hold", { sandbox: "try", seconds: 60 })).held, true);
    assert.equal(await copy.count(), 4);
    await call("sandbox_checkpoint", { sandbox: "try", action: "restore", name: "three" });
    assert.equal(await copy.count(), 4);
  });
}

test("a fork has its own identity and disk, and outlives ten ancestors", async () => {
  let box = await (await gateway.create({ labels: { a: "1", b: "1" } })).startCounter();
  for (let depth = 1; depth <= 10; depth++) {
    await box.sh(`echo ${depth} | tee -a log >> /etc/log`);
    const fork = await box.fork({ name: `depth-${depth}`, labels: { b: "2" } });
    await box.sh("echo parent | tee -a log /etc/log");
    await box.delete();
    box = fork;
    assert.equal(await box.count(), depth);
  }
  assert.deepEqual(box.labels, { a: "1", b: "2" });
  assert.equal(await box.sh("cmp log /etc/log && xargs < log"), "1 2 3 4 5 6 7 8 9 10");
  assert.equal(
    await box.sh("hostname; cat /etc/hostname; echo $PADDOCK_SANDBOX $PADDOCK_SANDBOX_ID"),
    `depth-10\ndepth-10\ndepth-10 ${box.id}`,
  );
});

test("count makes many from one instant, or none", async () => {
  const parent = await (await gateway.create()).startCounter();
  await gateway.create({ name: "twin-3" });
  await assert.rejects(parent.fork({ name: "twin", count: 4 }), /"twin-3" already exists/);
  assert.equal((await gateway.list()).length, 2);

  const { forks } = await parent.fork({ name: "many", count: 20 });
  assert.equal(forks[19].name, "many-20");
  assert.deepEqual(
    await Promise.all(forks.map(({ name }) => gateway.sandbox(name).count())),
    Array(20).fill(1),
  );
});

test("if one fork cannot start, none is left", async () => {
  const parent = await gateway.create();
  const pids = gateway.cgroupRoots()[0].folders.pids;
  fs.writeFileSync(`${pids}/pids.max`, "12");
  try {
    await assert.rejects(parent.fork({ count: 30 }), /cannot fork/);
  } finally {
    fs.writeFileSync(`${pids}/pids.max`, "max");
  }
  assert.equal((await gateway.list()).length, 1);
  await parent.sh("true");
});

test("a stopped sandbox and a checkpoint fork too, with memory or without", async () => {
  const parent = await (await gateway.create()).startCounter();
  await parent.checkpoint("zero");
  await parent.count();
  await parent.write("f", "later");
  await parent.stop();

  assert.equal(await (await parent.fork()).count(), 2);
  const earlier = await parent.fork({ checkpoint: "zero" });
  assert.deepEqual([await earlier.count(), await earlier.sh("ls")], [1, ""]);
  const plain = await parent.fork({ memory: false });
  assert.deepEqual(
    [plain.memory, await plain.count(), await plain.sh("cat f")],
    [false, 0, "later"],
  );
  assert.equal((await parent.get()).status, "stopped");
  await parent.start();
  assert.equal(await parent.count(), 2);
});

test("memory and disk come from one instant", async () => {
  const parent = await gateway.create();
  // It stops with an error if the file is ever ahead of its memory, or behind.
  const job = await parent.background(`exec python3 -c '
import os
fd, size = os.open("log", os.O_CREAT | os.O_WRONLY | os.O_APPEND), 0
while not os.path.exists("end"):
    size += os.write(fd, b"x")
    assert os.stat("log").st_size == size'`);
  await parent.until("[ -s log ]");
  for (let round = 0; round < 3; round++) {
    const fork = await parent.fork();
    await fork.sh("touch end");
    assert.equal((await fork.wait(job)).exit_code, 0);
  }
});

test("a command that runs during a fork finishes whole, in both", async () => {
  const parent = await gateway.create();
  const running = parent.exec(
    "touch up; for n in $(seq 150); do echo $n; sleep 0.005; done; until [ -e go ]; do sleep 0.02; done",
  );
  await parent.until("[ -e up ]");
  const fork = await parent.fork();
  for (const box of [parent, fork]) await box.sh("touch go");
  const whole = Array.from({ length: 150 }, (_, n) => `${n + 1}\n`).join("");
  const { stdout, job } = await running;
  assert.deepEqual([stdout, (await fork.wait(job)).stdout], [whole, whole]);
});

test("commands and edits that arrive during forks run once, and only in the parent", async () => {
  const parent = await gateway.create();
  let [sent, forking] = [0, true];
  const traffic = (async () => {
    while (forking) await parent.sh(`echo ${++sent} $PADDOCK_SANDBOX >> log`);
  })();
  const forks = [await parent.fork(), await parent.fork(), await parent.fork()];
  forking = false;
  await traffic;
  assert.equal(await parent.sh("wc -l < log"), String(sent));
  for (const fork of forks) await fork.sh(`! grep -s ${fork.name} log`);
});

test("a download goes on in the parent, and fails at once in the fork", async () => {
  const parent = await gateway.create();
  const job = await parent.background(`curl -sSN host.paddock.internal:${port}/slow -o got`);
  await parent.until("[ -s got ]");
  const fork = await parent.fork();
  assert.ok((await fork.wait(job, { timeout_seconds: 30 })).exit_code > 0);
  assert.equal(await fork.sh(`curl -sS host.paddock.internal:${port}`), "quick");

  downloads.pop().end("and ended");
  assert.equal((await parent.wait(job)).exit_code, 0);
  assert.equal(await parent.sh("cat got"), "begun and ended");
});

test("a fork is as confined as its parent", async () => {
  const parent = await gateway.create({ profile: "tight" });
  const probe = `nproc; grep -E '^(Cap|Seccomp:)' /proc/self/status; cat /proc/self/{uid_map,cgroup}
    awk '{ print $5, $6 }' /proc/self/mountinfo | sort; nc -z 127.0.0.1 1; echo $?`;
  const fork = await parent.fork();
  assert.equal(await fork.sh(probe), await parent.sh(probe));
  assert.match((await fork.exec("tail /dev/zero")).note, /out of memory/);
  assert.match((await fork.exec("head -c 200M /dev/zero > f")).stderr, /quota exceeded/);
  await parent.write("f", "room here");
});

test("what the kernel holds for a program comes along", async () => {
  const parent = await gateway.create();
  await parent.write(
    "holder.py",
    fs.readFileSync(new URL("fixtures/holder.py", import.meta.url), "utf8"),
  );
  await parent.sh(
    "mv /usr/share/misc /opt/misc; echo >> /usr/bin/gunzip; echo shared > /dev/shm/f",
  );
  const job = await parent.background("exec python3 holder.py");
  await parent.until("[ -e ready ]");

  const fork = await parent.fork();
  await fork.stop();
  await fork.start();
  for (const box of [fork, parent]) {
    assert.match(
      (await box.exec("sqlite3 data.db 'begin immediate'")).stderr,
      /database is locked/,
    );
    await box.sh("! flock -n lock true && test -d /opt/misc && grep -q shared /dev/shm/f");
    await box.sh("echo >> /usr/bin/gunzip; cmp /usr/bin/gunzip /usr/bin/uncompress; touch go");
    const { stdout, stderr } = await box.wait(job);
    assert.equal(stdout + stderr, "all held\n");
  }
});

test("daemons come along, and still belong to their job", async () => {
  const parent = await gateway.create();
  const { job } = await parent.exec(`nohup sleep 601 &
    setsid sh -c 'sleep 602 & sleep 603 &'; setsid sh -c '(sleep 604 &); exec sleep 605' &
    set -m; true | sleep 606 &`);
  await parent.until("[ $(pgrep -cxf 'sleep 60.') = 6 ]");
  const tree = "ps -o pid,ppid,pgid,sid,args -C sleep";
  const fork = await (await parent.fork()).fork();
  assert.equal(await fork.sh(tree), await parent.sh(tree));
  await fork.rest("POST", `/jobs/${job}/kill`);
  await fork.sh("! pgrep -x sleep");
});

test("a Node server with file watchers forks, and sees changes in both", async () => {
  const parent = await gateway.create();
  await parent.write(
    "server.js",
    `const seen = new Set();
    for (const folder of ["/workspace", "/etc", "/usr/share/doc"]) require("fs").watch(folder, (_, name) => seen.add(name));
    require("http").createServer((_, response) => response.end([...seen].join())).listen(3000);`,
  );
  await parent.background("exec node server.js");
  await parent.until("curl -s localhost:3000");
  for (const box of [await parent.fork(), parent]) {
    await box.sh("touch one /etc/two /usr/share/doc/three");
    await box.until("curl -s localhost:3000 | grep one.*two.*three");
  }
});

test("a process that cannot be saved is named, and the parent is unharmed", async () => {
  const parent = await (await gateway.create()).startCounter();
  const job = await parent.background(
    "fallocate -l 600M big; exec 3< big; rm big; touch up; exec sleep 600",
  );
  await parent.until("[ -e up ] && pgrep -x sleep");
  for (const attempt of [() => parent.fork(), () => parent.stop(), () => parent.checkpoint("c")]) {
    await assert.rejects(
      attempt,
      /process \d+ \(sleep 600\) cannot be saved: .*ghost file.*memory set to false/,
    );
  }
  assert.deepEqual([await parent.count(), gateway.disks().length, gateway.dumps()], [1, 1, []]);
  assert.equal((await parent.fork({ memory: false })).memory, false);
  await parent.rest("POST", `/jobs/${job}/kill`);
  assert.equal(await (await parent.fork()).count(), 2);
});

test("saved memory is closed to other users", async () => {
  await (await gateway.create()).stop();
  assert.equal(fs.statSync(path.join(gateway.state, "host")).mode & 0o777, 0o700);
});
