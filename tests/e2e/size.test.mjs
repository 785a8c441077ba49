// A sandbox looks like a machine of its size, and its size and rules can change while it runs.
import assert from "node:assert/strict";
import http from "node:http";
import net from "node:net";
import { afterEach, test } from "node:test";
import { keepPoolStill } from "./support/disks.mjs";
import { sharedGateway } from "./support/gateway.mjs";
import { example, shownOutput } from "./support/guides.mjs";
import { outside } from "./support/servers.mjs";
import { listen } from "./support/wait.mjs";

const serve = () => listen(http.createServer((_, response) => response.end("hello")));
const [optional, unlisted, forbidden] = [await serve(), await serve(), await serve()];
const silent = await listen(
  net.createServer((socket) =>
    socket
      .on("error", () => {})
      .unref()
      .write("open"),
  ),
);
const gateway = sharedGateway({
  settings: `[profiles.one]
cpus = 1
memory = "1GiB"
disk = "100MB"
max_memory = "3GiB"
[profiles.one.egress]
allow = ["127.0.0.1:${silent}"]
may_allow = ["127.0.0.1:${optional}"]
deny = ["127.0.0.1:${forbidden}"]`,
});
afterEach(() => gateway.deleteAll());

const askedForCpus = [
  "nproc",
  "getconf _NPROCESSORS_ONLN",
  "grep -c ^processor /proc/cpuinfo",
  "grep -c '^cpu[0-9]' /proc/stat",
  "lscpu --online --parse | grep -vc '#'",
  "node -p 'os.cpus().length'",
  "node -p 'os.availableParallelism()'",
  "python3 -c 'import os; print(os.cpu_count())'",
];
const askedForMebibytes = [
  "awk '/^MemTotal/ { print $2 / 1024 }' /proc/meminfo",
  "free -m | awk '/^Mem/ { print $2 }'",
  "node -p 'os.totalmem() / 2 ** 20'",
  "node -p 'process.constrainedMemory() / 2 ** 20'",
];

async function assertSize(box, cpus, mebibytes) {
  for (const [commands, wanted] of [
    [askedForCpus, cpus],
    [askedForMebibytes, mebibytes],
  ]) {
    for (const command of commands) assert.equal(await box.sh(command), `${wanted}`, command);
  }
}

test("programs find the sandbox's own size, also after a fork, a wake, a resize and a restart", async () => {
  const box = await gateway.create({ profile: "one" });
  await assertSize(box, 1, 1024);
  // As top does, it keeps the file open.
  await box.background(`exec python3 -c '
import socket
figures, server = open("/proc/meminfo", "rb", 0), socket.create_server(("127.0.0.1", 8000))
while True:
    with server.accept()[0] as client:
        figures.seek(0)
        client.send(figures.read().split()[1])'`);
  await box.until("nc -d 127.0.0.1 8000");
  const fork = await box.fork();
  await gateway.paddock("update", fork.name, "--cpus", "2", "--memory", "2GiB");
  await assertSize(fork, 2, 2048);
  await fork.stop();
  await fork.start();
  await gateway.crash();
  await gateway.start();
  await assertSize(fork, 2, 2048);
  await assertSize(box, 1, 1024);
  assert.deepEqual([await box.count(), await fork.count()], [1 << 20, 2 << 20]);

  await fork.stop();
  await gateway.paddock("update", fork.name, "--cpus", "1", "--memory", "512MiB");
  await fork.start();
  await assertSize(fork, 1, 512);
});

test("free memory is what the sandbox has left", async () => {
  const box = await gateway.create({ profile: "one" });
  const available = async () => Number(await box.sh("free -m | awk '/^Mem/ { print $7 }'"));
  assert.ok((await available()) > 950);
  await box.holdMemory(400);
  const left = await available();
  assert.ok(left > 550 && left < 630, `${left} MiB`);
});

