// Random work from parallel clients, checked against a model, while the gateway, its operator, CRIU
// and guests are killed.
// The seed fixes each client's choices and the pauses between kills, but not how they interleave.
import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { hasEnded, killIfAlive, until } from "../e2e/support/wait.mjs";

export function generator(seed) {
  let state = (seed * 2_654_435_761) % 2_147_483_647 || 1;
  const random = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
  return Object.assign(random, { pick: (items) => items[Math.floor(random() * items.length)] });
}

// A client alone uses its sandboxes. It knows each as the names of its files, and of each checkpoint's.
// A write that was never acknowledged may land at any time, or never, and so is ignored from then on.
class Client {
  constructor(run, name, random) {
    Object.assign(this, { run, gateway: run.gateway, name, random });
    this.models = new Map();
    this.doubtful = new Set();
    this.count = 0;
  }

  fresh = () => `${this.name}-${++this.count}`;

  // Whether it was acknowledged. Only a kill or a full disk excuses a failure.
  async attempt(action) {
    await this.run.up;
    const before = this.run.troubles;
    const hang = new Error("the call hangs");
    let timer;
    const overdue = new Promise((_, reject) => (timer = setTimeout(reject, 50_000, hang)));
    try {
      await Promise.race([action(), overdue]);
      ++this.run.acknowledged;
      return true;
    } catch (error) {
      if (error === hang || (this.run.troubles === before && !this.run.troubled)) throw error;
      return false;
    } finally {
      clearTimeout(timer);
    }
  }

  async insist(action) {
    let result;
    await until(
      () => this.attempt(async () => (result = await action())),
      `an answer for ${this.name}`,
    );
    return result;
  }

  async exists(name) {
    return (await this.insist(() => this.gateway.list())).some(
      (one) => one.name === name && one.status !== "starting",
    );
  }

  async filesOf(box) {
    const { entries } = await this.insist(() => box.start().then(() => box.rest("GET", "/files")));
    // Each holds its own name.
    const kept = entries.filter(
      ({ name }) => name.startsWith(this.name) && !this.doubtful.has(name),
    );
    for (const { name, size } of kept) assert.equal(size, name.length, name);
    return kept.map(({ name }) => name).sort();
  }

  async check(box, ...possible) {
    const files = await this.filesOf(box);
    assert.ok(
      possible.some((one) => one.toSorted().join() === files.join()),
      `${box.name} has ${files}, and not ${possible.join(" or ")}`,
    );
    this.models.get(box.name).files = files;
  }

  async add(files, make) {
    const name = this.fresh();
    if (this.models.size >= 4) return;
    if ((await this.attempt(() => make(name))) || (await this.exists(name)))
      this.models.set(name, { files: [...files], checkpoints: new Map() });
  }

  async put(box, model, write) {
    const name = this.fresh();
    if (await this.attempt(() => box.start().then(() => write(name)))) model.files.push(name);
    else this.doubtful.add(name);
  }

  steps = {
    create: () => this.add([], (name) => this.gateway.create({ name })),
    write: (box, model) => this.put(box, model, (name) => box.write(name, name)),
    run: (box, model) =>
      this.put(box, model, (name) => box.sh(`printf ${name} >${name} && { sleep 5 & }`)),
    fork: (box, { files }) =>
      this.add(files, (name) => box.fork({ name, memory: this.random() < 0.8 })),
    checkpoint: async (box, { files, checkpoints }) => {
      const name = this.fresh();
      const made = await this.attempt(() => box.checkpoint(name));
      const listed = (await this.insist(() => box.get())).checkpoints?.includes(name);
      assert.ok(listed || !made, `${box.name} has lost the checkpoint ${name}`);
      if (listed) checkpoints.set(name, [...files]);
    },
    restore: async (box, { files, checkpoints }) => {
      const name = this.random.pick([...checkpoints.keys()]);
      if (!name) return;
      const done = await this.attempt(() => box.restore(name));
      await this.check(box, checkpoints.get(name), ...(done ? [] : [files]));
    },
    sleep: (box) =>
      this.attempt(() =>
        this.random() < 0.5 ? box.stop() : box.start().then(() => box.rest("POST", "/sleep")),
      ),
    check: (box, { files }) => this.check(box, files),
    delete: async (box) => {
      const done = await this.attempt(() => box.delete());
      if (!(await this.exists(box.name))) this.models.delete(box.name);
      else assert.ok(!done, `${box.name} is back`);
    },
  };

