// One contract for every kind of host, varied only by its traits, and then each kind's own faults.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { after, afterEach, before, describe, test } from "node:test";
import { example } from "../e2e/support/guides.mjs";
import { connect } from "../e2e/support/mcp.mjs";
import { busybox, layout } from "../e2e/support/oci.mjs";
import { credentialOf, outside, secureServer } from "../e2e/support/servers.mjs";
import { listen, until } from "../e2e/support/wait.mjs";
import { get } from "../e2e/support/web.mjs";
import { docker, enforceNetworkPolicy, Fleet, kinds, kubectl } from "./fleet.mjs";

const fleet = new Fleet();
const { gateway } = fleet;
const value = "host-secret-value";
let open, closed, secure;

before(async () => {
  [open, closed] = await Promise.all(
    [0, 1].map(() => listen(http.createServer(({ url }, response) => response.end(`got ${url}`)))),
  );
  const profiles = ["local", ...Object.keys(kinds)].map(
    (host) => `[profiles.${host}]
      host = "${host}"
      memory = "512MiB"
      egress = { allow = ["127.0.0.1"], deny = ["127.0.0.1:${closed}"] }
      secret_policy.agent-turn = ["proxy", "temp-file"]
      identities = ["a"]
      on_create = ["echo created >>log"]
      on_start = ["echo started >>log"]
      services.web = { command = "python3 -m http.server 8000", port = 8000 }\n`,
  );
  await fleet.start(`${profiles.join("")}[profiles.huge]\nmemory = "15TB"`);
  secure = await secureServer(fleet.credentials, (request, response) =>
    response.end(`${credentialOf(request) === value}`),
  );
  await gateway.rest("PUT", "/secrets/TOKEN", {
    value,
    hosts: [secure],
    modes: ["proxy", "temp-file"],
  });
  for (const [name, kind] of Object.entries(kinds)) await fleet.add(name, kind);
});
after(() => fleet.destroy());

async function deleteAll() {
  await Promise.all((await gateway.list()).map(({ name }) => gateway.sandbox(name).delete()));
}

const lostAndFound = async (box, cause) => {
  await box.reaches("sleeping");
  assert.match((await box.get()).note, cause);
  assert.equal(await box.sh("cat kept"), "kept");
};

