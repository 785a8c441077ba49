import fs from "node:fs";

export function median(values) {
  return [...values].sort((a, b) => a - b)[Math.floor(values.length / 2)];
}

export async function time(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

// Runs the samplers in turn, so that a slow minute is slow for all. Gives the median of each.
export async function medians(rounds, samplers) {
  const samples = samplers.map(() => []);
  for (let round = -1; round < rounds; round++) {
    for (const [index, sample] of samplers.entries()) {
      const values = [await sample()].flat();
      if (round >= 0) samples[index].push(...values);
    }
  }
  return samples.map(median);
}

// A number from a /proc file of "Name: N kB" lines, in MiB.
export function mebibytes(file, name) {
  return Number(new RegExp(`^${name}: *(\\d+)`, "m").exec(fs.readFileSync(file, "utf8"))[1]) / 1024;
}

export const pss = (pid) => mebibytes(`/proc/${pid}/smaps_rollup`, "Pss");

const digits = (value) => String(Number(value.toPrecision(3)));
const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);

export function printHeading() {
  row("Measure", "Paddock", "Baseline", "Ratio", "Target");
  console.log("|---|---|---|---|---|");
}

const verdict = (value, target, unit = "") =>
  target === undefined ? "" : `${digits(target)}${unit}${value > target ? ", **missed**" : ""}`;

export function printRatio(name, ours, [baseline, theirs], target) {
  const ratio = ours / theirs;
  row(
    name,
    `${digits(ours)} ms`,
    `${baseline}: ${digits(theirs)} ms`,
    digits(ratio),
    verdict(ratio, target),
  );
}

export function printMemory(name, value, target) {
  row(name, `${digits(value)} MiB`, "", "", verdict(value, target, " MiB"));
}
