// A gateway with one host of each kind. It runs under scripts/test-hosts.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { Gateway, root } from "../e2e/support/gateway.mjs";
import { certificate } from "../e2e/support/servers.mjs";
import { run, until } from "../e2e/support/wait.mjs";

// The network namespace is ours, so any port is free.
const [address, port, cablePort] = ["10.244.0.1", 7723, 7724];
export const kinds = {
  machine: "machine",
  docker: "local-docker-operator",
  kubernetes: "kubernetes-operator",
};

async function output(program, args, input) {
  const { code, stdout, stderr } = await run(program, args, { input });
  assert.equal(code, 0, stderr);
  return stdout.trim();
}

export const docker = (...args) => output("docker", args);
export const kubectl = (...args) => output("kubectl", ["-n", "paddock-sandboxes", ...args]);

// The cluster has no network plugin that enforces policies. This does what one would do for ours, in
// the cluster's own network namespace.
export const enforceNetworkPolicy = (on) =>
  output("iptables", [
    on ? "-I" : "-D",
    "FORWARD",
    "-s",
    "10.244.0.0/24",
    "-d",
    "10.244.0.0/24",
    "-j",
    "REJECT",
  ]);

export class Fleet {
  constructor() {
    this.gateway = new Gateway();
    this.operators = {};
    this.tokens = {};
    this.sockets = new Set();
    this.machineState = new Gateway();
  }

  async start(settings = "") {
    const { gateway } = this;
    this.credentials = await certificate(gateway, { more: `,IP:${address}` });
    this.authority = gateway.env.SSL_CERT_FILE;
    const tls = `{ certificate = "${this.authority}", key = "${this.authority.replace("cert.pem", "key.pem")}" }`;
    gateway.configure(
      `[gateway]\npublic_url = "https://${address}:${cablePort}"\ntls = ${tls}\n${settings}`,
    );
    await this.startGateway();
    // Operators reach the gateway through this, so that a test can cut them off.
    this.cable = net.createServer({ noDelay: true }, (client) => {
      const server = net.connect({ port, host: "127.0.0.1", noDelay: true });
      this.sockets.add(client);
      for (const [from, to] of [
        [client, server],
        [server, client],
      ])
        from
          .on("error", () => {})
          .on("close", () => to.destroy())
          .pipe(to);
    });
    await once(this.cable.listen(cablePort, address), "listening");
  }

  startGateway() {
    this.gateway.listen = `0.0.0.0:${port}`;
    return this.gateway.start();
  }

  cutCable() {
    for (const socket of this.sockets) socket.destroy();
  }

  status = async (name) =>
    (await this.gateway.rest("GET", "/hosts")).hosts.find((host) => host.name === name).status;
  reaches = (name, status) =>
    until(async () => (await this.status(name)) === status, `${name} to be ${status}`);

  async add(name, kind, { flags = [], operatorFlags = [], env, status = "online" } = {}) {
    const { token, command } = JSON.parse(
      await this.gateway.paddock("host", "add", name, "--kind", kind, "--json", ...flags),
    );
    this.tokens[name] = token;
    await (kind === kinds.kubernetes
      ? this.deploy(command)
      : this.startOperator(name, operatorFlags, env));
    await this.reaches(name, status);
  }

  startOperator(name, flags = [], more = {}) {
    const env = {
      ...this.machineState.env,
      DOCKER_HOST: process.env.DOCKER_HOST,
      SSL_CERT_FILE: this.authority,
      PADDOCK_URL: `https://${address}:${cablePort}`,
      PADDOCK_TOKEN: this.tokens[name],
      ...more,
    };
    const child = spawn(this.gateway.binary, ["operator", ...flags], {
      env,
      stdio: ["ignore", "ignore", "pipe"],
    });
    child.log = "";
    child.stderr.on("data", (text) => (child.log += text));
    child.ended = once(child, "close");
    this.operators[name] = child;
  }

  // Loads the images, and runs the command that `host add` has printed.
  async deploy(command) {
    const { gateway } = this;
    await enforceNetworkPolicy(true);
    const rig = `KUBE_BIN=${process.env.KUBE_BIN} ${root}/tests/rigs/cluster.sh`;
    await gateway.shell(`
      mkdir -p image/usr/bin && cp ${gateway.binary} ${gateway.binary}-guest image/usr/bin
      ldd ${gateway.binary} | grep -o '/[^ ]*' | xargs cp --parents -Lt image
      tar -C image -cf image.tar . && ${rig} import $PWD/image.tar localhost/paddock:latest
      paddock image export base >image.tar && ${rig} import $PWD/image.tar localhost/paddock-base:latest
      rm image.tar
      mkdir deploy && sed s/start-timeout=2m/start-timeout=30s/ ${root}/deploy/kubernetes.yaml >deploy/kubernetes.yaml
      export KUBECONFIG=${process.env.KUBECONFIG}
      ${command} --from-file=authority.pem=${this.authority} --from-literal=SSL_CERT_FILE=/etc/paddock/authority.pem`);
    // The cluster cannot make volumes by itself.
    const items = Array.from({ length: 100 }, (_, index) => ({
      apiVersion: "v1",
      kind: "PersistentVolume",
      metadata: { name: `volume-${index}` },
      spec: {
        capacity: { storage: "1Ti" },
        accessModes: ["ReadWriteOnce"],
        hostPath: { path: `/var/lib/volumes/${index}`, type: "DirectoryOrCreate" },
      },
    }));
    await output(
      "kubectl",
      ["create", "-f", "-"],
      JSON.stringify({ apiVersion: "v1", kind: "List", items }),
    );
  }

  async killOperator(name) {
    if (name === "kubernetes") {
      await kubectl("-n", "paddock", "scale", "deployment/paddock-operator", "--replicas=0");
    } else {
      this.operators[name].kill("SIGKILL");
      await this.operators[name].ended;
    }
    await this.reaches(name, "offline");
  }

  async reviveOperator(name) {
    await (name === "kubernetes"
      ? kubectl("-n", "paddock", "scale", "deployment/paddock-operator", "--replicas=1")
      : this.startOperator(name));
    await this.reaches(name, "online");
  }

  // What the engine or the machine holds for sandboxes.
  async holdings(name) {
    const lines = (text) => text.split("\n").filter(Boolean);
    if (name === "kubernetes")
      return lines(await kubectl("get", "pods,pvc", "-o", "name", "-l", "paddock-host"));
    if (name === "docker") {
      const all = [
        await docker("ps", "-a", "--format", "{{.Names}}"),
        await docker("volume", "ls", "-q"),
        await docker("images", "-q", "paddock-copy"),
      ];
      return lines(all.join("\n")).filter((one) => !/^paddock-guest|stranger/.test(one));
    }
    return name === "local"
      ? this.gateway.disks()
      : fs.readdirSync(`/proc/${this.operators[name].pid}/root/run/paddock/pool/machines`);
  }

  async destroy() {
    for (const child of Object.values(this.operators)) child.kill();
    await Promise.all(Object.values(this.operators).map((child) => child.ended));
    this.cable?.close();
    this.cutCable();
    await this.machineState.destroy();
    await this.gateway.destroy();
  }
}
