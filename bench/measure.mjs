import fs from "node:fs";

// In arithmetic it stands for its median. Fewer than 20 samples have no 95th percentile.
function summarise(samples) {
  const sorted = [...samples].sort((a, b) => a - b);
  const median = sorted[Math.floor(sorted.length / 2)];
  const p95 = sorted.length < 20 ? undefined : sorted[Math.ceil(sorted.length * 0.95) - 1];
  return { median, p95, valueOf: () => median };
}

export async function time(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

// Runs the samplers in turn, so that a slow minute is slow for all.
export async function timings(rounds, samplers) {
  const samples = samplers.map(() => []);
  for (let round = -1; round < rounds; round++) {
    for (const [index, sample] of samplers.entries()) {
      const values = [await sample()].flat();
      if (round >= 0) samples[index].push(...values);
    }
  }
  return samples.map(summarise);
}

// A number from a /proc file of "Name: N kB" lines, in MiB.
export function mebibytes(file, name) {
  return Number(new RegExp(`^${name}: *(\\d+)`, "m").exec(fs.readFileSync(file, "utf8"))[1]) / 1024;
}

export const pss = (pid) => mebibytes(`/proc/${pid}/smaps_rollup`, "Pss");

export const digits = (value) => String(Number(Number(value).toPrecision(3)));
const duration = (timing) => `${digits(timing)} ms${timing.p95 ? ` (${digits(timing.p95)})` : ""}`;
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
    duration(ours),
    `${baseline}: ${duration(theirs)}`,
    digits(ratio),
    verdict(ratio, target),
  );
}

export function printMemory(name, value, target) {
  row(name, `${digits(value)} MiB`, "", "", verdict(value, target, " MiB"));
}
