// The main job: an agent clones a project, sees its test fail, mends it, and cleans up.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { connect, everyClient } from "./support/mcp.mjs";
import { listen } from "./support/wait.mjs";

const project = {
  "leap.c": "int is_leap(int year) { return year % 4 == 0 && year % 100 != 0; }\n",
  "check.c": `#include <stdio.h>
int is_leap(int year);
int main(void) {
  if (is_leap(1900) || !is_leap(2024)) return puts("FAIL: ordinary years"), 1;
  if (!is_leap(2000)) return puts("FAIL: 2000 is a leap year"), 1;
  return puts("all passed"), 0;
}
`,
  Makefile: "test: check\n\t./check\ncheck: check.c leap.c\n\tcc -Wall -o $@ $^\n",
};

let port;
const gateway = sharedGateway({}, async (gateway) => {
  const folder = path.join(gateway.folder, "leap");
  fs.mkdirSync(folder);
  for (const [name, text] of Object.entries(project)) fs.writeFileSync(`${folder}/${name}`, text);
  const git = (...args) => execFileSync("git", args, { cwd: folder, env: gateway.env });
  git("init", "-q", "-b", "main");
  git("add", ".");
  git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Begin");
  git("update-server-info");

  const server = http.createServer((request, response) => {
    const file = new URL(request.url, "http://x").pathname.replace("/leap.git", `${folder}/.git`);
    fs.readFile(file, (error, bytes) => response.writeHead(error ? 404 : 200).end(bytes));
  });
  port = await listen(server);
  gateway.configure(`[profiles.default]\negress = { allow = ["127.0.0.1:${port}"] }`);
});

for (const kind of everyClient) {
  test(`an agent mends a project: ${kind.era} MCP on ${kind.transport}`, async (t) => {
    const { call, close } = await connect(gateway, kind);
    t.after(close);

    const { name: sandbox, status } = await call("sandbox_create");
    assert.equal(status, "running");
    const exec = (command, cwd) => call("sandbox_exec", { sandbox, command, cwd });

    const clone = await exec(`git clone http://host.paddock.internal:${port}/leap.git`);
    assert.equal(clone.exit_code, 0, clone.stderr);
    const { entries } = await call("sandbox_list_files", { sandbox, path: "leap" });
    assert.deepEqual(
      entries.map((entry) => entry.name),
      [".git", "Makefile", "check.c", "leap.c"],
    );

    const failing = await exec("make test", "leap");
    assert.equal(failing.exit_code, 2);
    assert.match(failing.stdout, /FAIL: 2000 is a leap year/);

    const source = await call("sandbox_read_file", { sandbox, path: "leap/leap.c" });
    assert.equal(source.stdout, project["leap.c"]);
    await call("sandbox_edit_file", {
      sandbox,
      path: "leap/leap.c",
      old: "year % 100 != 0",
      new: "(year % 100 != 0 || year % 400 == 0)",
    });

    const passing = await exec("make test", "leap");
    assert.equal(passing.exit_code, 0);
    assert.match(passing.stdout, /all passed/);

    await call("sandbox_delete", { sandbox });
    assert.deepEqual((await call("sandbox_list")).sandboxes, []);
    assert.deepEqual([gateway.disks(), gateway.machineCgroups()], [[], []]);
  });
}
