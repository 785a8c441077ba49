// Running a command, and idle memory.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { root } from "../tests/e2e/support/gateway.mjs";
import { connect } from "../tests/e2e/support/mcp.mjs";
import { timings, printMemory, printRatio, pss, time } from "./measure.mjs";

export async function command({ gateway, imageRoot }) {
  const program = path.join(gateway.folder, "bare");
  execFileSync("cc", ["-O2", "-o", program, path.join(root, "bench/bare.c")]);
  const bare = (profile) => () =>
    String(execFileSync(program, [imageRoot, "50", profile]))
      .trim()
      .split("\n")
      .map(Number);

  const box = await gateway.create();
  const hastened = path.join(gateway.folder, "profile");
  fs.writeFileSync(hastened, await box.sh("cat /etc/profile"));

  for (const transport of ["stdio", "http"]) {
    const { raw, close } = await connect(gateway, { era: "legacy", transport });
    const batch = async () => {
      const times = [];
      while (times.length < 50) {
        times.push(await time(() => raw("sandbox_exec", { sandbox: box.name, command: "true" })));
      }
      return times;
    };
    const [ours, theirs] = await timings(20, [batch, bare(hastened)]);
    printRatio(`\`true\` over MCP, ${transport}`, ours, ["bare `bash -lc`", theirs], 1.8);
    await close();
  }
  await box.delete();
}

export async function memory({ gateway }) {
  const boxes = [];
  const others = new Set(gateway.sandboxProcesses());
  for (const count of [1, 2, 50]) {
    while (boxes.length < count) {
      boxes.push(await gateway.create());
      await boxes.at(-1).sh("true");
    }
    const pids = gateway.sandboxProcesses().filter((pid) => !others.has(pid));
    printMemory(
      `An idle sandbox, of ${count}`,
      pids.reduce((sum, pid) => sum + pss(pid), 0) / count,
      1.5,
    );
  }
  for (const box of boxes) await box.delete();
  printMemory(
    "The idle gateway, with its operator",
    pss(gateway.process.pid) + pss(gateway.operator),
    30,
  );
}