test("there is an eth0 with an address and the default route, which leads nowhere but to the gateway", async () => {
  const box = await gateway.create({ profile: "one" });
  for (const one of [box, await box.fork()]) {
    const [{ address, internal }] = JSON.parse(
      await one.sh("node -p 'JSON.stringify(os.networkInterfaces().eth0)'"),
    );
    assert.deepEqual([address, internal], ["198.19.0.2", false]);
    assert.match(await one.sh("ip route show default"), /^default via \S+ dev eth0/);
    assert.equal(await one.sh("hostname -I"), address);
    assert.match((await one.exec(`curl -sS ${outside}:${unlisted}`)).note, /loopback/);
  }
  await box.background("python3 -m http.server 8000");
  await box.until("curl -s 198.19.0.2:8000");
});

test("new limits hold at once, and one that is too low or too high is refused", async (t) => {
  await keepPoolStill(t, gateway);
  const box = await gateway.create({ profile: "one" });
  const update = (...args) => gateway.cli(["update", box.name, ...args]);
  const write = (size) => box.exec(`head -c ${size} /dev/urandom >file && sync file`);
  const hold = "python3 -c 'b\"x\" * (1200 << 20)'";
  assert.notEqual((await write("150M")).exit_code, 0);
  assert.equal((await box.exec(hold)).exit_code, 137);
  await gateway.paddock("update", box.name, "--disk", "400MB", "--memory", "2GiB");
  assert.equal((await write("150M")).exit_code, 0);
  await box.sh(hold);

  await box.holdMemory(200);
  assert.match((await update("--memory", "128MiB")).stderr, /its processes hold/);
  assert.match((await update("--disk", "50MB")).stderr, /its files take/);
  assert.match((await update("--memory", "4GiB")).stderr, /max_memory/);
  assert.match((await update("--memory", "lots")).stderr, /--memory/);
  assert.match((await update("--cpus", "0")).stderr, /out of range/);
  await assertSize(box, 1, 2048);
});

test("a person widens the rules as far as the profile lets them, and an agent only narrows them", async () => {
  const [person, agent] = [
    await gateway.person("owner"),
    await gateway.person("helper", "sandboxes"),
  ];
  const box = await person.create({ profile: "one" });
  const reaches = async (one, port) =>
    (await one.exec(`curl -s ${outside}:${port}`)).stdout === "hello";
  const change = (one, rules) => one.rest("PATCH", "", rules);
  assert.ok(!(await reaches(box, optional)));
  await person.paddock("update", box.name, "--allow", `127.0.0.1:${optional}`);
  assert.ok(await reaches(box, optional));
  assert.ok(await reaches(await box.fork(), optional));
  await assert.rejects(
    change(box, { allow: [`127.0.0.1:${unlisted}`] }),
    /may_allow does not cover/,
  );
  await assert.rejects(change(box, { allow: ["127.0.0.0/8"] }), /may_allow does not cover/);

  const asAdministrator = gateway.sandbox(box.name);
  await change(asAdministrator, { allow: [`127.0.0.1:${unlisted}`] });
  assert.ok(await reaches(box, unlisted));
  await assert.rejects(
    change(asAdministrator, { allow: [`127.0.0.1:${forbidden}`] }),
    /egress.deny covers/,
  );

  const own = await agent.create({ profile: "one" });
  await assert.rejects(change(own, { allow: [`127.0.0.1:${optional}`] }), /only a person/);
  const connection = await own.background(`nc -d ${outside} ${silent} >said`);
  await own.until("[ -s said ]");
  await change(own, { deny: [`127.0.0.1:${silent}`] });
  assert.equal((await own.wait(connection)).running, false);
  assert.match((await own.exec(`nc -d ${outside} ${silent}`)).note, /own rules deny/);
  await assert.rejects(change(own, { allow: [`127.0.0.1:${silent}`] }), /only a person/);
  await gateway.reboot();
  assert.ok(await reaches(box, optional));
});

test("the guide's resize prints what it shows", async () => {
  const place = ["settings.md", "Changing a running sandbox"];
  assert.match(await gateway.shell(example(...place)), shownOutput(...place));
});
