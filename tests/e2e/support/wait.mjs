import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { setTimeout as pause } from "node:timers/promises";

// Resolves to the first truthy value of `condition`.
export async function until(condition, what, seconds = 120) {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await pause(20);
  }
}

// Runs a program to its end. `onStart` gets the child.
export async function run(program, args, { input = "", onStart, ...options } = {}) {
  const child = spawn(program, args, options);
  const [out, err] = [[], []];
  child.stdout.on("data", (bytes) => out.push(bytes));
  child.stderr.on("data", (bytes) => err.push(bytes));
  child.stdin.on("error", () => {}).end(input);
  onStart?.(child);
  const [code, signal] = await once(child, "close");
  const bytes = Buffer.concat(out);
  return { code, signal, bytes, stdout: bytes.toString(), stderr: Buffer.concat(err).toString() };
}

// Starts a server on a free port, and gives that port.
export async function listen(server, host = "127.0.0.1") {
  await once(server.listen(0, host).unref(), "listening");
  return server.address().port;
}

// A zombie counts, once its other threads have gone.
export function hasEnded(pid) {
  return /^$|State:\tZ[^]*Threads:\t1\n/.test(readIfThere(`/proc/${pid}/status`));
}

export function killIfAlive(pid) {
  try {
    process.kill(pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

export const nameOf = (pid) => readIfThere(`/proc/${pid}/comm`).trim();

// Of all its threads.
export function childrenOf(pid) {
  const threads = fs.existsSync(`/proc/${pid}`) ? fs.readdirSync(`/proc/${pid}/task`) : [];
  return threads
    .flatMap((thread) => readIfThere(`/proc/${pid}/task/${thread}/children`).split(" "))
    .filter(Boolean)
    .map(Number);
}

export function peakMebibytes(pid) {
  return Number(/VmHWM:\s*(\d+)/.exec(readIfThere(`/proc/${pid}/status`))[1]) / 1024;
}

// A sanitizer takes memory of its own, and reserves far more.
export const sanitized = "ASAN_OPTIONS" in process.env;

export function assertPeakBelow(mebibytes, pid) {
  const peak = peakMebibytes(pid);
  assert.ok(peak < mebibytes * (sanitized ? 8 : 1), `${peak} MiB at its peak`);
}

// For a file that may vanish at any moment. Empty if it has.
export function readIfThere(file) {
  try {
    return fs.readFileSync(file, "utf8");
  } catch (error) {
    if (!["EINVAL", "ENOENT", "ENODEV", "ENXIO", "ESRCH"].includes(error.code)) throw error;
    return "";
  }
}

// Calls `action` with each number below `count`, `width` at a time.
export async function inParallel(count, width, action) {
  let next = 0;
  const work = async () => {
    while (next < count) await action(next++);
  };
  await Promise.all(Array.from({ length: width }, work));
}
