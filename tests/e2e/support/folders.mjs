import fs from "node:fs";
import path from "node:path";

// Writes files, given by their paths, and gives the folder. An object is written as JSON.
export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const text = typeof content === "string" ? content : JSON.stringify(content, null, 2);
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), text, {
      mode: text.startsWith("#!") ? 0o755 : 0o644,
    });
  }
  return folder;
}
