// Shares and mounts.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { root } from "../tests/e2e/support/gateway.mjs";
import { listen, until } from "../tests/e2e/support/wait.mjs";
import { timings, printRatio, time } from "./measure.mjs";

const server = (port) => `const piece = Buffer.alloc(1 << 20);
require("http").createServer((request, response) => {
  if (request.url !== "/bulk") return response.end("hello");
  response.setHeader("Content-Length", 1000 * piece.length);
  require("stream").Readable.from(Array(1000).fill(piece)).pipe(response);
}).listen(${port}, "127.0.0.1");`;

const nginxSettings = (
  port,
  upstream,
) => `daemon off; worker_processes 1; pid nginx.pid; user root; events {}
http {
  access_log off; keepalive_requests 1000000;
  ${["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path .;`).join(" ")}
  upstream app { server 127.0.0.1:${upstream}; keepalive 64; keepalive_requests 1000000; }
  server {
    listen 127.0.0.1:${port};
    location / { proxy_pass http://app; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_max_temp_file_size 0; proxy_buffers 8 64k; }
  }
}`;

async function freePort() {
  const probe = net.createServer();
  const port = await listen(probe);
  await once(probe.close(), "close");
  return port;
}

export async function share({ gateway, imageRoot }) {
  const folder = gateway.scratch();
  const box = await gateway.create({
    services: [{ name: "app", command: `node -e '${server(3000)}'`, port: 3000 }],
    wait: true,
  });
  const { host } = new URL((await box.rest("POST", "/shares", { port: 3000 })).url);
  const [port, upstream] = [await freePort(), await freePort()];
  fs.writeFileSync(`${folder}/nginx.conf`, nginxSettings(port, upstream));
  const outside = [
    spawn("chroot", [imageRoot, "node", "-e", server(upstream)]),
    spawn(
      `${root}/build/tools/nginx/usr/sbin/nginx`,
      ["-p", folder, "-c", "nginx.conf", "-e", "stderr"],
      { stdio: "inherit" },
    ),
  ];
  const urls = [gateway.url, `http://127.0.0.1:${port}`];
  try {
    for (const one of [upstream, port])
      await until(() => fetch(`http://127.0.0.1:${one}`).catch(() => false), "a server");
    const requests = (url) => async () => {
      const report = await gateway.shell(`wrk -t1 -c32 -d3s -H 'Host: ${host}' ${url}`);
      assert.doesNotMatch(report, /Non-2xx|errors/);
      return 1e7 / Number(/Requests\/sec: *([\d.]+)/.exec(report)[1]);
    };
    const bulk = (url) => () =>
      time(() => gateway.shell(`curl -fsS -o /dev/null -H 'Host: ${host}' ${url}/bulk`));
    for (const [name, sampler, target] of [
      ["10,000 requests through a share", requests, 2],
      ["1,000 MiB through a share", bulk, 1.3],
    ]) {
      const [ours, theirs] = await timings(3, urls.map(sampler));
      printRatio(name, ours, ["nginx", theirs], target);
    }
  } finally {
    await Promise.all(outside.map((child) => child.kill() && once(child, "close")));
  }
  await box.delete();
}

export async function mount({ gateway }) {
  const [box, folder] = [await gateway.create(), gateway.scratch()];
  const asleep = (action) => () => box.rest("POST", "/sleep").then(action);
  const mounting = async () => {
    const elapsed = await time(() =>
      gateway.shell(`${box.mount_command} here 2>log; ls here`, folder),
    );
    await gateway.shell("umount here", folder);
    await box.until("! pgrep sshd");
    return elapsed;
  };
  const [cold, awake, wake] = await timings(7, [
    asleep(mounting),
    mounting,
    asleep(() => time(() => box.start())),
  ]);
  printRatio("A mount from sleep", cold, ["two mounts awake, and a wake", 2 * awake + wake], 1);
  await box.delete();
}
