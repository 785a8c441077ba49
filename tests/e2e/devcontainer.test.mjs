// devcontainer.json, as the reference CLI reads it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { writeFiles } from "./support/folders.mjs";
import { sharedGateway } from "./support/gateway.mjs";
import { busybox } from "./support/oci.mjs";
import { startRegistry } from "./support/registry.mjs";

const registry = await startRegistry();
const rules = `egress = { default = "deny", allow = ["${registry.address}"] }`;
const users = {
  name: "etc/passwd",
  text: "root:x:0:0::/root:/bin/sh\ndev:x:1000:1000::/home/dev:/bin/sh\n",
};
const groups = { name: "etc/group", text: "root:x:0:\ndev:x:1000:\nstaff:x:50:dev\n" };
const home = { name: "home/dev", type: "5", uid: 1000 };
const gateway = sharedGateway({
  settings: `[profiles.default]\n${rules}\n[profiles.docker]\ncontainers = true\n${rules}`,
  started: () => registry.push(gateway, "tiny", [busybox, [users, groups, home]], ["PATH=/bin"]),
});

const image = `${registry.inside}/tiny`;
const file = ".devcontainer/devcontainer.json";

const tryNew = (files, ...more) =>
  gateway.cli(["new", "--from", writeFiles(`${gateway.scratch()}/shop`, files), ...more]);
async function made(files, ...more) {
  const { code, stdout, stderr } = await tryNew(files, "--devcontainer", ...more);
  assert.equal(code, 0, stderr);
  return { box: gateway.sandbox(stdout.trim()), said: stderr };
}

test("an image, features, the user, variables, lifecycle commands and ports are honoured", async () => {
  const { box, said } = await made({
    [file]: `\uFEFF// As an editor saves it.\r
{ "image": "${image}", "remoteUser": "dev",
  "features": { "./greeter": { "word": "hallo" } },
  "containerEnv": { "PLACE": "\${containerWorkspaceFolder}" },
  "remoteEnv": { "PATH": "\${containerEnv:PATH}:/extra" },
  "onCreateCommand": "echo created >>log",
  "updateContentCommand": ["sh", "-c", "echo updated >>log"],
  "postCreateCommand": { "one": "cat seed >>log", "two": "touch beside" },
  "postStartCommand": "echo started >>log",
  "forwardPorts": [3000], "runArgs": ["--init"], }`,
    ".devcontainer/greeter/devcontainer-feature.json": {
      id: "greeter",
      version: "1.0.0",
      options: { word: { type: "string", default: "hello" } },
      containerEnv: { GREETER: "on" },
    },
    ".devcontainer/greeter/install.sh":
      '#!/bin/sh\necho "echo $WORD" >/bin/greet; chmod +x /bin/greet\n',
    seed: "seeded\n",
  });
  assert.equal(
    await box.sh("id -un; pwd; greet; echo $PLACE $GREETER $PATH; cat log beside | xargs"),
    "dev\n/workspaces/shop\nhallo\n/workspaces/shop on /bin:/extra\ncreated updated seeded started",
  );
  assert.match(said, /leaves out .*runArgs[^]*port 3000 is at http/);
  await box.stop({ memory: false });
  await box.start();
  await box.until("[ $(grep -c started log) = 2 ]");
  assert.equal(await box.sh("grep -c created log"), "1");
});

test("with a Compose file, commands run in its service, also in a fork and after a boot", async () => {
  const serving =
    "sh -c 'trap exit TERM; mkdir -p /s; echo stock >/s/index.html; httpd -f -h /s & wait'";
  const files = {
    [file]: {
      dockerComposeFile: "compose.yml",
      service: "app",
      workspaceFolder: "/src",
      remoteUser: "dev",
      remoteEnv: { MOOD: "good" },
      postCreateCommand: "echo created >log",
      postStartCommand: "echo >>/tmp/starts",
      forwardPorts: ["store:80"],
    },
    ".devcontainer/compose.yml": {
      services: {
        app: { image, command: serving, volumes: ["..:/src"] },
        store: { image, command: serving },
      },
    },
  };
  assert.match((await tryNew(files, "--devcontainer")).stderr, /containers = true/);
  const { box } = await made(files, "--profile", "docker");
  const assertInside = async (one, starts) => {
    await one.until(`wget -qO- store && [ $(wc -l </tmp/starts) = ${starts} ]`);
    assert.equal(
      await one.sh("id -Gn; pwd; echo $MOOD $OWN; cat log note", { env: { OWN: "too" } }),
      "dev staff\n/src\ngood too\ncreated\nwritten",
    );
    await one.sh("curl -fs --retry 60 --retry-delay 1 --retry-all-errors localhost:80", {
      host: true,
    });
  };
  await box.write("/src/note", "written");
  await assertInside(box, 1);
  const fork = await box.fork();
  await assertInside(fork, 2);
  await fork.stop({ memory: false });
  await fork.start();
  await assertInside(fork, 3);
});

test("the project keeps its name under Compose, and may lie above the working directory", async () => {
  const app = { image, command: "sleep 1000", volumes: ["../..:/workspaces:cached"] };
  const composed = await made(
    {
      [file]: {
        dockerComposeFile: "compose.yml",
        service: "app",
        workspaceFolder: "/workspaces/shop/web",
      },
      ".devcontainer/compose.yml": { services: { app } },
      "web/page": "",
    },
    "--profile",
    "docker",
  );
  assert.equal(
    await composed.box.sh("pwd; ls . /workspaces | xargs"),
    "/workspaces/shop/web\n.: page /workspaces: shop",
  );

  const { box } = await made({
    [file]: {
      image,
      remoteUser: "dev",
      workspaceMount: "source=${localWorkspaceFolder},target=/src,type=bind",
      workspaceFolder: "/src/web",
      containerEnv: { TOP: "${localWorkspaceFolder}", OWN: "${localEnv:HOME:none}" },
    },
    "web/page": "",
  });
  assert.equal(await box.sh("pwd; ls; echo $TOP $OWN"), "/src/web\npage\n/src none");
});

test("without the flag it is mentioned, and mistakes are named", async () => {
  assert.match((await tryNew({ [file]: { image } })).stderr, /has a dev container/);
  for (const [files, why] of [
    [{ readme: "" }, /has no devcontainer.json/],
    [
      { [file]: `{\n"image": "${image}"\n"remoteUser": "dev" }` },
      /devcontainer.json:3: this is not JSON/,
    ],
    [
      { ".devcontainer/a/devcontainer.json": {}, ".devcontainer/b/devcontainer.json": {} },
      /--devcontainer-file/,
    ],
    [{ [file]: { image, postCreateCommand: "exit 3" } }, /ended with code 3/],
  ]) {
    const { code, stderr } = await tryNew(files, "--devcontainer");
    assert.equal(code, 1);
    assert.match(stderr, why);
  }
});
