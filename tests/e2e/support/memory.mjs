// What sandboxes hold on the machine.
import fs from "node:fs";
import { readIfThere, run } from "./wait.mjs";

// The anonymous memory of all sandboxes and holders together, in MiB. A shared page counts once.
export function heldMebibytes(gateway) {
  const { unified, folders } = gateway.cgroupRoots().at(-1);
  const statistics = fs.readFileSync(`${folders.memory}/memory.stat`, "utf8");
  return Number((unified ? /^anon (\d+)/m : /^total_rss (\d+)/m).exec(statistics)[1]) / 2 ** 20;
}

// On the disk, in MiB. A file that several dumps have counts once.
export async function savedMebibytes(gateway) {
  const folders = ["dumps", "earlier"].map((name) => `${gateway.state}/host/${name}`);
  const { stdout } = await run("du", ["--summarize", "--total", "--block-size=1M", ...folders]);
  return Number(/(\d+)\ttotal/.exec(stdout)[1]);
}

export function holders(gateway) {
  const { folders } = gateway.cgroupRoots().at(-1);
  return readIfThere(`${folders.pids}/holders/cgroup.procs`)
    .split("\n")
    .filter(Boolean)
    .map(Number);
}
