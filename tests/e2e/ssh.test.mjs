// Real OpenSSH, rsync and sshfs.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import WebSocket from "ws";
import { sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { busybox, layout } from "./support/oci.mjs";
import { until } from "./support/wait.mjs";

const gateway = sharedGateway({
  settings: `[profiles.odd]\nenv = { ODD = "a \\"b\\" \\\\ 'c' $d #e\\nf" }`,
});

// Gives the process once its first output has come.
async function session(t, box, command, ...options) {
  const child = spawn(gateway.binary, ["ssh", box.name, "--", ...options, command], {
    env: gateway.env,
    stdio: ["pipe", "pipe", "ignore"],
  });
  t.after(() => child.kill("SIGKILL"));
  await once(child.stdout, "data");
  return child;
}

test("the returned command runs as pasted, wakes the sandbox, and opens no port", async () => {
  const box = await gateway.create();
  await box.rest("POST", "/sleep");
  assert.equal(
    await gateway.shell(`${box.ssh_command} 'hostname; ss -Hltn | grep -c :22' 2>&1 || true`),
    `${box.name}\n0`,
  );
  assert.equal(
    await gateway.shell(`echo in | ${box.ssh_command} 'cat; exit 7' || echo $?`),
    "in\n7",
  );
  assert.match(
    await gateway.shell(`echo 'tty; pwd; exit' | ${box.ssh_command} -tt`),
    /\/dev\/pts\/0\r\n\/workspace\r\n/,
  );
});

test("variables are the same through exec, Python, a terminal and ssh", async () => {
  const box = await gateway.create({ profile: "odd" });
  await box.write("show", 'echo "$PATH $HOME $ODD $PADDOCK_SANDBOX" | md5sum');
  const wanted = await box.sh("sh show");
  assert.equal((await box.python("!sh show")).stdout.trim(), wanted);
  assert.equal(await gateway.paddock("exec", "-t", box.name, "sh show"), wanted);
  assert.equal(await gateway.paddock("ssh", box.name, "sh /work/show"), wanted);
  assert.equal(await gateway.paddock("ssh", box.name, "bash -l /work/show"), wanted);
});

test("the guide's config entry serves scp, sftp and rsync, also for a name that is used again", async () => {
  const folder = gateway.scratch();
  const script = example("access.md", "ssh")
    .replace("~/.ssh/config", "config")
    .replace(/^(ssh|scp) /gm, "$1 -F config ")
    .replace("rsync ", "rsync -e 'ssh -F config' ");
  await gateway.shell(
    "mkdir src; head -c 20M /dev/urandom >src/large; echo note >notes.txt",
    folder,
  );
  for (let round = 0; round < 2; round++) {
    const box = await gateway.create({ name: "site" });
    await gateway.shell(
      `${script}\necho 'get /work/src/large back' | sftp -q -F config -b - site.paddock; cmp back src/large`,
      folder,
    );
    assert.equal(await box.sh("cat notes.txt"), "note");
    await box.delete();
  }
});

test("-L, -D and two terminals work on one connection", async (t) => {
  const box = await gateway.create({
    services: [
      { name: "web", command: "echo inside >index.html; python3 -m http.server", port: 8000 },
    ],
    wait: true,
  });
  const folder = gateway.scratch();
  await session(
    t,
    box,
    "echo up; cat",
    "-M",
    "-S",
    `${folder}/master`,
    "-L",
    `${folder}/forward:localhost:8000`,
  );
  const shared = "ssh -S master x";
  assert.equal(await gateway.shell("curl -sS --unix-socket forward x/", folder), "inside");
  const socks = `for port in $(shuf -i 20000-30000 -n 20); do ${shared} -O forward -D 127.0.0.1:$port && break; done
    curl -sS --noproxy '' --socks5-hostname 127.0.0.1:$port localhost:8000`;
  assert.equal(await gateway.shell(socks, folder), "inside");
  const both = await gateway.shell(
    `${shared} -tt 'tty; touch a; until [ -e b ]; do sleep 0.02; done' & ${shared} -tt 'until [ -e a ]; do sleep 0.02; done; tty; touch b'; wait`,
    folder,
  );
  assert.deepEqual(both.split(/\s+/).sort(), ["/dev/pts/0", "/dev/pts/1"]);
});

test("a key opens its own sandbox alone, the host key is pinned, and deleting ends both", async () => {
  const box = await gateway.create();
  await gateway.paddock("ssh", box.name, "true");
  const keys = await box.rest("POST", "/ssh/keys");
  fs.writeFileSync(`${gateway.folder}/own.key`, keys.private_key, { mode: 0o600 });
  fs.writeFileSync(`${gateway.folder}/own.host`, `* ${keys.host_key}\n`);
  const attempt = (target, own, file) =>
    gateway.shell(
      `${target.ssh_command.replace(new RegExp(`(${own})=[^']*`), `$1=${file}`)} echo in 2>&1 || true`,
    );
  assert.equal(await attempt(box, "IdentityFile", "own.key"), "in");
  for (const other of [await gateway.create(), await box.fork()]) {
    assert.match(await attempt(other, "IdentityFile", "own.key"), /Permission denied/);
    assert.match(
      await attempt(other, "UserKnownHostsFile", "own.host"),
      /Host key verification failed/,
    );
    assert.equal(await gateway.shell(`${other.ssh_command} hostname`), other.name);
  }
  await box.delete();
  assert.match(await attempt(box, "IdentityFile", "own.key"), /there is no sandbox/);
});

test("a session survives forks of its sandbox, and the forks work", async (t) => {
  const box = await gateway.create();
  const child = await session(t, box, "echo up; cat", "-tt");
  const fork = await (await box.fork()).fork();
  child.stdin.write("still here\n");
  assert.match(String(await once(child.stdout, "data")), /still here/);
  await fork.until("! pgrep sshd");
  assert.equal(await gateway.paddock("ssh", fork.name, "hostname"), fork.name);
});

test("a sandbox sleeps once its ssh client is killed", async (t) => {
  const box = await gateway.create({ idle_timeout_seconds: 1 });
  const child = await session(t, box, "sleep 3; echo up; sleep 600");
  child.kill("SIGKILL");
  await box.reaches("sleeping");
});

test("the mount command mounts a sleeping sandbox, and the mount wakes it again", async (t) => {
  const [box, folder] = [await gateway.create(), gateway.scratch()];
  await box.write("inside", "from there");
  await box.rest("POST", "/sleep");
  const mounted = await gateway.shell(`${box.mount_command} 2>log`, folder);
  t.after(() => gateway.shell(`umount ${mounted}`));
  assert.equal(await gateway.shell(`cat ${mounted}/inside`), "from there");
  await box.rest("POST", "/sleep");
  await until(
    () =>
      gateway.shell(`echo from here >${mounted}/outside`).then(
        () => true,
        () => false,
      ),
    "the mount",
  );
  assert.equal(await box.sh("cat outside"), "from here");
});

test("an image without sshd gets a remedy", async () => {
  await gateway.paddock("image", "pull", await layout(gateway, [busybox]), "--name", "tiny");
  const { code, stderr } = await gateway.cli([
    "ssh",
    (await gateway.create({ image: "tiny" })).name,
    "true",
  ]);
  assert.equal(code, 255);
  assert.match(stderr, /has no ssh server.*openssh-server/);
});

test("the tunnel is a WebSocket that another client can speak", async () => {
  const box = await gateway.create();
  const url = `${gateway.url.replace("http", "ws")}/v1/sandboxes/${box.name}/ssh`;
  const socket = new WebSocket(url, { headers: { Authorization: `Bearer ${gateway.token}` } });
  assert.match(String(await once(socket, "message")), /^SSH-2.0-OpenSSH/);
  socket.ping("hello");
  assert.equal(String(await once(socket, "pong")), "hello");
  socket.close();
  await once(socket, "close");
  assert.match(String(await once(new WebSocket(url), "error")), /401/);
});
