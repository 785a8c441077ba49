import assert from "node:assert/strict";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { afterEach, test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { listen, until } from "./support/wait.mjs";

const gateway = sharedGateway({
  settings: `[profiles.drowsy]\nidle_timeout = "1s"\negress.allow = ["127.0.0.1"]\n[profiles.cramped]\ndisk = "30MB"`,
});
const drowsy = () => gateway.create({ profile: "drowsy" });
afterEach(() => gateway.deleteAll());

// Returns once the sweep has had time to put an idle sandbox to sleep, twice over.
async function sweepsPass() {
  for (const round of [1, 2])
    await (await gateway.create({ profile: "drowsy", labels: { round } })).reaches("sleeping");
}

test("a stopped sandbox has no process, refuses work, and starts where it was", async () => {
  const box = await (await gateway.create()).startCounter();
  await box.count();
  const job = await box.background("echo before; until [ -e go ]; do sleep 0.02; done; echo after");
  const { status, memory } = await box.stop();
  assert.deepEqual([status, memory, gateway.machineCgroups()], ["stopped", true, []]);
  await assert.rejects(box.read("f"), /is stopped; start it first/);
  assert.equal((await box.stop()).memory, true);

  assert.equal((await box.start()).memory, true);
  assert.equal(await box.count(), 2);
  await box.sh("touch go");
  assert.equal((await box.wait(job)).stdout, "before\nafter\n");
  assert.deepEqual(gateway.dumps(), []);
});

test("a stop without memory keeps the files", async () => {
  const box = await (await gateway.create()).startCounter();
  await box.write("f", "kept");
  assert.equal((await box.stop({ memory: false })).memory, false);
  assert.equal((await box.start()).memory, false);
  assert.deepEqual([await box.count(), await box.sh("cat f")], [0, "kept"]);
});

test("a command that a stop interrupts goes on after the start", async () => {
  const box = await gateway.create();
  const cut = box
    .exec("touch up; until [ -e go ]; do sleep 0.02; done; echo done")
    .catch((error) => error);
  await box.until("[ -e up ]");
  await box.stop();
  const [, job] = /was stopped.*(job_\w+)/.exec((await cut).message);
  await box.start();
  await box.sh("touch go");
  assert.equal((await box.wait(job)).stdout, "done\n");
});

test("50 stops and starts, two at once, lose and double nothing", async () => {
  const box = await (await gateway.create()).startCounter();
  for (let round = 1; round <= 50; round++) {
    await Promise.all([box.stop(), box.stop()]);
    await Promise.all([box.start(), box.start()]);
    assert.equal(await box.count(), round);
  }
});

test("a busy loopback stream is whole after 60 sleeps", async () => {
  const box = await gateway.create();
  const job = await box.background(`exec python3 -c '
import hashlib, os, socket, threading
server = socket.create_server(("127.0.0.1", 0))
out, into = socket.create_connection(server.getsockname()), server.accept()[0]
sent, got = hashlib.sha1(), hashlib.sha1()
def send():
    while not os.path.exists("end"):
        sent.update(block := os.urandom(4096))
        out.sendall(block)
    out.close()
threading.Thread(target=send).start()
open("up", "w").close()
while block := into.recv(4096): got.update(block)
print(sent.digest() == got.digest())'`);
  await box.until("[ -e up ]");
  for (let round = 0; round < 60; round++) {
    await box.stop();
    assert.equal((await box.start()).memory, true);
  }
  await box.sh("touch end");
  assert.equal((await box.wait(job, { timeout_seconds: 200 })).stdout, "True\n");
});

test("an idle sandbox sleeps, and any use wakes it with every file", async () => {
  const box = await (await drowsy()).startCounter();
  assert.match(box.persistence, /memory survive.*sleeps after 1 second idle/);
  for (const name of "abcde") {
    await box.write(name, name);
    await box.reaches("sleeping");
    assert.deepEqual(gateway.machineCgroups(), []);
  }
  const counts = await Promise.all(Array.from({ length: 10 }, () => box.count()));
  assert.deepEqual(
    counts.sort((a, b) => a - b),
    [1, 2, 3, 4, 5, 6, 7, 8, 9, 10],
  );
  assert.equal(await box.sh("cat a b c d e"), "abcde");
});

test("a sleeping sandbox forks and is compared without waking", async () => {
  const box = await (await drowsy()).startCounter();
  await box.reaches("sleeping");
  assert.equal(await (await box.fork()).count(), 1);
  await box.diff();
  assert.equal((await box.get()).status, "sleeping");
});

test("a call in flight, a busy CPU and a hold each keep a sandbox awake", async () => {
  const [called, busy, held] = [await drowsy(), await drowsy(), await drowsy()];
  const call = called.sh("mkfifo gate; cat gate");
  const job = await busy.background("while :; do :; done");
  await held.rest("POST", "/hold", { seconds: 3600, reason: "a long build" });
  await sweepsPass();
  const listed = (await gateway.list()).slice(0, 3);
  assert.deepEqual(
    listed.map(({ status }) => status),
    ["running", "running", "running"],
  );
  assert.equal(listed[2].hold.reason, "a long build");

  await called.sh("echo ok > gate");
  assert.equal(await call, "ok");
  await busy.rest("POST", `/jobs/${job}/kill`);
  assert.equal((await held.rest("POST", "/hold", { seconds: 0 })).held, false);
  for (const box of [called, busy, held]) await box.reaches("sleeping");
});

test("a slow download keeps a sandbox awake, and a silent connection does not", async (t) => {
  let sending = true;
  const slow = net.createServer((socket) => {
    const timer = setInterval(() => sending && socket.write("x".repeat(5000)), 100);
    socket.on("error", () => {}).on("close", () => clearInterval(timer));
    t.after(() => socket.destroy());
  });
  const port = await listen(slow);
  const box = await drowsy();
  await box.background(`cat </dev/tcp/host.paddock.internal/${port} >download`);
  await sweepsPass();
  assert.equal((await box.get()).status, "running");
  sending = false;
  await box.reaches("sleeping");
});

test("a hold expires by itself", async () => {
  const box = await drowsy();
  await assert.rejects(box.rest("POST", "/hold", { seconds: 86_401 }), /0 to 86400/);
  await box.rest("POST", "/hold", { seconds: 1 });
  await box.reaches("sleeping");
  assert.equal((await box.get()).hold, undefined);
});

test("a sandbox with a process that cannot be saved stays awake, and says why", async () => {
  const box = await drowsy();
  const job = await box.background("fallocate -l 600M big; exec 3< big; rm big; exec sleep 600");
  await until(async () => /stays awake.*sleep 600/.test((await box.get()).note), "the note");
  assert.equal((await box.rest("POST", `/jobs/${job}/kill`)).exit_code, 137);
  await box.reaches("sleeping");
});

test("a wake that fails boots from disk, and says so", async () => {
  const box = await (await gateway.create()).startCounter();
  await box.write("f", "kept");
  await box.stop();
  fs.truncateSync(path.join(gateway.state, "host/dumps", gateway.dumps()[0], "pages-1.img"), 10);
  const started = await box.start();
  assert.equal(started.memory, false);
  assert.match(started.note, /processes were lost, because its memory cannot be restored/);
  assert.equal(await box.sh("cat f"), "kept");
});

test("a wake that fails for want of room keeps the memory for the next", async () => {
  const box = await (await gateway.create()).startCounter();
  await box.stop();
  const limit = `${gateway.cgroupRoots()[0].folders.pids}/pids.max`;
  fs.writeFileSync(limit, "3");
  await assert
    .rejects(box.start(), /no room to restore/)
    .finally(() => fs.writeFileSync(limit, "max"));
  await box.start();
  assert.equal(await box.count(), 1);
});

test("a sandbox whose disk is full sleeps and wakes", async () => {
  const box = await (await gateway.create({ profile: "cramped" })).startCounter();
  assert.match((await box.exec("cat /dev/zero > big")).note, /disk limit/);
  await box.stop();
  await box.start();
  assert.equal(await box.count(), 1);
  await box.stop({ memory: false });
  await box.start();
  await box.sh("rm big");
});

test("a time to live deletes a sandbox, running or stopped", async () => {
  const kept = await gateway.create();
  const stopped = await kept.fork({ ttl_seconds: 3 });
  assert.ok(Date.parse(stopped.expires_at) > Date.parse(stopped.created_at));
  await stopped.stop().catch((error) => assert.equal(error.code, "not_found"));
  await gateway.create({ ttl_seconds: 1 });
  await until(async () => (await gateway.list()).length === 1, "both to be deleted");
  await kept.sh("true");
});

test("neighbouring mappings stay apart when their files have the same inode number", async () => {
  const box = await gateway.create();
  const { error } = await box.python(`import ctypes, mmap, os
of_image = {os.lstat(path := f"{folder}/{name}").st_ino: path
    for folder, _, names in os.walk("/usr") for name in names}
def twin(number):
    with open(own := f"/tmp/own-{number}", "w") as file: file.write("own")
    other = of_image.get(os.stat(own).st_ino, "")
    return os.path.isfile(other) and not os.path.islink(other) and os.path.getsize(other) and [own, other]
paths = next(filter(None, map(twin, range(5000))))
room = mmap.mmap(-1, 8192)
start = ctypes.addressof(ctypes.c_char.from_buffer(room))
for index, path in enumerate(paths):
    with open(path) as file:
        ctypes.CDLL(None).mmap(ctypes.c_void_p(start + 4096 * index), 4096, mmap.PROT_READ, mmap.MAP_PRIVATE | 16, file.fileno(), 0)
before = room[:]`);
  assert.equal(error ?? "", "");
  await box.rest("POST", "/sleep");
  assert.equal((await box.python("room[:3], room[:] == before")).result, "(b'own', True)");
});
