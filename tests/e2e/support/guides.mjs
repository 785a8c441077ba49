import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { root } from "./gateway.mjs";

// The first block in that language below a heading of a page in docs/.
export function example(page, heading, language = "sh") {
  const text = fs.readFileSync(path.join(root, "docs", page), "utf8");
  const below = text.split(`# ${heading}\n`)[1];
  assert.ok(below, `${page} has no heading ${heading}`);
  return below.split(`\`\`\`${language}\n`)[1].split("```")[0];
}

// The output that the page shows for that block, as a pattern. An ellipsis stands for any text.
export function shownOutput(page, heading) {
  const parts = example(page, heading, "text").trim().split("…");
  return new RegExp(`^${parts.map((part) => part.replace(/[^\w\s]/g, "\\$&")).join("[^]*")}$`);
}
