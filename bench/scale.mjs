// One gateway with 2,000 sandboxes, whose operator and guests are simulated.
import assert from "node:assert/strict";
import fs from "node:fs";
import WebSocket from "ws";
import { Gateway } from "../tests/e2e/support/gateway.mjs";
import { inParallel, until } from "../tests/e2e/support/wait.mjs";
import { timings, printMemory, printRatio, pss, time } from "./measure.mjs";

const [OPEN, DATA, CREDIT, CLOSE] = [1, 2, 3, 5];

function withNumbers(first, ...numbers) {
  const bytes = Buffer.alloc(4 * numbers.length);
  numbers.forEach((number, index) => bytes.writeUInt32BE(number, 4 * index));
  return Buffer.concat([Buffer.from(first), bytes]);
}

// Serves calls on one multiplexed stream, and gives the function that takes its bytes. A method
// gives its reply, and "connect" also makes its channel the stream of a guest.
function serve(write, methods) {
  const channels = new Map();
  const send = (id, bytes) => write(Buffer.concat([withNumbers([DATA], id, bytes.length), bytes]));
  const answer = (id, bytes) => {
    const { method, request } = JSON.parse(bytes.subarray(8, 8 + bytes.readUInt32BE(0)));
    const head = Buffer.from(JSON.stringify({ reply: methods[method]?.(request) ?? {} }));
    send(id, Buffer.concat([withNumbers([], head.length, 0), head]));
    if (method === "connect")
      channels.set(
        id,
        serve((inner) => send(id, inner), guest),
      );
  };
  let buffer = Buffer.alloc(0);
  return (bytes) => {
    for (buffer = Buffer.concat([buffer, bytes]); buffer.length >= 9;) {
      const [type, id, number] = [buffer[0], buffer.readUInt32BE(1), buffer.readUInt32BE(5)];
      const end = 9 + (type === DATA ? number : 0);
      if (buffer.length < end) return;
      if (type === OPEN) channels.set(id, (request) => answer(id, request));
      if (type === DATA) channels.get(id)(buffer.subarray(9, end));
      if (type === DATA) write(withNumbers([CREDIT], id, number));
      if (type === CLOSE) channels.delete(id);
      buffer = buffer.subarray(end);
    }
  };
}

const nothing = { offset: 0, head: [0, 0], skipped: 0, tail: [0, 0], total: 0 };
const guest = {
  resume: () => ({ version: 1 }),
  "job.run": ({ id }) => ({
    state: { id, command: "", exit_code: 0, started_unix_ms: 0, duration_ms: 0 },
    stdout: nothing,
    stderr: nothing,
  }),
};
const operator = {
  traits: () => ({ kind: "machine", region: "simulated" }),
  list: () => [],
  "image.find": () => ({ image: { id: "simulated", environment: {} } }),
  start: () => false,
  connect: () => 0,
};

// What the console's pages ask for, after 10,000 calls and after 100,000.
async function consoleQueries(gateway) {
  const queries = {
    "A page of the activity": "/activity",
    "A search of the activity that finds nothing": "/activity?query=nowhere",
    "A sandbox's timeline": "/sandboxes/s0/timeline?limit=5",
    "A list of 1,000 sandboxes": "/sandboxes?limit=1000",
  };
  const ask = async (route) => {
    const response = await gateway.fetch(`/v1${route}`, { headers: { "Paddock-Quiet": "true" } });
    assert.ok(response.ok, await response.text());
  };
  const measure = () =>
    timings(
      20,
      Object.values(queries).map((route) => () => time(() => ask(route))),
    );
  const early = await measure();
  await inParallel(90_000, 32, (index) => gateway.sandbox(`s${index % 2000}`).sh("true"));
  const late = await measure();
  for (const [index, name] of Object.keys(queries).entries())
    printRatio(`${name}, after 100,000 calls`, late[index], ["after 10,000", early[index]]);
}

export async function scale() {
  const gateway = await new Gateway().start();
  const { token } = await gateway.rest("POST", "/hosts", { name: "many", kind: "machine" });
  const socket = new WebSocket(`${gateway.url}/v1/operator`, {
    headers: { Authorization: `Bearer ${token}` },
  });
  socket
    .on("error", () => {})
    .on(
      "message",
      serve((bytes) => socket.send(bytes), operator),
    );
  try {
    await until(
      async () => (await gateway.rest("GET", "/hosts")).hosts[1].status === "online",
      "the host",
    );
    const create = (index) => gateway.create({ host: "many", name: `s${index}` });
    const one = await create("");
    const command = async () => (await timings(500, [() => time(() => one.sh("true"))]))[0];
    const alone = await command();
    const first = await time(() => inParallel(1000, 32, create));
    printRatio(
      "The second 1,000 simulated sandboxes",
      await time(() => inParallel(1000, 32, (index) => create(1000 + index))),
      ["the first", first],
    );
    printRatio("A command among 2,000", await command(), ["alone", alone]);

    const busy = () =>
      10 *
      fs
        .readFileSync(`/proc/${gateway.process.pid}/stat`, "utf8")
        .split(" ")
        .slice(13, 15)
        .reduce((user, system) => Number(user) + Number(system));
    const before = busy();
    const elapsed = await time(() =>
      inParallel(10_000, 32, (index) => gateway.sandbox(`s${index % 2000}`).sh("true")),
    );
    printRatio("The gateway's CPU time for 10,000 commands", busy() - before, ["elapsed", elapsed]);
    printMemory("The gateway with 2,000", pss(gateway.process.pid));
    await consoleQueries(gateway);
  } finally {
    socket.terminate();
    await gateway.destroy();
  }
}
