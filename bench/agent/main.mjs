// Serves tasks to a model through the official MCP client, and records what it does.
//   node bench/agent/main.mjs FOLDER   serves on FOLDER/socket until it is interrupted
//   node bench/agent/main.mjs          checks that no task counts as done before any work
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { text } from "node:stream/consumers";
import { Gateway } from "../../tests/e2e/support/gateway.mjs";
import { connect } from "../../tests/e2e/support/mcp.mjs";
import {
  certificate,
  credentialOf,
  outside,
  secureServer,
} from "../../tests/e2e/support/servers.mjs";
import { listen } from "../../tests/e2e/support/wait.mjs";
import { heldOut } from "./held-out-tasks.mjs";
import { moreTuning } from "./more-tuning-tasks.mjs";
import { tuning } from "./tuning-tasks.mjs";

const tasks = { ...tuning, ...moreTuning, ...heldOut };
const folder = process.argv[2];
const gateway = new Gateway();
const token = "tok-5c1d9e7a3b";
const api = await secureServer(await certificate(gateway), (request, response) =>
  credentialOf(request) === token
    ? response.end('{"open_invoices": [{"id": "a", "cents": 1250}, {"id": "b", "cents": 4075}]}')
    : response.writeHead(401).end("A bearer token is required."),
);
const mirrorPort = await listen(http.createServer((_, response) => response.end('{"EUR": 0.875}')));
const mirror = `${outside}:${mirrorPort}`;
const reachable = [api, mirror].map((host) => host.replace(outside, "127.0.0.1"));
const egress = `egress = { allow = ${JSON.stringify(reachable)}, default = "deny" }`;
gateway.configure(`[profiles.default]\n${egress}
[profiles.tight]\n${egress}\ndisk = "128MiB"\nmemory = "160MiB"`);

// Each task has a workspace of its own, and a folder as the person's machine.
async function prepare(name) {
  const task = tasks[name];
  const person = await gateway.person("person", "full", name);
  const home = gateway.scratch();
  const scene = { person, api, mirror, here: (script) => gateway.shell(script, home) };
  if (task.secret)
    await person.rest("PUT", `/secrets/${task.secret}`, { value: token, hosts: [api] });
  if (task.local) await scene.here(task.local);
  if (task.sandbox) {
    scene.box = await person.create({ name: "app", ...task.create });
    await scene.box.sh(task.sandbox, { env: { MIRROR: mirror } });
  }
  await task.prepare?.(scene);
  const mcp = await connect(person, { era: "modern", transport: "stdio", cwd: home });
  return { scene, mcp, calls: [], characters: 0 };
}

// Gives why the task is not done, or nothing.
async function finish(name, { scene, mcp }, answer) {
  const failure = await (async () => tasks[name].check({ ...scene, answer }))().then(
    () => undefined,
    (error) => error.message,
  );
  await mcp.close();
  for (const { name } of await scene.person.list()) await scene.person.sandbox(name).delete();
  return failure;
}

function shown(part) {
  if (part.type !== "image") return part.text ?? JSON.stringify(part);
  const file = path.join(gateway.scratch(), `picture.${part.mimeType.split("/")[1]}`);
  fs.writeFileSync(file, part.data, "base64");
  return `[A picture, saved as ${file}]`;
}

const runs = new Map();
const steps = {
  async begin(name) {
    assert.ok(!runs.has(name), "this task has begun already");
    runs.set(name, await prepare(name));
    const { client } = runs.get(name).mcp;
    const tools = (await client.listTools()).tools.map(({ name, description, inputSchema }) =>
      JSON.stringify({ name, description, inputSchema }),
    );
    const request = tasks[name].request.replace("API_HOST", api);
    return `${client.getInstructions()}\n\n${tools.join("\n")}\n\nThe person asks: ${request}`;
  },
  async call(name, input, tool) {
    const args = JSON.parse(input || "{}");
    const { isError = false, content } = await runs
      .get(name)
      .mcp.raw(tool, args, { timeout: 120_000 })
      .catch((error) => ({ isError: true, content: [{ text: error.message }] }));
    const result = content.map(shown).join("\n");
    runs.get(name).calls.push({ tool, args, isError, result });
    return isError ? `Error: ${result}` : result;
  },
  async answer(name, answer) {
    const run = runs.get(name);
    const { calls, characters } = run;
    const failure = await finish(name, run, answer);
    runs.delete(name);
    const record = { name, failure, characters, calls, answer };
    fs.writeFileSync(path.join(folder, `${name}.json`), JSON.stringify(record, null, 1));
    const failed = calls.filter(({ isError }) => isError).length;
    const outcome = failure === undefined ? "done" : "not done";
    console.log(`| ${name} | ${outcome} | ${calls.length} | ${failed} | ${characters} |`);
    return "Thank you.";
  },
};

async function serve() {
  const server = http.createServer(async (request, response) => {
    const [, name, step, tool] = request.url.split("/");
    const reply = await (async () => steps[step](name, await text(request), tool))().catch(String);
    if (runs.has(name)) runs.get(name).characters += reply.length;
    response.end(`${reply}\n`);
  });
  fs.mkdirSync(folder, { recursive: true });
  server.listen(path.join(folder, "socket"));
  console.log("| Task | Outcome | Calls | Failed calls | Characters read |");
  await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  server.close();
  for (const { mcp } of runs.values()) await mcp.close();
}

await gateway.start();
try {
  if (folder) await serve();
  else
    for (const name of Object.keys(tasks))
      assert.notEqual(await finish(name, await prepare(name), ""), undefined, name);
} finally {
  await gateway.destroy();
}
