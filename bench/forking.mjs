// Forks and checkpoints.
import { timings, printRatio, time } from "./measure.mjs";

export async function holding(gateway, mebibytes) {
  const box = await gateway.create();
  const python = `import os, time; held = os.urandom(${mebibytes} << 20); open("up", "w"); time.sleep(1e6)`;
  await box.background(`exec python3 -c '${python}'`);
  await box.until("[ -e up ]");
  return box;
}

export async function forkAndAnswer({ call, answer }, sandbox, options = {}) {
  let forks;
  const elapsed = await time(async () => {
    ({ forks } = await call("sandbox_fork", { sandbox, ...options }));
    await Promise.all(forks.map(({ name }) => answer(name)));
  });
  for (const { name } of forks) await call("sandbox_delete", { sandbox: name });
  return elapsed;
}

export async function eight(bench) {
  const box = await holding(bench.gateway, 20);
  const [one, all] = await timings(
    20,
    [1, 8].map((count) => () => forkAndAnswer(bench, box.name, { count })),
  );
  printRatio("Eight forks with 20 MiB of Python", all, ["one", one], 4);
  await box.delete();
}

export async function checkpoint({ gateway, call }) {
  const boxes = [await gateway.create(), await gateway.create()];
  await boxes[0].sh("seq 50000 | split -l 1 -a 4; sync");
  const save = (box) => () =>
    time(() => call("sandbox_checkpoint", { sandbox: box.name, action: "create", memory: false }));
  const [full, empty] = await timings(20, boxes.map(save));
  printRatio("Checkpoint of 50,000 files, without memory", full, ["empty", empty], 2);
  for (const box of boxes) await box.delete();
}

export async function scaling(bench) {
  let previous;
  for (const mebibytes of [20, 200, 2048]) {
    const box = await holding(bench.gateway, mebibytes);
    const [elapsed] = await timings(3, [() => forkAndAnswer(bench, box.name)]);
    await box.delete();
    if (previous) {
      const baseline = [`with ${previous.mebibytes} MiB`, previous.elapsed];
      printRatio(`Fork with ${mebibytes} MiB`, elapsed, baseline, mebibytes / previous.mebibytes);
    }
    previous = { mebibytes, elapsed };
  }
}
