// Three typical projects, from tests/e2e/projects. Each comes in, builds, passes its tests, forks and
// comes out as commits, by the manual's commands alone.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { writeFiles } from "./support/folders.mjs";
import { root, sharedGateway } from "./support/gateway.mjs";
import { startNpmRegistry } from "./support/npm.mjs";
import { busybox } from "./support/oci.mjs";
import { startRegistry } from "./support/registry.mjs";
import { outside } from "./support/servers.mjs";
import { listen } from "./support/wait.mjs";

const [registry, npm] = [await startRegistry(), await startNpmRegistry()];
const wheel = "dashes-1.0-py3-none-any.whl";
const wheels = await listen(
  http.createServer(({ url }, response) => {
    response.setHeader("Content-Type", "text/html");
    response.end(
      url === "/"
        ? `<a href="${wheel}">${wheel}</a>`
        : fs.readFileSync(`${gateway.folder}/${wheel}`),
    );
  }),
);
const rules = `egress = { default = "deny", allow = ["${registry.address}", "127.0.0.1:${npm}", "127.0.0.1:${wheels}"] }`;
const gateway = sharedGateway({
  settings: `[profiles.default]
${rules}
env = { PIP_NO_INDEX = "1", PIP_FIND_LINKS = "http://${outside}:${wheels}/", PIP_TRUSTED_HOST = "${outside}" }
[profiles.docker]
${rules}
image = "docker"
containers = true
[profiles.docker.env]
REGISTRY = "${registry.inside}"
npm_config_registry = "http://${outside}:${npm}"
TESTCONTAINERS_RYUK_DISABLED = "true"`,
});

async function repository(name) {
  const folder = gateway.scratch();
  await gateway.shell(
    `cp -r ${root}/tests/e2e/projects/${name} .; cd ${name}; git init -q -b main
    git config user.name Tester; git config user.email tester@localhost; git add .; git commit -qm Begin`,
    folder,
  );
  return `${folder}/${name}`;
}

async function assertCommitComesOut(folder, fork, branch = "main") {
  const merged = await gateway.shell(
    `paddock exec ${fork} 'echo done >NOTES && git add NOTES && git commit -qm "Add notes"'
    paddock git fetch ${fork} >&2; git merge -q paddock/${fork}/${branch}; git log --format=%s; cat NOTES`,
    folder,
  );
  assert.equal(merged, "Add notes\nBegin\ndone");
}

// In place of the usual images of Node and PostgreSQL.
async function publishImages() {
  const box = await gateway.create();
  await box.sh(
    `tar -chf node.tar --hard-dereference --ignore-failed-read /usr/bin/{node,env} /usr/share/nodejs $(ldd /usr/bin/node | grep -o '/lib[^ ]*')`,
  );
  const folder = gateway.scratch();
  await gateway.paddock("cp", `${box.name}:node.tar`, folder);
  const link = (name, to) => ({ name, type: "2", to });
  await registry.push(
    gateway,
    "node:20",
    [`${folder}/node.tar`, [...busybox, link("bin/npm", "/usr/share/nodejs/npm/bin/npm-cli.js")]],
    ["PATH=/usr/bin:/bin"],
  );
  const start = `[ -e /data/PG_VERSION ] || { initdb -A trust && echo 'host all all all trust' >>/data/pg_hba.conf; }
    exec postgres -h '*' -k /tmp`;
  await registry.push(
    gateway,
    "postgres:17",
    [
      `${root}/build/tools/postgresql.tar`,
      busybox,
      [
        link("lib", "usr/lib"),
        link("lib64", "usr/lib64"),
        {
          name: "etc/passwd",
          text: "root:x:0:0::/root:/bin/sh\npostgres:x:70:70::/data:/bin/sh\n",
        },
        { name: "data", type: "5", uid: 70, mode: 0o700 },
      ],
    ],
    ["PATH=/usr/lib/postgresql/17/bin:/bin", "PGDATA=/data"],
    { User: "postgres", Cmd: ["sh", "-c", start] },
  );
  await box.delete();
}

test("Node with Vite, and PostgreSQL under Compose and Testcontainers", async () => {
  await publishImages();
  const folder = await repository("shop");
  const sh = (script) => gateway.shell(script, folder);
  await sh("paddock new shop --from . --profile docker");
  assert.match(
    await sh("paddock exec shop 'npm install --ignore-scripts && npm run build && npm test'"),
    /pass 1/,
  );
  await sh("paddock exec shop docker compose up --build --wait");
  const curl = (name, words) =>
    sh(`paddock exec ${name} curl -fsS --retry 60 --retry-delay 1 --retry-all-errors ${words}`);
  assert.match(await curl("shop", "localhost:3000"), /assets\/index/);
  assert.equal(await curl("shop", "-X POST localhost:3000/orders"), "1");

  await sh("paddock fork shop trial");
  assert.equal(await curl("trial", "-X POST localhost:3000/orders"), "2");
  assert.equal(await curl("shop", "localhost:3000/orders"), "1");
  await assertCommitComesOut(folder, "trial");
  await sh("paddock rm shop trial");
});

test("Python with a dev container", async () => {
  const dependency = writeFiles(gateway.scratch(), {
    "dashes.py": 'def with_dashes(text):\n    return "-".join(text.split())\n',
    "dashes-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: dashes\nVersion: 1.0\n",
    "dashes-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    "dashes-1.0.dist-info/RECORD": "",
  });
  await gateway.shell(`python3 -m zipfile -c ../${wheel} *`, dependency);
  const folder = await repository("notes");
  const said = await gateway.shell(
    `paddock new notes --from . --devcontainer; paddock fork notes draft
    paddock exec draft 'id -un; pwd; python -m unittest discover tests 2>&1'`,
    folder,
  );
  assert.match(said, /^dev\n\/workspaces\/notes\n[^]*Ran 1 test[^]*OK$/m);
  await assertCommitComesOut(folder, "draft");
});

test("C++ with a Dockerfile of two stages, from a linked worktree", async () => {
  const main = await repository("primes");
  await gateway.shell("git worktree add -q ../faster", main);
  const folder = `${main}/../faster`;
  const said = await gateway.shell(
    `paddock image build primes --file Dockerfile --build-arg LIMIT=20
    paddock new primes --from . --image primes; paddock exec primes make check; paddock fork primes sieve
    paddock exec sieve 'primes; git branch --show-current'`,
    folder,
  );
  assert.match(said, /passed\nsieve\n2 3 5 7 11 13 17 19 faster$/);
  await assertCommitComesOut(folder, "sieve", "faster");
});