for (const host of ["local", ...Object.keys(kinds)]) {
  describe(`the contract on ${host}`, () => {
    let traits, box;
    before(async () => {
      traits = (await gateway.rest("GET", "/hosts")).hosts.find(({ name }) => name === host);
      box = await gateway.create({ profile: host, wait: true });
    });

    test("it says what it is", () => {
      assert.deepEqual([box.host, box.workspace], [host, "ready"]);
      assert.match(
        box.persistence,
        traits.only_workspace
          ? /root is rebuilt/
          : traits.no_memory
            ? /Only files survive/
            : /memory survive/,
      );
      assert.equal(/unverified/.test(box.persistence), Boolean(traits.no_egress_control));
    });

    test("commands, jobs, files and Python", async () => {
      const { exit_code, stdout, stderr } = await box.exec(
        "cat; echo $PADDOCK_SANDBOX >&2; exit 3",
        { stdin: "in" },
      );
      assert.deepEqual([exit_code, stdout, stderr], [3, "in", `${box.name}\n`]);
      assert.ok((await box.exec("sleep 600", { timeout_seconds: 1 })).timed_out);
      assert.equal((await box.wait(await box.background("echo later"))).stdout, "later\n");
      await box.write("a/b", "é");
      assert.equal(await box.sh("cat /work/a/b"), "é");
      assert.deepEqual((await box.rest("GET", "/search", { pattern: "^é" })).matches, [
        { path: "a/b", line: 1, text: "é" },
      ]);
      await gateway.shell(
        `head -c 20M /dev/urandom >big && paddock cp big ${box.name}:/tmp/big && paddock cp ${box.name}:/tmp/big back && cmp big back`,
      );
      assert.equal(await box.sh("nc -z 127.0.0.1 1 || echo closed"), "closed");
      await box.python("x = 6");
      assert.equal((await box.python("x * 7")).result, "42");
    });

    test("its memory limit holds, and is named", async () => {
      assert.match((await box.exec("python3 -c 'b\"x\" * (1 << 30)'")).note, /ran out of memory/);
      assert.ok((await box.rest("GET", "/stats")).cpu_ms > 0);
    });

    test("ssh, shares and links", async () => {
      assert.equal(await gateway.paddock("ssh", box.name, "cat /work/a/b"), "é");
      assert.equal(
        (await get(`${(await box.rest("POST", "/shares", { port: 8000 })).url}/a/b`)).body,
        "é",
      );
      assert.equal(
        (
          await get((await box.rest("POST", "/links", { path: "a/b" })).url, {
            ca: fleet.credentials.cert,
          })
        ).body,
        "é",
      );
    });

    test("network rules, and secrets", async () => {
      assert.equal(await box.sh(`curl -sS 'http://${outside}:${open}/a?b'`), "got /a?b");
      assert.match((await box.exec(`curl -sS http://${outside}:${closed}`)).note, /was blocked/);
      assert.equal(
        await box.sh(`curl -sS -H "Authorization: Bearer $TOKEN" https://${secure}`, {
          secrets: ["TOKEN"],
        }),
        "true",
      );
      assert.equal(
        await box.sh("cat $TOKEN_FILE", { secrets: ["TOKEN:temp-file"] }),
        "*".repeat(value.length),
      );
      assert.match(await box.sh('curl -sS -X POST "$PADDOCK_IDENTITY_URL?audience=a"'), /^ey/);
    });

    // What each kind of file, and a process, looks like now.
    const left = async (one) => [
      await one.sh("cat kept; stat -c '%u %a' owned; readlink link; cat /outer || :"),
      (await one.exec("nc -z 127.0.0.1 8001")).exit_code === 0,
    ];
    const expected = () => [
      `kept\n7 4750\nkept${traits.only_workspace ? "" : "\nouter"}`,
      !traits.no_memory,
    ];

    test("a fork, a checkpoint and a diff", async () => {
      await box.sh(
        "echo kept >kept; echo outer >/outer; touch owned; chown 7 owned; chmod 4750 owned; ln -s kept link",
      );
      await box.sh(`python3 -c 'import socket; s = socket.create_server(("", 8001))
while True: s.accept()[0].close()' >/dev/null 2>&1 &`);
      await box.until("nc -z 127.0.0.1 8001");
      const fork = await box.fork();
      assert.deepEqual(await left(fork), expected());
      await fork.checkpoint("one");
      await fork.sh("echo changed >kept; touch new");
      assert.deepEqual((await fork.diff({ against: "one" })).changes, [
        { path: "kept", change: "modified" },
        { path: "new", change: "added" },
      ]);
      await fork.restore("one");
      assert.deepEqual(
        [await left(fork), await left(box)],
        [expected(), ["kept\n7 4750\nkept\nouter", true]],
      );
      await fork.delete();
    });

    test("a volume is shared with a fork, and outlives both", async () => {
      await gateway.paddock("volume", "create", `on-${host}`, "--host", host, "--size", "100MB");
      const mounting = (mode) =>
        gateway.create({ profile: host, wait: true, volumes: [`on-${host}:/data:${mode}`] });
      const first = await mounting("rw");
      await first.sh("echo one >/data/log");
      const fork = await first.fork();
      await fork.sh("echo two >>/data/log");
      assert.equal(await first.sh("cat /data/log"), "one\ntwo");
      await Promise.all([first.delete(), fork.delete()]);
      const reader = await mounting("ro");
      assert.equal(await reader.sh("! touch /data/new && cat /data/log"), "one\ntwo");
      await reader.delete();
      await gateway.paddock("volume", "rm", `on-${host}`);
    });

    test("a resize holds, also in a fork", async () => {
      const grown = await gateway.create({ profile: host, wait: true });
      if (traits.only_workspace) await grown.stop();
      await gateway.paddock("update", grown.name, "--memory", "1GiB");
      await grown.start();
      for (const one of [await grown.fork(), grown]) {
        await one.sh("python3 -c 'b\"x\" * (600 << 20)'");
        await one.delete();
      }
    });

    test("a fork holds one instant of files that keep changing", async () => {
      // Between any two of its steps, the last file is at most one behind the first.
      const writer = await box.background(`mkdir -p ring; cd ring; exec python3 -c '
import itertools, os
open("m", "wb").write(os.urandom(20 << 20))
files = [os.open(name, os.O_CREAT | os.O_WRONLY) for name in "az"]
for n in itertools.count():
    for file in files: os.pwrite(file, b"%12d" % n, 0)'`);
      await box.until("[ -s ring/z ]");
      await box.fork({ memory: false, count: 3, name: `ring-${host}` });
      const [fork, ...others] = [1, 2, 3].map((n) => gateway.sandbox(`ring-${host}-${n}`));
      assert.match(await fork.sh("echo $(($(cat ring/a) - $(cat ring/z)))"), /^[01]$/);
      await box.until(`[ $(cat ring/z) -gt $((${await fork.sh("cat ring/z")} + 1000)) ]`);
      await box.rest("POST", `/jobs/${writer}/kill`);
      await Promise.all([box.sh("rm -r ring"), ...[fork, ...others].map((one) => one.delete())]);
    });

    test("a sleep keeps what it says, and set-up follows each boot", async () => {
      await box.rest("POST", "/sleep");
      assert.deepEqual(await left(box), expected());
      assert.equal(
        await box.sh("curl -sS localhost:8000/log"),
        `created\nstarted${traits.no_memory ? "\nstarted" : ""}`,
      );
    });

    const interruptions = {
      "the gateway restarts": () => gateway.crash().then(() => fleet.startGateway()),
    };
    if (host !== "local") {
      interruptions["its operator is cut off"] = () => fleet.cutCable();
      interruptions["its operator is killed"] = async () => {
        await fleet.killOperator(host);
        assert.match((await box.get()).note, /host is offline/);
        await assert.rejects(box.exec("true"), new RegExp(`the host ${host} is offline`));
        await fleet.reviveOperator(host);
      };
    }
    for (const [name, interrupt] of Object.entries(interruptions)) {
      test(`a job runs on, with its whole output, when ${name}`, async () => {
        const cut = assert.rejects(
          box.exec("seq 1000; touch up; until [ -e go ]; do sleep 0.1; done; seq 1000; rm up go"),
        );
        await box.until("[ -e up ]");
        await interrupt();
        await cut;
        for (const other of Object.keys(kinds)) await fleet.reaches(other, "online");
        const { jobs } = await until(
          () => box.rest("GET", "/jobs").catch(() => false),
          "the sandbox",
        );
        await box.sh("touch go");
        const { stdout } = await box.wait(
          jobs.findLast(
            ({ command, exit_code }) => command.startsWith("seq") && exit_code === undefined,
          ).job,
        );
        assert.equal(stdout.trim().split("\n").length, 2000);
      });
    }

    test("nothing is left of a deleted sandbox, even if the host was offline", async () => {
      assert.notDeepEqual(await fleet.holdings(host), []);
      if (host !== "local") await fleet.killOperator(host);
      await deleteAll();
      if (host !== "local") await fleet.reviveOperator(host);
      await until(async () => (await fleet.holdings(host)).length === 0, "its end");
    });
  });
}

