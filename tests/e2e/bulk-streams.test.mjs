// A busy stream moves to a connection of its own. Nobody should be able to tell.
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { outside } from "./support/servers.mjs";
import { listen, run, until } from "./support/wait.mjs";

const data = randomBytes(24 << 20);
const digest = createHash("sha256").update(data).digest("hex");
const gateway = sharedGateway({ settings: '[profiles.default]\negress.allow = ["127.0.0.1"]' });
const sideConnections = async (box) =>
  Number(await box.sh("ss -Htnp state established src 127.0.0.1 | grep -c paddock-guest")) - 1;

test("more streams than have connections go both ways at once, whole", async () => {
  const port = await listen(net.createServer({ allowHalfOpen: true }, (peer) => peer.pipe(peer)));
  const box = await gateway.create();
  await box.sh("head -c 24M /dev/urandom >data");
  const sums = await box.sh(`{ sha256sum <data
    for n in $(seq 10); do nc -N ${outside} ${port} <data | sha256sum & done; wait; } | uniq -c`);
  assert.match(sums, /^11 \w+ +-$/);
  await until(async () => (await sideConnections(box)) === 0, "the connections' end");
});

test("a stream that is cut is not taken for whole, in either direction", async () => {
  const endings = [];
  const port = await listen(
    net.createServer((peer) => {
      peer.on("error", () => endings.push("reset")).on("end", () => endings.push("end"));
      peer.once("data", (first) => {
        if (first[0] === 1) peer.write(data, () => peer.resetAndDestroy());
      });
      peer.on("data", () => peer.bytesRead === data.length && peer.write("all"));
    }),
  );
  const box = await gateway.create();
  const client = (code) =>
    box.exec(
      `import socket, struct\npeer = socket.create_connection(("${outside}", ${port}))\n${code}`,
      {
        language: "python",
      },
    );
  const { stderr } = await client("peer.send(b'\\1')\nwhile peer.recv(1 << 20): pass");
  assert.match(stderr, /ConnectionResetError/);
  await client(`peer.sendall(bytes(24 << 20))
peer.recv(3)
peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))`);
  assert.deepEqual(await until(() => endings.length > 0 && endings, "the end"), ["reset"]);
});

test("a fork in the middle of a download fails in the copy, and goes on in the original", async () => {
  const waiting = [];
  const port = await listen(
    http.createServer((_, response) => {
      response.setHeader("Content-Length", data.length + 1);
      waiting.push(response);
      response.write(data);
    }),
  );
  const box = await gateway.create();
  // The reader stops for a while, so that every buffer on the way is full.
  const job = await box.background(`set -o pipefail; curl -fsS http://${outside}:${port} |
    { dd bs=1M count=6 iflag=fullblock status=none; touch begun
      until [ -e go ]; do sleep 0.02; done; cat; } | head -c -1 | sha256sum`);
  await box.until("[ -e begun ]");
  await until(async () => (await sideConnections(box)) > 1, "a side connection");
  const fork = await box.fork();
  waiting[0].end("!");
  for (const one of [box, fork]) await one.sh("touch go");
  assert.match((await box.wait(job)).stdout, new RegExp(`^${digest}`));
  assert.notEqual((await fork.wait(job)).exit_code, 0);
});

test("a share gives one large answer after another, and notices a short one", async () => {
  const server = `const data = require("fs").readFileSync("data");
    require("http").createServer((request, response) => {
      if (request.url !== "/chunked") response.setHeader("Content-Length", data.length + (request.url === "/short"));
      response.write(data, () => request.url === "/short" ? response.destroy() : response.end());
    }).listen(3000)`;
  const box = await gateway.create();
  await gateway.fetch(`/v1/sandboxes/${box.name}/content?path=data`, { method: "PUT", body: data });
  await box.background(`node -e '${server}'`);
  await box.until("nc -z localhost 3000");
  const { host } = new URL((await box.rest("POST", "/shares", { port: 3000 })).url);
  const fetchAll = (...paths) =>
    run("curl", ["-fsSH", `Host: ${host}`, ...paths.map((path) => gateway.url + path)]);
  const { bytes } = await fetchAll("/a", "/chunked", "/b");
  assert.ok(bytes.equals(Buffer.concat([data, data, data])));
  assert.notEqual((await fetchAll("/short")).code, 0);

  const [response] = await once(http.get(gateway.url, { headers: { Host: host } }), "response");
  await once(response, "data");
  response.destroy();
  assert.ok((await fetchAll("/c")).bytes.equals(data));
});
