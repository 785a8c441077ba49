// OCI images of our own making.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { root } from "./gateway.mjs";
import { run } from "./wait.mjs";

// As Alpine is: BusyBox, and no bash.
export const busybox = [
  { name: "bin/busybox", copy: "/bin/busybox" },
  { name: "etc/profile", text: 'PATH=/bin\nfor f in /etc/profile.d/*.sh; do . "$f"; done\n' },
  { name: "etc/passwd", text: "root:x:0:0::/root:/bin/sh\n" },
  { name: "tmp", type: "5", mode: 0o1777 },
  ...execFileSync("/bin/busybox", ["--list"], { encoding: "utf8" })
    .split("\n")
    .filter((name) => name && name !== "busybox")
    .map((name) => ({ name: `bin/${name}`, type: "2", to: "/bin/busybox" })),
];

// Gives the folder of a new layout.
export async function layout(gateway, layers, env = [], config = {}) {
  const folder = `${gateway.scratch()}/image`;
  const input = JSON.stringify({ layers, config: { Env: env, ...config } });
  const made = await run("/usr/bin/python3", [`${root}/tests/e2e/fixtures/oci.py`, folder], {
    input,
  });
  assert.equal(made.code, 0, made.stderr);
  return folder;
}
