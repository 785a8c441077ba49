// The order of the folders in src, as src/CMakeLists.txt gives it.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { root } from "./support/gateway.mjs";

const read = (file) => fs.readFileSync(path.join(root, "src", file), "utf8");

// For each folder: itself, and all that it uses, directly or not.
const below = new Map();
for (const [, folder, rest] of read("CMakeLists.txt").matchAll(
  /^paddock_library\(([^\s)]+)([^)]*)\)/gm,
)) {
  const used = rest.split("LINKS")[0].split("USES")[1]?.trim().split(/\s+/) ?? [];
  for (const other of used) assert.ok(below.has(other), `${folder} uses ${other}, a later folder`);
  below.set(folder, new Set([folder, ...used.flatMap((other) => [...below.get(other)])]));
}
below.set("main", new Set(["main", ...below.get("server")]));

const folderOf = (file) => [...below.keys()].findLast((folder) => file.startsWith(`${folder}/`));
const usedBy = (folder) => [...below.get(folder)];

test("a folder of src includes only those that it uses", () => {
  const files = fs
    .readdirSync(path.join(root, "src"), { recursive: true })
    .filter((file) => /(?<!_test)\.(h|cpp)$/.test(file));
  const wrong = files.flatMap((file) =>
    [...read(file).matchAll(/^#include "(?!embedded\/)(.*)"/gm)]
      .filter(([, header]) => !below.get(folderOf(file)).has(folderOf(header)))
      .map(([, header]) => `${file} includes ${header}`),
  );
  assert.ok(files.length > 300);
  assert.deepEqual(wrong, []);
});

test("the client and the API use no code of the server", () => {
  const isServer = (folder) =>
    /^(store|accounts|dispatch|hosts|sandboxes|features|server)\b/.test(folder);
  for (const folder of ["api", "frontends/mcp", "frontends/rest", "client", "cli"])
    assert.deepEqual(usedBy(folder).filter(isServer), [], folder);
});

test("the guest uses only the lowest folders", () => {
  assert.deepEqual(usedBy("guest").sort(), ["archive", "base", "guest", "os", "wire"]);
});

test("the core knows no feature, and no kind of host", () => {
  const isParticular = (folder) => /^(features\/|hosts\/(local|containers))/.test(folder);
  for (const folder of ["dispatch", "sandboxes"])
    assert.deepEqual(usedBy(folder).filter(isParticular), [], folder);
});
