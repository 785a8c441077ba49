import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { root } from "./support/gateway.mjs";

test("a folder of src includes only those that it is built on", () => {
  const read = (file) => fs.readFileSync(path.join(root, "src", file), "utf8");
  const below = new Map();
  for (const [, folder, rest] of read("CMakeLists.txt").matchAll(
    /^paddock_library\((\S+)([^)]*)\)/gm,
  )) {
    const used = [...below.keys()].filter((other) =>
      rest.split(/\s+/).includes(`paddock_${other.replace("/", "_")}`),
    );
    // The headers that lie in hosts itself are the interface of all its folders.
    const own = folder.startsWith("hosts/") ? [folder, "hosts"] : [folder];
    below.set(folder, new Set([...own, ...used.flatMap((other) => [...below.get(other)])]));
  }
  below.set("hosts", below.get("hosts/operator"));
  const folderOf = (file) => [...below.keys()].find((folder) => file.startsWith(`${folder}/`));
  const files = fs
    .readdirSync(path.join(root, "src"), { recursive: true })
    .filter((file) => /\.(h|cpp)$/.test(file));
  const wrong = files.flatMap((file) =>
    [...read(file).matchAll(/^#include "(?!embedded\/)(.*)"/gm)]
      .filter(([, header]) => !below.get(folderOf(file)).has(folderOf(header)))
      .map(([, header]) => `${file} includes ${header}`),
  );
  assert.ok(files.length > 300);
  assert.deepEqual(wrong, []);
});