  async work() {
    while (!this.run.over) {
      const name = this.random.pick([...this.models.keys()]);
      const step = name ? this.random.pick(Object.keys(this.steps)) : "create";
      await this.steps[step](this.gateway.sandbox(name), this.models.get(name)).catch((error) => {
        throw new Error(`${step} of ${name}: ${error.message}\n${this.gateway.log.slice(-2000)}`, {
          cause: error,
        });
      });
    }
    for (const [name, { files }] of this.models) {
      await this.check(this.gateway.sandbox(name), files);
      await this.insist(() => this.gateway.sandbox(name).sh("true"));
    }
  }
}

// `end` ends the gateway in some way.
async function restart(gateway, random, end) {
  await end();
  if (random() < 0.2) {
    // And once more, as it recovers.
    const starting = gateway.start().catch(() => {});
    await pause(random() * 150);
    await gateway.stop("SIGKILL");
    await starting;
  }
  await gateway.start();
}

// Kills one of the processes that `find` gives, as soon as there is one. False if none came.
async function killOne(find, random) {
  const found = await until(() => random.pick(find()), "a process", 1).catch(() => 0);
  if (!found) return false;
  await pause(random() * 20);
  if (hasEnded(found)) return false;
  killIfAlive(found);
  await until(() => hasEnded(found), `the end of process ${found}`, 50);
  await pause(50); // For the gateway to read the end of a stream.
  return true;
}

// Each resolves to whether it has killed anything.
function victims(run, random) {
  const { gateway } = run;
  const down = (end) => (run.up = restart(gateway, random, end)).then(() => true);
  const killOperator = () => {
    process.kill(gateway.operator, "SIGKILL");
    return gateway.closed;
  };
  return {
    gateway: () => down(() => gateway.stop("SIGKILL")),
    operator: () => down(killOperator),
    "gateway and operator": () => down(() => gateway.crash()),
    CRIU: () => killOne(() => gateway.crius(), random),
    guest: () => killOne(() => gateway.guests(), random),
    "operator and guest": () =>
      down(() => {
        const guest = random.pick(gateway.guests());
        if (guest) killIfAlive(guest);
        return killOperator();
      }),
  };
}

const descriptorsOf = (pid) => fs.readdirSync(`/proc/${pid}/fd`).length;

// `squeeze` fills a disk, and resolves to a function that makes room again. A third of the kills
// come meanwhile.
export async function crashUnderLoad(gateway, { seed, kills, clients = 4, squeeze }) {
  const random = generator(seed);
  const run = { gateway, troubles: 0, acknowledged: 0 };
  const trouble = async (action) => {
    run.troubled = true;
    await action();
    ++run.troubles;
    run.troubled = false;
  };
  const kinds = victims(run, random);
  const counts = {};
  const operatorHad = descriptorsOf(gateway.operator);
  const all = Array.from(
    { length: clients },
    (_, index) => new Client(run, `c${index}`, generator(seed + 1 + index)),
  );
  const working = all.map((client) => client.work().finally(() => (run.over = true)));
  const ended = Promise.allSettled(working);

  try {
    for (let count = 0; count < kills && !run.over;) {
      await pause(20 + random() * 280);
      await trouble(async () => {
        const relieve = count % 3 === 0 && (await squeeze?.());
        if (relieve) await pause(random() * 300);
        const kind = random.pick(Object.keys(kinds));
        if (await kinds[kind]()) [counts[kind], count] = [(counts[kind] ?? 0) + 1, count + 1];
        if (relieve) await pause(random() * 200).then(relieve);
      });
    }
  } finally {
    run.over = true;
    await ended;
  }
  await Promise.all(working);

  const expected = all.flatMap(({ models }) => [...models.keys()]);
  await until(
    async () => (await gateway.list()).every(({ status }) => status !== "starting"),
    "what was half made to go",
  );
  assert.deepEqual((await gateway.list()).map(({ name }) => name).sort(), expected.sort());
  await gateway.deleteAll();
  await until(() => descriptorsOf(gateway.operator) <= operatorHad, "the operator's descriptors");
  await until(() => gateway.helpers().length === 0, "CRIU and its watchdog to end", 30);
  assert.ok(run.acknowledged > kills);
  return { ...counts, acknowledged: run.acknowledged };
}
