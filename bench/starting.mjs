// From nothing to a command's first output, beside the other ways to get a sandbox.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { Gateway, root } from "../tests/e2e/support/gateway.mjs";
import { connect } from "../tests/e2e/support/mcp.mjs";
import { until } from "../tests/e2e/support/wait.mjs";
import { chart } from "./chart.mjs";
import * as docker from "./docker.mjs";
import { forkAndAnswer, holding } from "./forking.mjs";
import { printRatio, time, timings } from "./measure.mjs";
import { runcHolding } from "./runc.mjs";

// `make` gives something that has answered, which `remove` is then given.
async function timeAtOnce(count, make, remove) {
  let made;
  const elapsed = await time(
    async () => (made = await Promise.all(Array.from({ length: count }, make))),
  );
  await Promise.all(made.map(remove));
  return elapsed;
}

function createAndAnswer({ call, answer }, count) {
  const make = async () => {
    const { name } = await call("sandbox_create");
    await answer(name, call);
    return name;
  };
  return timeAtOnce(count, make, (sandbox) => call("sandbox_delete", { sandbox }));
}

export function dockerCreate(count) {
  const make = async () => {
    const container = await docker.create();
    await docker.firstOutput(container, "echo hi");
    return container;
  };
  return timeAtOnce(count, make, docker.remove);
}

// `launch` gives a child that says "hi".
async function firstOutput(launch) {
  let closed, said;
  const elapsed = await time(async () => {
    const child = await launch();
    child.stderr.pipe(process.stderr);
    closed = once(child, "close");
    [said] = await Promise.race([once(child.stdout, "data"), closed]);
  });
  assert.equal(String(said), "hi\n");
  await closed;
  return elapsed;
}

const bubblewrap = (imageRoot) =>
  spawn("bwrap", [
    ...["--unshare-all", "--ro-bind", imageRoot, "/", "--dev", "/dev", "--proc", "/proc"],
    ...["--tmpfs", "/tmp", "--clearenv", "/bin/bash", "-lc", "echo hi"],
  ]);

const sandboxRuntime = async () =>
  spawn(await SandboxManager.wrapWithSandbox("echo hi"), { shell: true });

export async function start(bench) {
  const { gateway, call, answer, imageRoot, dockerReady } = bench;
  await dockerReady();
  const pooled = await new Gateway({ settings: "[pool]" }).start();
  const client = await connect(pooled, { era: "legacy", transport: "stdio" });
  const [{ name: sandbox }, parent] = [await holding(gateway, 20), await holding(gateway, 20)];
  await parent.checkpoint("held");
  const runc = await runcHolding(bench, 20);
  process.chdir(gateway.scratch()); // The runtime searches its working folder, and writes to it.
  await SandboxManager.initialize({
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: ["."], denyWrite: [] },
  });

  const [warm, cold, woken, forked, ofCheckpoint, runcWoken, runcForked, bare, runtime, container] =
    await timings(40, [
      async () => {
        const elapsed = await createAndAnswer({ ...bench, ...client }, 1);
        await until(() => pooled.disks().length === 2 && pooled.dumps().length === 0, "the pool");
        return elapsed;
      },
      () => createAndAnswer(bench, 1),
      async () => {
        await call("sandbox_stop", { sandbox });
        return time(() => call("sandbox_start", { sandbox }).then(() => answer(sandbox)));
      },
      () => forkAndAnswer(bench, parent.name),
      () => forkAndAnswer(bench, parent.name, { checkpoint: "held" }),
      runc.wake,
      runc.fork,
      () => firstOutput(() => bubblewrap(imageRoot)),
      () => firstOutput(sandboxRuntime),
      () => dockerCreate(1),
    ]);
  await SandboxManager.reset();
  process.chdir(root);
  await runc.remove();
  await parent.delete();
  await call("sandbox_delete", { sandbox });
  await client.close();
  await pooled.destroy();

  printRatio("Create to first output, warm", warm, ["Docker", container], 1 / 30);
  printRatio("The same", warm, ["bare bubblewrap", bare]);
  printRatio("The same", warm, ["`sandbox-runtime`", runtime]);
  printRatio("Create to first output, no pool", cold, ["Docker", container], 1 / 10);
  printRatio("Wake with 20 MiB of Python", woken, ["Docker", container], 1 / 5);
  printRatio("The same", woken, ["`runc restore`", runcWoken]);
  printRatio("Fork of a checkpoint with 20 MiB", ofCheckpoint, ["Docker", container], 1 / 5);
  printRatio("Fork of a running sandbox with 20 MiB", forked, ["Docker", container], 1 / 3);
  printRatio("The same", forked, ["`runc checkpoint` and `restore`", runcForked]);
  fs.writeFileSync(
    path.join(root, "build/performance.svg"),
    chart("Time to a command's first output", {
      "Paddock: create, warm": warm,
      "Paddock: create, no pool": cold,
      "Paddock: wake, with memory": woken,
      "Paddock: fork, with memory": forked,
      "Bare bubblewrap": bare,
      "sandbox-runtime": runtime,
      Docker: container,
    }),
  );
}

export async function hundred(bench) {
  await bench.dockerReady();
  const [ours, theirs] = await timings(1, [
    () => createAndAnswer(bench, 100),
    () => dockerCreate(100),
  ]);
  printRatio("100 creates at once, no pool", ours, ["Docker", theirs], 1 / 8);
}
