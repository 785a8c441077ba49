// A Docker Engine inside a sandbox.
import assert from "node:assert/strict";
import http from "node:http";
import { afterEach, test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { example, shownOutput } from "./support/guides.mjs";
import { busybox } from "./support/oci.mjs";
import { startRegistry } from "./support/registry.mjs";
import { outside } from "./support/servers.mjs";
import { listen } from "./support/wait.mjs";

const registry = await startRegistry();
const serve = () => listen(http.createServer((_, response) => response.end("reached")));
const [open, closed] = [await serve(), await serve()];
const gateway = sharedGateway({
  settings: `${example("containers.md", "Turn it on", "toml")}
memory = "600MiB"
egress = { default = "deny", allow = ["${registry.address}", "127.0.0.1:${open}"] }`,
  started: () => registry.push(gateway, "tiny", [busybox], ["PATH=/bin"]),
});
afterEach(() => gateway.deleteAll());
const tiny = `${registry.inside}/tiny`;
const create = () => gateway.create({ profile: "docker" });
const site = `${tiny} sh -c 'trap exit TERM; echo up >>/data/index.html; httpd -f -h /data & wait'`;

test("the engine starts at its first use, builds, and publishes a port that can be shared", async () => {
  const box = await create();
  assert.equal((await box.exec("pgrep dockerd")).exit_code, 1);
  await box.write(
    "Dockerfile",
    `FROM ${tiny}\nRUN mkdir /site && echo built >/site/index.html\nCMD httpd -f -h /site\n`,
  );
  await box.sh("docker build -t site . && docker run -d -p 8080:80 site");
  await box.until("curl -fs localhost:8080");
  assert.equal(await box.sh("curl -fs 198.19.0.2:8080"), "built");
  const { url } = await box.rest("POST", "/shares", { port: 8080, access: "public" });
  assert.equal(await gateway.shell(`curl -fsS ${url}`), "built");
  assert.equal(
    await box.sh(`echo mine >file; docker run --rm -v $PWD:/here ${tiny} cat /here/file`),
    "mine",
  );
});

test("containers obey the sandbox's network rules and limits, and their root is nobody outside", async () => {
  const box = await create();
  await box.sh("docker network create own");
  for (const network of ["bridge", "own", "host"]) {
    const get = (port) =>
      box.exec(`docker run --rm --network ${network} ${tiny} wget -qO- ${outside}:${port}`);
    assert.equal((await get(open)).stdout, "reached", network);
    assert.match((await get(closed)).note, /loopback/, network);
  }
  assert.equal(
    (await box.exec(`docker run --rm -m 4g ${tiny} dd if=/dev/zero of=/dev/null bs=900M count=1`))
      .exit_code,
    137,
  );
  assert.equal(
    (await box.exec(`docker run --rm -m 50m ${tiny} dd if=/dev/zero of=/dev/null bs=90M count=1`))
      .exit_code,
    137,
  );
  assert.match(
    await box.sh(`docker run --rm --privileged ${tiny} cat /proc/self/uid_map`),
    /^0 +1879048192 /,
  );

  // Without the sandbox's own firewall, nothing gets out at all.
  const unfiltered = await box.exec(
    `ip link add stray type veth; ip route flush default; curl -m 5 ${outside}:${closed}`,
  );
  assert.notEqual(unfiltered.stdout, "reached");
  assert.notEqual((await box.exec("mknod disk b 7 0")).exit_code, 0);
  const raise = `mkdir m; if [ -e /sys/fs/cgroup/memory.max ]; then mount -t cgroup2 none m; file=memory.max
    else mount -t cgroup -o memory none m; file=memory.limit_in_bytes; fi; cat m/$file; echo 9999999999 >m/$file`;
  const raised = await box.exec(raise);
  assert.deepEqual([raised.stdout, raised.exit_code], [`${600 << 20}\n`, 1]);
});

test("a fork, a sleep and a rollback start the containers again, and other processes keep their memory", async () => {
  const box = await (await create()).startCounter();
  await box.sh(`docker run -d --name kept -v data:/data -p 8080:80 ${site}
    docker run -d --rm --name passing -v /data -p 8081:80 ${site}; docker run --name ended ${tiny} true`);
  await box.until("curl -fs localhost:8080 && curl -fs localhost:8081");
  assert.equal(await box.count(), 1);
  const assertStarts = async (one, starts, count) => {
    const listed = await one.exec("docker ps --format '{{.Names}}' | sort | xargs");
    assert.equal(listed.stdout, "kept passing\n");
    assert.match(listed.note, /containers were stopped and started again/);
    for (const port of [8080, 8081])
      await one.until(`[ $(curl -fs localhost:${port} | wc -l) = ${starts} ]`);
    assert.equal(await one.count(), count);
  };
  const fork = await box.fork();
  await assertStarts(fork, 2, 2);
  await assertStarts(box, 2, 2);
  await fork.checkpoint("two");
  await assertStarts(fork, 3, 3);
  await fork.stop();
  await fork.start();
  await assertStarts(fork, 4, 4);
  await fork.restore("two");
  await assertStarts(fork, 3, 3);
  await fork.sh("docker stop passing");
  await fork.until("! docker inspect passing");
});

test("only the settings turn it on, and a failed docker says how", async () => {
  await assert.rejects(gateway.create({ containers: true }), /containers/);
  for (const image of ["base", "docker"]) {
    const box = await gateway.create({ image });
    assert.match((await box.exec("docker ps")).note, /containers = true/);
    assert.notEqual((await box.exec("unshare --mount true || unshare --user true")).exit_code, 0);
  }
});

test("the guide's container prints what it shows", async () => {
  const place = ["containers.md", "Run a container"];
  assert.match(
    await gateway.shell(example(...place).replace("alpine", tiny)),
    shownOutput(...place),
  );
});
