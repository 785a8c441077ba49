// Docker and Kubernetes hosts beside the engines themselves. Run by scripts/test-hosts --bench.
import { once } from "node:events";
import fs from "node:fs";
import https from "node:https";
import path from "node:path";
import { text } from "node:stream/consumers";
import WebSocket from "ws";
import { until } from "../tests/e2e/support/wait.mjs";
import { docker, Fleet, kinds } from "../tests/hosts/fleet.mjs";
import * as engine from "./docker.mjs";
import { timings, printHeading, printRatio, time } from "./measure.mjs";

const [ca, cert, key] = ["ca.crt", "admin.crt", "admin.key"].map((name) =>
  fs.readFileSync(path.join(process.env.KUBECONFIG, "..", name)),
);
const pods = "127.0.0.1:6443/api/v1/namespaces/default/pods";

async function api(method, route, body) {
  const request = https.request(`https://${pods}${route}`, {
    method,
    ca,
    cert,
    key,
    headers: { "Content-Type": "application/json" },
  });
  return JSON.parse(await text((await once(request.end(JSON.stringify(body)), "response"))[0]));
}

// With the same calls as bench/docker.mjs.
const cluster = {
  async create({ withInit } = {}) {
    const container = {
      name: "a",
      image: "localhost/paddock-base:latest",
      imagePullPolicy: "Never",
      command: ["sleep", "infinity"],
    };
    const { metadata } = await api("POST", "", {
      metadata: { generateName: "a" },
      spec: {
        initContainers: withInit ? [{ ...container, name: "init", command: ["true"] }] : [],
        containers: [container],
        terminationGracePeriodSeconds: 0,
      },
    });
    await until(
      async () => (await api("GET", `/${metadata.name}`)).status.phase === "Running",
      "the pod",
    );
    return metadata.name;
  },
  async firstOutput(name, command) {
    const query = new URLSearchParams([
      ["stdout", "true"],
      ...["bash", "-lc", command].map((word) => ["command", word]),
    ]);
    const socket = new WebSocket(`wss://${pods}/${name}/exec?${query}`, "v5.channel.k8s.io", {
      ca,
      cert,
      key,
    });
    await new Promise((resolve) => socket.on("message", (bytes) => bytes.length > 1 && resolve()));
    return { ended: once(socket, "close") };
  },
  remove: (name) => api("DELETE", `/${name}`),
};

const fleet = new Fleet();
try {
  await fleet.start();
  printHeading();
  for (const [host, name, theirs, factor] of [
    ["docker", "Docker", engine, 3],
    ["kubernetes", "Kubernetes", cluster, 5],
  ]) {
    await fleet.add(host, kinds[host]);
    const create = () => fleet.gateway.create({ host, wait: true });
    const box = await create();
    if (host === "docker")
      await docker("tag", await docker("images", "-q", "paddock-image"), "paddock-bench");
    const container = await theirs.create();
    const [command, exec] = await timings(30, [
      () => time(() => box.sh("echo hi")),
      async () => {
        let running;
        const elapsed = await time(
          async () => (running = await theirs.firstOutput(container, "echo hi")),
        );
        await running.ended; // Or the next sample would share the CPUs with it.
        return elapsed;
      },
    ]);
    printRatio(`A command on ${name}`, command, ["its own exec", exec], 1 / factor);

    const made = [];
    const baseline = (options) => () =>
      time(async () => {
        made.push(await theirs.create(options));
        await theirs.firstOutput(made.at(-1), "echo hi");
      });
    const [ours, own, withInit] = await timings(7, [
      () => time(async () => (await create()).sh("echo hi")),
      baseline(),
      ...(theirs === cluster ? [baseline({ withInit: true })] : []),
    ]);
    printRatio(`Create to first output on ${name}`, ours, ["its own", own], 1.3);
    if (withInit) printRatio("The same", ours, ["a pod with an init container", withInit]);
    for (const one of [container, ...made]) await theirs.remove(one);
    for (const { name: sandbox } of await fleet.gateway.list())
      await fleet.gateway.sandbox(sandbox).delete();
  }
} finally {
  await fleet.destroy();
}
