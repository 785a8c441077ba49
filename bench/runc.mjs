// runc's own checkpoint and restore, with our CRIU. Its container has no network and no limits, and
// its files are read-only, so there is no disk to copy.
import assert from "node:assert/strict";
import fs from "node:fs";
import { binary } from "../tests/e2e/support/gateway.mjs";
import { time } from "./measure.mjs";

export async function runcHolding({ gateway, imageRoot }, mebibytes) {
  const folder = gateway.scratch();
  fs.mkdirSync(`${folder}/root`);
  fs.symlinkSync(`${binary}-criu`, `${folder}/criu`);
  const python = `import os, time; held = os.urandom(${mebibytes} << 20); open("/dev/up", "w"); time.sleep(1e6)`;
  const cgroups = `paddock-bench-${process.pid}`;
  const config = (name) => ({
    ociVersion: "1.0.2",
    root: { path: imageRoot, readonly: true },
    process: { args: ["python3", "-c", python], cwd: "/", env: ["PATH=/usr/bin"], user: {} },
    mounts: [
      { destination: "/proc", type: "proc", source: "proc" },
      { destination: "/dev", type: "tmpfs", source: "tmpfs" },
    ],
    linux: {
      cgroupsPath: `${cgroups}-${name}`,
      namespaces: ["pid", "mount", "network", "ipc", "uts"].map((type) => ({ type })),
    },
  });
  for (const name of ["parent", "fork"]) {
    fs.mkdirSync(`${folder}/${name}`);
    fs.writeFileSync(`${folder}/${name}/config.json`, JSON.stringify(config(name)));
  }

  const sh = (script) => gateway.shell(`PATH=$PWD:$PATH; ${script}`, folder);
  const runc = "runc --root state";
  const quietly = "</dev/null >/dev/null 2>&1";
  const options = "--image-path dump";
  const restore = (name) =>
    `${runc} restore --detach --bundle ${name} --image-path ../dump ${name} ${quietly}`;
  const answered = (script, name) =>
    time(async () =>
      assert.equal(await sh(`${script}; ${runc} exec ${name} bash -lc 'echo hi'`), "hi"),
    );
  await sh(`${runc} run --detach --bundle parent parent ${quietly}
    until ${runc} exec parent test -e /dev/up; do sleep 0.02; done`);
  return {
    async wake() {
      await sh(`rm -rf dump; ${runc} checkpoint ${options} parent`);
      return answered(restore("parent"), "parent");
    },
    async fork() {
      await sh("rm -rf dump");
      const elapsed = await answered(
        `${runc} checkpoint --leave-running ${options} parent; ${restore("fork")}`,
        "fork",
      );
      await sh(`${runc} delete --force fork`);
      return elapsed;
    },
    remove: () => sh(`${runc} delete --force parent`),
  };
}
