// Random trees of forks, checkpoints, restores, sleeps and deletes, while holders are killed. A
// short run by default: scripts/stress sets STEPS and SEED.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { generator } from "../stress/workload.mjs";
import { root, sharedGateway } from "./support/gateway.mjs";
import { holders } from "./support/memory.mjs";
import { killIfAlive } from "./support/wait.mjs";

const [steps, seed] = [Number(process.env.STEPS ?? 120), Number(process.env.SEED ?? 1)];
const gateway = sharedGateway({
  settings: '[profiles.default]\negress.default = "deny"\nstart_ready = false',
});

// `ask(box, number)` has the program change its state unless the number is 0, check that state
// against its own model, and tell it in a few words.
async function growTree(t, first, ask, count) {
  const random = generator(seed);
  const nodes = [{ box: first, state: await ask(first, 0), checkpoints: new Map() }];
  const add = (box, state) => nodes.push({ box, state, checkpoints: new Map() });
  const saved = (node) => random.pick([...node.checkpoints.keys()]);
  const actions = {
    change: async (node) => (node.state = await ask(node.box, 1 + Math.floor(random() * 1e9))),
    fork: async (node) => add(await node.box.fork(), node.state),
    async checkpoint(node, step) {
      await node.box.checkpoint(`at-${step}`);
      node.checkpoints.set(`at-${step}`, node.state);
    },
    async forkCheckpoint(node, _, checkpoint = saved(node)) {
      if (checkpoint) add(await node.box.fork({ checkpoint }), node.checkpoints.get(checkpoint));
    },
    async restore(node, _, name = saved(node)) {
      if (name) node.state = await node.box.restore(name).then(() => node.checkpoints.get(name));
    },
    async deleteCheckpoint(node, _, name = saved(node)) {
      if (node.checkpoints.delete(name)) await node.box.rest("DELETE", `/checkpoints/${name}`);
    },
    sleep: (node) => node.box.rest("POST", "/sleep"),
  };
  const remove = (node) => nodes.splice(nodes.indexOf(node), 1) && node.box.delete();
  const check = async (node, when) =>
    assert.equal(await ask(node.box, 0), node.state, `seed ${seed}, ${when}`);

  let killed = 0;
  for (let step = 0; step < count; step++) {
    const name = random.pick([...Object.keys(actions), "change", "change", "checkpoint", "fork"]);
    const [node, kills, delay] = [random.pick(nodes), random() < 0.2, 150 * random()];
    const kill = () => holders(gateway).forEach((pid) => (killed++, killIfAlive(pid)));
    const timer = kills && setTimeout(kill, delay);
    await actions[name](node, step);
    if (timer) kill(clearTimeout(timer));
    await check(random.pick(nodes), `step ${step}, after ${name}`);
    if (nodes.length > 4) await remove(random.pick(nodes));
  }
  for (const node of nodes) await check(node, "at the end");
  t.diagnostic(`seed ${seed}: ${count} steps, ${killed} holders killed`);
  await gateway.deleteAll();
}

const fixture = (name) => fs.readFileSync(`${root}/tests/e2e/fixtures/${name}`, "utf8");

test("every page is as a model says, with threads, a child, MADV_DONTNEED and mremap", async (t) => {
  const box = await gateway.create();
  await box.write("model.c", fixture("memory-model.c"));
  await box.sh("gcc -O2 -o model model.c");
  await box.background("exec ./model 2>errors");
  await box.until("nc -z localhost 8000");
  const ask = (one, number) =>
    one.sh(`echo ${number} | nc localhost 8000 | grep . || { cat errors; exit 1; }`);
  await growTree(t, box, ask, steps);
});

test("so it is for Node, a JVM, PostgreSQL and Chromium", async (t) => {
  const box = await gateway.create({ browser: true });
  await gateway.paddock("cp", `${root}/build/tools/postgresql.tar`, `${box.name}:/tmp`);
  await gateway.paddock("cp", `${root}/build/tools/java.tar`, `${box.name}:/tmp`);
  for (const name of ["ledger.cjs", "Ledger.java"]) await box.write(name, fixture(name));
  await box.sh(
    `set -e
    for archive in /tmp/*.tar; do tar -xf $archive -C / --skip-old-files; rm $archive; done
    ldconfig; useradd postgres; install -d -o postgres /data
    PATH=$PATH:$(echo /usr/lib/postgresql/*/bin):$(echo /usr/lib/jvm/java-21-*/bin)
    runuser -u postgres -- sh -c 'initdb -D /data --no-sync && pg_ctl -D /data -o "-k /tmp" -l /data/log start'
    ln -s /usr/lib/postgresql/*/bin/psql /usr/local/bin/sql
    sql -h /tmp -U postgres -c 'create table ledger as select n, md5(n::text) as text from generate_series(0, 49999) n'
    node ledger.cjs &
    java -Xmx200m Ledger.java &
    until nc -z localhost 8001 && nc -z localhost 8002; do kill -0 $!; sleep 0.1; done
    agent-browser open http://localhost:8001/page`,
    { timeout_seconds: 300 },
  );
  const ask = (one, number) =>
    one.sh(`set -e
      curl -fsS localhost:8001/${number} localhost:8002/${number}
      agent-browser eval 'step(${number})'
      sql -h /tmp -U postgres -qAt -v ON_ERROR_STOP=1 \\
        -c "update ledger set text = md5(text) where ${number} > 0 and n % 97 = ${number} % 97" \\
        -c "select md5(string_agg(text, '' order by n)) from ledger"`);
  await growTree(t, box, ask, steps / 5);
});