describe("Docker", () => {
  afterEach(deleteAll);
  const container = () => docker("ps", "-q", "--filter", "label=paddock.host");

  test("a container that someone stops or deletes gives a cause, and its workspace stays", async () => {
    const box = await gateway.create({ host: "docker", wait: true });
    await box.write("kept", "kept");
    await docker("kill", await container());
    await lostAndFound(box, /container was stopped/);
    await docker("rm", "-f", await container());
    await lostAndFound(box, /container was deleted/);
    await box.rest("POST", "/sleep");
    await docker("rm", "-f", await docker("ps", "-aq", "--filter", "label=paddock.host"));
    assert.match((await box.exec("true")).note, /container was deleted. Only \/workspace is kept/);
  });

  test("no clean-up of the engine takes a sleeping sandbox's files, or a checkpoint's", async () => {
    const box = await gateway.create({ host: "docker", wait: true });
    await box.sh("echo first | tee kept >/opt/kept");
    await box.checkpoint("one");
    await box.sh("echo second | tee kept >/opt/kept; sleep 600 >/dev/null 2>&1 &");
    const fork = await box.fork();
    await box.rest("POST", "/sleep");
    // As after a reboot, or as an earlier release left it.
    await fleet.killOperator("docker");
    await docker("kill", ...(await container()).split("\n"));
    await fleet.reviveOperator("docker");
    await fork.reaches("sleeping");
    await box.sh("true");
    await box.stop();

    await docker("system", "prune", "--force", "--all", "--volumes");
    await box.start();
    const read = (one) => one.sh("cat kept /opt/kept; pgrep sleep || :");
    assert.deepEqual([await read(box), await read(fork)], ["second\nsecond", "second\nsecond"]);
    assert.deepEqual((await fork.diff()).changes, []);
    await box.restore("one");
    assert.equal(await read(box), "first\nfirst");
  });

  test("forks of forks go on past Docker's limit on layers", async () => {
    const layers = [
      busybox,
      ...[...Array(121).keys()].map((n) => [{ name: `layer-${n}`, text: "" }]),
    ];
    await gateway.shell(
      `skopeo copy -q oci:${await layout(gateway, layers, ["A=b c"])} docker-archive:deep.tar:deep:latest`,
    );
    await docker("load", "-i", `${gateway.folder}/deep.tar`);
    let box = await gateway.create({ host: "docker", image: "deep" });
    for (let generation = 0; generation < 6; ++generation) {
      await box.sh(`touch /generation-${generation}`);
      const parent = box;
      box = await parent.fork();
      await parent.delete();
    }
    assert.equal(await box.sh("echo $A; ls / | grep -c -e layer- -e generation-"), "b c\n127");
  });

  test("it speaks to an engine that wants a newer API, and pulls with the operator's login", async (t) => {
    // The real engine, behind what Engine 29.1 would say about versions.
    const logins = [];
    const socketPath = new URL(process.env.DOCKER_HOST).pathname;
    const engine = http.createServer((request, response) => {
      const { url, method, headers } = request;
      if (url === "/version")
        return response.end('{"ApiVersion": "1.52", "MinAPIVersion": "1.44"}');
      if (!url.startsWith("/v1.44/")) return response.writeHead(400).end("too old");
      if (url.includes("fromImage")) logins.push(headers["x-registry-auth"]);
      const path = url.replace("1.44", "1.41");
      request.pipe(
        http.request({ socketPath, path, method, headers }, (answer) =>
          answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
        ),
      );
    });
    const folder = gateway.scratch();
    await once(engine.listen(`${folder}/docker.sock`), "listening");
    t.after(() => engine.close());
    const config = {
      auths: { "https://127.0.0.1:1": { auth: btoa("saved:pass:word???") } },
      credHelpers: { "127.0.0.1:2": "test" },
    };
    fs.writeFileSync(`${folder}/config.json`, JSON.stringify(config));
    fs.writeFileSync(
      `${folder}/docker-credential-test`,
      `#!/bin/sh\necho '{"Username": "helped", "Secret": "'$(cat)'"}'`,
      { mode: 0o755 },
    );
    const env = {
      DOCKER_HOST: `unix://${folder}/docker.sock`,
      DOCKER_CONFIG: folder,
      PATH: `${folder}:${process.env.PATH}`,
    };
    await fleet.add("newer", kinds.docker, { env });

    for (const port of [1, 2, 3]) {
      const image = `127.0.0.1:${port}/private`;
      await assert.rejects(
        gateway.create({ host: "newer", image, wait: true }),
        /refused.*docker login/,
      );
    }
    assert.deepEqual(
      logins.map((header) => header && JSON.parse(Buffer.from(header, "base64url"))),
      [
        { username: "saved", password: "pass:word???", serveraddress: "127.0.0.1:1" },
        { username: "helped", password: "127.0.0.1:2", serveraddress: "127.0.0.1:2" },
        undefined,
      ],
    );
  });

  test("with gVisor, sleep and fork keep all files, and one that would lose them is refused", async () => {
    const operatorFlags = ["--runtime", "runsc-overlay"];
    await fleet.add("lossy", kinds.docker, { operatorFlags, status: "offline" });
    assert.equal((await fleet.operators.lossy.ended)[0], 1);
    assert.match(fleet.operators.lossy.log, /would lose the files outside.*--overlay2=none/s);

    fleet.startOperator("lossy", ["--runtime", "runsc"]);
    await fleet.reaches("lossy", "online");
    const box = await gateway.create({ host: "lossy", wait: true });
    await box.sh("dmesg | grep gVisor && echo kept >/opt/kept");
    const fork = await box.fork();
    await box.rest("POST", "/sleep");
    for (const one of [box, fork]) assert.equal(await one.sh("cat /opt/kept"), "kept");
  });

  test("it runs any image that it has, and says why one cannot be pulled", async () => {
    await gateway.shell(
      `mkdir -p tiny/bin && cp /bin/busybox tiny/bin/sh && tar -cC tiny . | docker -H ${process.env.DOCKER_HOST} import -c 'ENV A=b' - theirs`,
    );
    await docker("create", "--name", "stranger", "-v", "stranger:/v", "theirs", "sh");
    assert.equal(
      await (await gateway.create({ host: "docker", image: "theirs" })).sh("echo $A"),
      "b",
    );
    await assert.rejects(
      gateway.create({ host: "docker", image: "127.0.0.1:1/none", wait: true }),
      /cannot be pulled.*refused/,
    );
    await fleet.killOperator("docker");
    await fleet.reviveOperator("docker");
    await deleteAll();
    assert.equal(await docker("ps", "-a", "--format", "{{.Names}}"), "stranger");
  });

  test("a fork has its image's volumes, and no other sandbox can be made from a copy", async () => {
    await gateway.shell(
      `mkdir -p store/bin && cp /bin/busybox store/bin/sh && tar -cC store . | docker -H ${process.env.DOCKER_HOST} import -c 'VOLUME /data' - store`,
    );
    const box = await gateway.create({ host: "docker", image: "store" });
    await box.write("/data/rows", "kept");
    assert.equal((await (await box.fork()).read("/data/rows")).stdout, "kept");
    const names = await docker(
      "images",
      "paddock-copy",
      "--format",
      "{{.ID}} sha256:{{.ID}} library/{{.Repository}}:{{.Tag}}",
    );
    for (const image of names.split(/\s/))
      await assert.rejects(gateway.create({ host: "docker", image }), /another sandbox's image/);
  });

  test("a caller cannot undo a profile by choosing its host", async () => {
    await assert.rejects(
      gateway.create({ profile: "docker", host: "local" }),
      /runs only on docker/,
    );
  });

  test("a built-in image is exported as the guide says", async () => {
    await gateway.shell(
      `export DOCKER_HOST=${process.env.DOCKER_HOST}; ${example("hosts.md", "Kubernetes")}`,
    );
    assert.match(
      await docker(
        "run",
        "--rm",
        "--network=none",
        "registry.example.com/paddock-base",
        "/usr/bin/git",
        "--version",
      ),
      /^git version/,
    );
  });

  test("a host with gVisor, set never to sleep, is drained, cut off and removed", async (t) => {
    await fleet.add("gvisor", kinds.docker, {
      flags: ["--never-sleep"],
      operatorFlags: ["--runtime", "runsc"],
    });
    const box = await gateway.create({ host: "gvisor", wait: true });
    assert.match(await box.sh("dmesg"), /gVisor/);
    assert.match(box.persistence, /never sleeps/);
    const { say, close } = await connect(gateway, {
      era: "modern",
      transport: "http",
      tools: "env",
    });
    t.after(close);
    await assert.rejects(say("env_sleep", { env: box.name }), /its host is set never to sleep/);

    await gateway.paddock("host", "drain", "gvisor");
    assert.match(
      await gateway.paddock("host", "ls"),
      /gvisor +local-docker-operator +online, draining +1 +1 +\d+ +[\d.]+ GB/,
    );
    await assert.rejects(box.fork(), /being drained/);
    await assert.rejects(gateway.rest("DELETE", "/hosts/gvisor"), /still has 1 sandboxes/);
    await box.delete();
    await gateway.paddock("host", "revoke", "gvisor");
    assert.deepEqual(
      [(await fleet.operators.gvisor.ended)[0], await fleet.status("gvisor")],
      [1, "offline"],
    );
    assert.match(fleet.operators.gvisor.log, /token is not valid/);
    await gateway.paddock("host", "rm", "gvisor");
    await assert.rejects(
      gateway.rest("POST", "/hosts", { name: "a", kind: "custom-http" }),
      /reserved/,
    );
  });
});

describe("Kubernetes", () => {
  afterEach(deleteAll);
  const create = (more) => gateway.create({ host: "kubernetes", ...more });

  test("a pod has limits and no token, and its deletion gives a cause", async () => {
    const box = await create({ size: "planning" });
    await box.write("kept", "kept");
    const [{ spec, metadata }] = JSON.parse(await kubectl("get", "pods", "-o", "json")).items;
    assert.deepEqual(spec.containers[0].resources, {
      limits: { cpu: "1", memory: "2147483648" },
      requests: { cpu: "50m", memory: "134217728" },
    });
    assert.equal(await box.sh("ls /var/run/secrets 2>/dev/null; env | grep KUBERNETES || :"), "");
    await kubectl("delete", "pod", metadata.name, "--wait=false");
    await lostAndFound(box, /pod was deleted/);
  });

  test("the workspace is empty also on a volume that has lost+found", async () => {
    const box = await create();
    await box.sh("mkdir -m 700 lost+found");
    await box.rest("POST", "/sleep");
    assert.equal(await box.sh("ls -A"), "");
  });

  test("an image that cannot be pulled, and a pod that cannot be scheduled, give causes", async () => {
    await Promise.all([
      assert.rejects(create({ image: "localhost:1/none" }), /localhost:1\/none cannot be pulled/),
      assert.rejects(create({ profile: "huge" }), /cannot be scheduled.*Insufficient memory/),
    ]);
    await until(async () => (await fleet.holdings("kubernetes")).length === 0, "their end");
  });

  test("the command for a new token brings the operator back", async () => {
    const { command } = await gateway.rest("PATCH", "/hosts/kubernetes", { token: "renew" });
    await fleet.reaches("kubernetes", "offline");
    await gateway.shell(`export KUBECONFIG=${process.env.KUBECONFIG}; ${command}`);
    await fleet.reaches("kubernetes", "online");
  });

  test("where NetworkPolicy is not enforced, the operator stays offline unless it is told otherwise", async () => {
    const operator = (...args) => kubectl("-n", "paddock", ...args, "deployment/paddock-operator");
    const command = "/spec/template/spec/containers/0/command";
    const patch = (change) => operator("patch", "--type=json", "-p", JSON.stringify([change]));
    await fleet.killOperator("kubernetes");
    await enforceNetworkPolicy(false);
    await operator("scale", "--replicas=1");
    const log = () =>
      kubectl("-n", "paddock", "logs", "-l", "app=paddock-operator").catch(() => "");
    await until(
      async () => /does not enforce NetworkPolicy.*--allow-open-network/s.test(await log()),
      "its refusal",
    );
    assert.equal(await fleet.status("kubernetes"), "offline");

    await patch({ op: "add", path: `${command}/2`, value: "--allow-open-network" });
    await fleet.reaches("kubernetes", "online");
    assert.match((await create()).persistence, /unverified/);
    await assert.rejects(create({ profile: "local" }), /may not enforce/);

    await fleet.killOperator("kubernetes");
    await enforceNetworkPolicy(true);
    await patch({ op: "remove", path: `${command}/2` });
    await fleet.reviveOperator("kubernetes");
    assert.match((await create()).persistence, /rules are enforced/);
  });

  test("a start outlasts a watch that expires", async () => {
    const endedWatches = async () =>
      /^apiserver_request_total.*resource="pods",scope="namespace".*WATCH.* (\d+)$/m.exec(
        await kubectl("get", "--raw", "/metrics"),
      )?.[1];
    await kubectl("cordon", "node1");
    const earlier = await endedWatches();
    const creating = create();
    await until(async () => (await endedWatches()) !== earlier, "a watch's end");
    await kubectl("uncordon", "node1");
    assert.equal(await (await creating).sh("echo up"), "up");
  });
});
