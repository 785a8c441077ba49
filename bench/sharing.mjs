// Forks that share memory, and sandboxes that start ready.
import assert from "node:assert/strict";
import fs from "node:fs";
import { Gateway } from "../tests/e2e/support/gateway.mjs";
import { until } from "../tests/e2e/support/wait.mjs";
import { forkAndAnswer, holding } from "./forking.mjs";
import { printMemory, printRatio, time, timings } from "./measure.mjs";

// All that the kernel charges to sandboxes and holders, page tables too, but no cached file.
function chargedMebibytes(gateway) {
  const { unified, folders } = gateway.cgroupRoots().at(-1);
  const read = (name) => fs.readFileSync(`${folders.memory}/${name}`, "utf8");
  const cached = (unified ? /^file (\d+)/m : /^total_cache (\d+)/m).exec(read("memory.stat"))[1];
  return (read(unified ? "memory.current" : "memory.usage_in_bytes") - cached) / 2 ** 20;
}

export async function sharing(bench) {
  const { gateway, call, answer } = bench;
  const boxes = [await holding(gateway, 1024), await holding(gateway, 20)];
  for (const box of boxes) await box.checkpoint("held");
  const ten = (box) => () => forkAndAnswer(bench, box.name, { count: 10, checkpoint: "held" });
  const first = await ten(boxes[0])();
  const [large, small] = await timings(7, boxes.map(ten));
  printRatio("Ten forks of a checkpoint of 1 GiB", large, ["of 20 MiB", small], 2);
  printRatio("The same, when its holder must first read it", first, ["of 20 MiB", small]);
  await boxes[1].delete();

  const fork = async (count) => {
    const { forks } = await call("sandbox_fork", {
      sandbox: boxes[0].name,
      checkpoint: "held",
      count,
    });
    await Promise.all(forks.map(({ name }) => answer(name)));
    return chargedMebibytes(gateway);
  };
  const [one, hundred] = [await fork(1), await fork(99)];
  printMemory("Each further fork of 1 GiB", (hundred - one) / 99, 20);
  printMemory("100 forks of 1 GiB, with their parent", hundred, 4096);
  await gateway.deleteAll();
}

export async function changes({ gateway }) {
  const further = [[], []];
  const firsts = [];
  for (let round = 0; round < 3; round++) {
    const box = await gateway.create();
    await box.python("import os; data = bytearray(os.urandom(1 << 30))");
    firsts.push(await time(() => box.checkpoint("first")));
    for (const [index, one] of [box, await box.fork({ checkpoint: "first" })].entries()) {
      await one.python("data[: 10 << 20] = os.urandom(10 << 20)");
      further[index].push(await time(() => one.checkpoint("further")));
    }
    await gateway.deleteAll();
  }
  const [first, own, forked] = [firsts, ...further].map((all) => all.sort((a, b) => a - b)[1]);
  printRatio("A further checkpoint of 1 GiB, with 10 MiB changed", own, ["the first", first], 0.25);
  printRatio("The same, of a fork", forked, ["the first", first], 0.25);
}

// Makes a sandbox of that profile, and waits for the template that this brings about.
export async function awaitTemplate(gateway, profile) {
  await (await gateway.create({ profile, wait: true })).delete();
  const isReady = ({ source }) => source.endsWith(", ready");
  await until(
    async () => (await gateway.rest("GET", "/images")).images.some(isReady),
    "a template",
  );
}

export async function ready() {
  const gateway = await new Gateway({
    settings: `[pool]
[profiles.ready]
image = "data"
[profiles.afresh]
image = "data"
start_ready = false`,
  }).start();
  const pandas = (profile) => async () => {
    let box;
    const elapsed = await time(async () => {
      box = await gateway.create({ profile });
      assert.equal(
        (await box.python("import pandas as pd; int(pd.Series([1, 2]).sum())")).result,
        "3",
      );
    });
    await box.delete();
    return elapsed;
  };
  try {
    await awaitTemplate(gateway, "ready");
    const [ours, afresh] = await timings(7, [pandas("ready"), pandas("afresh")]);
    printRatio("A new sandbox, until a pandas cell has answered", ours, ["afresh", afresh], 0.25);
  } finally {
    await gateway.destroy();
  }
}
