import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { until } from "./support/wait.mjs";

const gateway = sharedGateway({
  settings: '[profiles.default]\ndisk = "200MB"\nmemory = "512MiB"\nprocesses = 200',
});

// Each says when it is in full swing.
const nuisances = {
  "floods its output": "yes | { head -c 100M; touch busy; cat; }",
  "forks without end": `exec python3 -c '
import os
while True:
    try: os.fork()
    except OSError: open("busy", "a").close()'`,
  "fills its disk":
    "touch soon; cat /dev/zero >big; mv soon busy || rm big; touch busy; while :; do cat /dev/zero >big; done",
};

test("a sandbox's network works while a large folder is being deleted", async () => {
  const box = await gateway.create({ disk_gb: 2 });
  await box.sh(
    "seq -f modules/%g 400 | xargs mkdir -p; for d in modules/*; do (cd $d; seq 100 | xargs touch); done",
  );
  const watching = await box.background(`touch watching
    while [ -e modules/99/1 ]; do :; done
    curl -s gateway.paddock.internal; ls -d modules`);
  await box.until("[ -e watching ]");
  await box.rest("DELETE", "/file", { path: "modules" });
  assert.match((await box.wait(watching)).stdout, /there is nothing here[^]*\nmodules\n/);
  assert.equal(await box.sh("ls"), "watching");
  await box.delete();
});

test("a sandbox can take only a part of what the kernel counts for all, also after a wake", async () => {
  const [greedy, quiet] = [await gateway.create(), await gateway.create()];
  const all = (kind) => Number(fs.readFileSync(`/proc/sys/fs/inotify/max_user_${kind}`, "utf8"));
  await greedy.stop();
  await greedy.start();
  const take = `import ctypes, resource
resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
sum(ctypes.CDLL(None).inotify_init() >= 0 for _ in range(${all("instances")} // 4 + 1))`;
  const taken = Number((await greedy.python(take)).result);
  assert.ok(taken > 0 && taken <= all("instances") / 4, `${taken}`);
  await quiet.sh(`node -e 'fs.watch(".").close()'`);
  assert.equal(
    Number(await quiet.sh("cat /proc/sys/user/max_inotify_watches")),
    Math.floor(all("watches") / 4),
  );
  const limits = "echo $(ulimit -Hi) $(ulimit -Hq)";
  assert.equal(
    await greedy.sh(limits),
    (await gateway.shell(limits)).replace(/\d+/g, (number) => Math.floor(number / 4)),
  );
  await gateway.deleteAll();
});

// The kernel charges what all users of a namespace hold to its owner.
test("each sandbox's user namespace has an owner of its own, booted or restored", async () => {
  await (await gateway.create()).fork();
  const ownerOf = `import fcntl, struct, sys
NS_GET_OWNER_UID = 0xB704
print(*struct.unpack("I", fcntl.ioctl(open(sys.argv[1]), NS_GET_OWNER_UID, bytes(4))))`;
  const owners = gateway.machineCgroups().flatMap((folder) => {
    const [first] = fs.readFileSync(`${folder}/cgroup.procs`, "utf8").split("\n");
    return first
      ? [Number(execFileSync("python3", ["-c", ownerOf, `/proc/${first}/ns/user`]))]
      : [];
  });
  assert.ok(owners.length >= 2 && !owners.includes(0), `${owners}`);
  assert.equal(new Set(owners).size, owners.length);
  await gateway.deleteAll();
});

for (const [name, command] of Object.entries(nuisances)) {
  test(`a sandbox that ${name} leaves its neighbours answering, and can be deleted`, async () => {
    const [loud, quiet] = [await gateway.create(), await gateway.create()];
    await loud.background(command);
    await until(
      () => loud.rest("GET", "/stat", { path: "busy" }).catch(() => false),
      "the nuisance",
    );
    await quiet.write("note", "calm");
    assert.equal(await (await quiet.fork()).sh("cat note"), "calm");
    assert.equal(await (await gateway.create()).sh("echo new"), "new");
    await gateway.deleteAll();
  });
}
