// Relayed calls, and long lists.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { Gateway, root } from "../tests/e2e/support/gateway.mjs";
import { connect } from "../tests/e2e/support/mcp.mjs";
import { loopbackConnections } from "../tests/e2e/support/upstream.mjs";
import { run } from "../tests/e2e/support/wait.mjs";
import { timings, printRatio, time } from "./measure.mjs";

export async function relay() {
  const script = `import("${root}/tests/e2e/support/upstream.mjs").then(({ upstream }) => upstream()).then(console.log); process.stdin.resume()`;
  const server = spawn(process.execPath, ["-e", script]);
  const [url] = await once(createInterface(server.stdout), "line");
  const gateway = await new Gateway({ settings: loopbackConnections }).start();
  try {
    await gateway.rest("PUT", "/connections/a", { url, auth: "env-bearer" });
    await gateway.rest("POST", "/connections/a/login", { token: "a-token" });
    const { name: sandbox } = await gateway.create();
    const relayed = await connect(gateway, {
      era: "legacy",
      transport: "http",
      tools: "connections",
    });
    const direct = new Client({ name: "bench", version: "0" });
    await direct.connect(new StreamableHTTPClientTransport(new URL(url)));
    const [ours, theirs] = await timings(1000, [
      () => time(() => relayed.say("connection_call", { sandbox, connection: "a", tool: "only" })),
      () => time(() => direct.callTool({ name: "only" })),
    ]);
    printRatio("A relayed MCP call", ours, ["direct", theirs], (theirs + 2) / theirs);
    await Promise.all([relayed.close(), direct.close()]);
  } finally {
    server.stdin.end();
    await gateway.destroy();
  }
}

// The price of storing the activity and the history.
export async function remembering() {
  const gateways = ["", '[history]\nretention = "none"'].map(
    (settings) => new Gateway({ settings }),
  );
  try {
    const samplers = [];
    for (const gateway of gateways) {
      const box = await (await gateway.start()).create();
      samplers.push(() => time(() => box.sh("true")));
    }
    const [stored, forgotten] = await timings(2000, samplers);
    printRatio(
      "`true` over REST, with its call stored",
      stored,
      ["with nothing stored", forgotten],
      1.05,
    );
  } finally {
    for (const gateway of gateways) await gateway.destroy();
  }
}

// Copies a table's first row until it has that many.
const fill = `import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
for table in "executions", "audit":
    columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")][1:]
    values = ["hex(randomblob(10))" if name == "id" else name for name in columns]
    copy = f"INSERT INTO {table} ({','.join(columns)}) SELECT {','.join(values)} FROM {table} LIMIT 1"
    for _ in range(int(sys.argv[2])):
        database.execute(copy)
database.commit()
database.close()`;

export async function pages() {
  const gateways = [new Gateway(), new Gateway()];
  try {
    for (const [index, gateway] of gateways.entries()) {
      await (await (await gateway.start()).create()).sh("true");
      await gateway.stop();
      await run("python3", [
        "-c",
        fill,
        `${gateway.state}/gateway/paddock.db`,
        index ? "10000" : "100000",
      ]);
      await gateway.start();
    }
    for (const [name, list] of [
      ["history", "executions"],
      ["audit", "audit"],
    ]) {
      const [long, short] = await timings(
        50,
        gateways.map(
          (gateway) => () => time(() => gateway.rest("GET", `/${list}`, { cursor: 5000 })),
        ),
      );
      printRatio(`A page of the ${name}, of 100,000`, long, ["of 10,000", short], 1.5);
    }
  } finally {
    for (const gateway of gateways) await gateway.destroy();
  }
}
