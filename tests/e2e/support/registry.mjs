// A real container registry on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import { after } from "node:test";
import { root } from "./gateway.mjs";
import { layout } from "./oci.mjs";
import { outside } from "./servers.mjs";
import { until } from "./wait.mjs";

// It serves until the file's tests have ended. `inside` is its address for a sandbox whose rules
// allow `address`.
export async function startRegistry() {
  const folder = fs.mkdtempSync(`${os.tmpdir()}/paddock-test-registry-`);
  const storage = { filesystem: { rootdirectory: folder } };
  const config = { version: "0.1", storage, http: { addr: "127.0.0.1:0" } };
  fs.writeFileSync(`${folder}/config.yml`, JSON.stringify(config));
  const program = `${root}/build/tools/docker-registry/usr/bin/docker-registry`;
  const server = spawn(program, ["serve", `${folder}/config.yml`], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  server.stderr.on("data", (text) => (log += text));
  server.unref();
  server.stderr.unref();
  after(async () => {
    server.ref();
    server.kill();
    await once(server, "exit");
    fs.rmSync(folder, { recursive: true });
  });
  const address = await until(() => /listening on (127[\d.:]+)/.exec(log)?.[1], "the registry");
  return {
    address,
    inside: address.replace("127.0.0.1", outside),
    async push(gateway, name, ...content) {
      const source = await layout(gateway, ...content);
      await gateway.shell(
        `skopeo copy --dest-tls-verify=false oci:${source} docker://${address}/${name}`,
      );
      return `${address}/${name}`;
    },
  };
}
