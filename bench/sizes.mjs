// Ten times the usual size should take no more than ten times the time and the memory.
import fs from "node:fs";
import { Gateway } from "../tests/e2e/support/gateway.mjs";
import { peakMebibytes } from "../tests/e2e/support/wait.mjs";
import { printMemory, printRatio, time, timings } from "./measure.mjs";

const megabytes = (count) => "fifteen letters\n".repeat(count * 62_500);

// Each prepares an input of `size` times the usual, and gives what is timed.
const cases = {
  "A write of 10 MB": async (box, size) => {
    const text = megabytes(size);
    return () => box.write("file", text);
  },
  "10 MB of input": async (box, size) => {
    const stdin = megabytes(size);
    return () => box.sh("wc -c", { stdin });
  },
  "An edit of 625,000 lines": async (box, size) => {
    await box.write("file", megabytes(size));
    return () => box.rest("PATCH", "/file", { path: "file", old: "teen", new: "teen", all: true });
  },
  "50 MB of output": async (box, size) => () => box.sh(`yes | head -c ${size * 5}MB`),
  "5 MB printed in Python": async (box, size) => () => box.python(`print("x" * ${size * 500_000})`),
  "A diff of 4,000 files": async (box, size) => {
    await box.sh(`seq ${size * 400} | split -l 1 -a 3`);
    return () => box.diff({ patch: true });
  },
  "Settings with 1,000 profiles": async ({ gateway }, size) => {
    const file = `${gateway.scratch()}/paddock.toml`;
    const profile = (_, n) => `[profiles.p${n}]\non_create = ["true"]\nenv.A = "1"\n`;
    fs.writeFileSync(file, Array.from({ length: size * 100 }, profile).join(""));
    return () => gateway.paddock("serve", "--check", "--config", file);
  },
};

export async function sizes() {
  const gateways = [await new Gateway().start(), await new Gateway().start()];
  for (const [name, prepare] of Object.entries(cases)) {
    const actions = [
      await prepare(await gateways[0].create(), 1),
      await prepare(await gateways[1].create(), 10),
    ];
    const [usual, large] = await timings(
      5,
      actions.map((action) => () => time(action)),
    );
    printRatio(name, large, ["a tenth", usual], 10);
  }
  const [usual, large] = gateways.map(({ process }) => peakMebibytes(process.pid));
  printMemory("The gateway's peak at a tenth", usual);
  printMemory("Its peak at those sizes", large, 10 * usual);
  for (const gateway of gateways) await gateway.destroy();
}
