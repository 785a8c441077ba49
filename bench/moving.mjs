// Copying files, and many forks at once.
import assert from "node:assert/strict";
import * as docker from "./docker.mjs";
import { timings, printRatio, time } from "./measure.mjs";

export async function copy({ gateway, dockerReady }) {
  await dockerReady();
  const folder = gateway.scratch();
  const shell = (script) =>
    gateway.shell(`export DOCKER_HOST=${process.env.DOCKER_HOST}; ${script}`, folder);
  await shell(`
    head -c 1000000000 /dev/urandom >large
    for n in $(seq 100); do mkdir -p small/$n; head -c 200000 large | split -b 2000 - small/$n/; done`);

  // Each sample has a new sandbox or container, and nothing is waiting to be written.
  const sample =
    (tool, script, prepare = "true") =>
    async () => {
      const name = tool === "docker" ? await docker.create() : (await gateway.create()).name;
      const line = (text) => text.replaceAll("CP", `${tool} cp`).replaceAll("BOX", name);
      await shell(`${line(prepare)}; rm -f back; sync`);
      const elapsed = await time(() => shell(line(script)));
      await (tool === "docker" ? docker.remove(name) : gateway.sandbox(name).delete());
      return elapsed;
    };
  for (const [name, ...scripts] of [
    ["10,000 files of 2 KB in", "CP small BOX:/small"],
    ["1 GB in", "CP large BOX:/large"],
    ["1 GB out", "CP BOX:/large back", "CP large BOX:/large"],
  ]) {
    const [ours, theirs] = await timings(3, [
      sample("paddock", ...scripts),
      sample("docker", ...scripts),
    ]);
    printRatio(name, ours, ["`docker cp`", theirs], 1);
  }
  await shell("rm large back");
}

export async function many({ gateway, call, answer, dockerReady }) {
  const count = 200;
  const box = await (await gateway.create()).startCounter();
  await box.checkpoint("ready");
  const ours = await time(async () => {
    const wanted = { sandbox: box.name, checkpoint: "ready", count, labels: { bench: "" } };
    const { forks } = await call("sandbox_fork", wanted, { timeout: 600_000 });
    await Promise.all(forks.map(({ name }) => answer(name)));
  });
  assert.equal(
    (await gateway.rest("DELETE", "/sandboxes", { label: "bench" })).deleted.length,
    count,
  );
  await box.delete();

  await dockerReady();
  const containers = [];
  let begun = 0;
  const creator = async () => {
    while (begun++ < count) {
      const container = await docker.create();
      containers.push(container);
      await docker.firstOutput(container, "echo hi");
    }
  };
  const theirs = await time(() => Promise.all(Array.from({ length: 6 }, creator)));
  await Promise.all(containers.map(docker.remove));
  printRatio("200 forks of a checkpoint with Python, until all answer", ours, [
    "200 Docker creates",
    theirs,
  ]);
}
