// An npm registry on loopback, with the packages that the tests themselves have installed.
import { spawn } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { root } from "./gateway.mjs";
import { listen } from "./wait.mjs";

const readJson = (file) => JSON.parse(fs.readFileSync(path.join(root, file), "utf8"));

// Gives its port.
export function startNpmRegistry() {
  const installed = Object.keys(readJson("package-lock.json").packages).filter(
    (folder) => folder && fs.existsSync(path.join(root, folder)),
  );
  const server = http.createServer(({ url, headers }, response) => {
    const wanted = decodeURIComponent(url.slice(1));
    const archived = installed.find((folder) => wanted === `${folder}.tgz`);
    if (archived) {
      const options = ["-cz", "--exclude=./node_modules", "--transform=s,^\\.,package,", "."];
      spawn("tar", options, { cwd: path.join(root, archived) }).stdout.pipe(response);
      return;
    }
    const versions = installed
      .filter((folder) => folder.split("node_modules/").at(-1) === wanted)
      .map((folder) => ({
        ...readJson(`${folder}/package.json`),
        dist: { tarball: `http://${headers.host}/${folder}.tgz` },
      }));
    response.statusCode = versions.length > 0 ? 200 : 404;
    response.end(
      JSON.stringify({
        name: wanted,
        versions: Object.fromEntries(versions.map((one) => [one.version, one])),
      }),
    );
  });
  return listen(server);
}
