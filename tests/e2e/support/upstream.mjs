// A small legacy MCP server, whose behaviour a test chooses.
import http from "node:http";
import { json } from "node:stream/consumers";
import { listen } from "./wait.mjs";

export const words = (text) => ({ content: [{ type: "text", text }] });

// Each method gives a result, or answers by itself. `admit` answers a request that it refuses.
export async function upstream(methods = {}, admit = () => true) {
  const all = {
    initialize: () => ({
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name: "mock", version: "0" },
    }),
    "tools/list": () => ({ tools: [{ name: "only", inputSchema: { type: "object" } }] }),
    "tools/call": () => words("done"),
    ...methods,
  };
  const server = http.createServer(async (request, response) => {
    if (!(await admit(request, response))) return;
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    if (!all[method]) return response.writeHead(400).end();
    const result = await all[method](params, request, response);
    if (result)
      response
        .setHeader("Content-Type", "application/json")
        .end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });
  return `http://127.0.0.1:${await listen(server)}/mcp`;
}

export const loopbackConnections = '[connections]\negress = { allow = ["127.0.0.1", "::1"] }\n';

// The text of a relayed call's answer.
export async function relay(box, connection, tool = "only", args = {}) {
  return (await box.rest("POST", "/connections/call", { connection, tool, ...args })).content[0]
    .text;
}
