// The warm pool, forks, wakes and checkpoints.
import { Gateway } from "../tests/e2e/support/gateway.mjs";
import { connect } from "../tests/e2e/support/mcp.mjs";
import { until } from "../tests/e2e/support/wait.mjs";
import { medians, printRatio, time } from "./measure.mjs";

async function holding(gateway, mebibytes) {
  const box = await gateway.create();
  const python = `import os, time; held = os.urandom(${mebibytes} << 20); open("up", "w"); time.sleep(1e6)`;
  await box.background(`exec python3 -c '${python}'`);
  await box.until("[ -e up ]");
  return box;
}

async function forkAndAnswer({ call, answer }, sandbox, count = 1) {
  let forks;
  const elapsed = await time(async () => {
    ({ forks } = await call("sandbox_fork", { sandbox, count }));
    await Promise.all(forks.map(({ name }) => answer(name)));
  });
  for (const { name } of forks) await call("sandbox_delete", { sandbox: name });
  return elapsed;
}

export async function warm({ createAndAnswer, dockerCreate }) {
  const pooled = await new Gateway({ settings: "[pool]" }).start();
  const { call, close } = await connect(pooled, { era: "legacy", transport: "stdio" });
  const sample = async () => {
    const elapsed = await createAndAnswer(call);
    await until(() => pooled.disks().length === 2 && pooled.dumps().length === 0, "the pool");
    return elapsed;
  };
  const [ours, docker] = await medians(15, [sample, dockerCreate]);
  printRatio("Create to first output, warm", ours, ["Docker", docker], 1 / 15);
  await close();
  await pooled.destroy();
}

export async function fork(bench) {
  const { gateway, call, answer, dockerCreate } = bench;
  const { name: sandbox } = await holding(gateway, 20);
  const wake = async () => {
    await call("sandbox_stop", { sandbox });
    return time(() => call("sandbox_start", { sandbox }).then(() => answer(sandbox)));
  };
  const [one, eight, woken, docker] = await medians(11, [
    () => forkAndAnswer(bench, sandbox),
    () => forkAndAnswer(bench, sandbox, 8),
    wake,
    dockerCreate,
  ]);
  printRatio("Fork with 20 MiB of Python", one, ["Docker", docker], 0.75);
  printRatio("Eight such forks", eight, ["one", one], 4);
  printRatio("Wake with 20 MiB of Python", woken, ["Docker", docker], 0.5);
  await call("sandbox_delete", { sandbox });
}

export async function checkpoint({ gateway, call }) {
  const boxes = [await gateway.create(), await gateway.create()];
  await boxes[0].sh("seq 50000 | split -l 1 -a 4; sync");
  const save = (box) => () =>
    time(() => call("sandbox_checkpoint", { sandbox: box.name, action: "create", memory: false }));
  const [full, empty] = await medians(15, boxes.map(save));
  printRatio("Checkpoint of 50,000 files, without memory", full, ["empty", empty], 2);
  for (const box of boxes) await box.delete();
}

export async function scaling(bench) {
  let previous;
  for (const mebibytes of [20, 200, 2048]) {
    const box = await holding(bench.gateway, mebibytes);
    const [elapsed] = await medians(3, [() => forkAndAnswer(bench, box.name)]);
    await box.delete();
    if (previous) {
      const baseline = [`with ${previous.mebibytes} MiB`, previous.elapsed];
      printRatio(`Fork with ${mebibytes} MiB`, elapsed, baseline, mebibytes / previous.mebibytes);
    }
    previous = { mebibytes, elapsed };
  }
}
