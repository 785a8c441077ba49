// Bundles the console into the folder given, as C++ string literals.
import fs from "node:fs";
import path from "node:path";
import { build } from "esbuild";

const { outputFiles } = await build({
  entryPoints: ["src/main.tsx"],
  outdir: process.argv[2],
  bundle: true,
  minify: true,
  write: false,
});
for (const file of outputFiles) {
  fs.mkdirSync(path.dirname(file.path), { recursive: true });
  fs.writeFileSync(`${file.path}.inc`, `R"embedded(${file.text})embedded"`);
}
