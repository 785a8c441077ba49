// The official SDKs, in both eras and on both transports, behind one small interface.
import assert from "node:assert/strict";
import * as v2 from "@modelcontextprotocol/client";
import * as v2Stdio from "@modelcontextprotocol/client/stdio";
import * as v1 from "@modelcontextprotocol/sdk/client/index.js";
import * as v1Stdio from "@modelcontextprotocol/sdk/client/stdio.js";
import * as v1Http from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

export const everyClient = ["legacy", "modern"].flatMap((era) =>
  ["stdio", "http"].map((transport) => ({ era, transport })),
);

export async function connect(
  gateway,
  { era, transport, tools = "", args = [], cwd, query = "", onElicit },
) {
  const modern = era === "modern";
  const link =
    transport === "stdio"
      ? new (modern ? v2Stdio : v1Stdio).StdioClientTransport({
          command: gateway.binary,
          args: ["mcp", "--tools", tools, ...args],
          cwd,
          env: gateway.env,
        })
      : new (modern ? v2 : v1Http).StreamableHTTPClientTransport(
          new URL(`${gateway.url}/mcp?tools=${tools}${query}`),
          {
            requestInit: { headers: { Authorization: `Bearer ${gateway.token}` } },
          },
        );
  const info = { name: "paddock-tests", version: "0" };
  // Pinned, because a fall-back would hide a broken modern path.
  const capabilities = onElicit ? { elicitation: { form: {} } } : {};
  const client = modern
    ? new v2.Client(info, { capabilities, versionNegotiation: { mode: { pin: "2026-07-28" } } })
    : new v1.Client(info, { capabilities });
  if (onElicit)
    client.setRequestHandler(modern ? "elicitation/create" : ElicitRequestSchema, onElicit);
  await client.connect(link);

  const raw = (name, args, options) =>
    modern
      ? client.callTool({ name, arguments: args }, options)
      : client.callTool({ name, arguments: args }, undefined, options);
  return {
    client,
    raw,
    close: () => client.close(),
    // The same, for a tool that answers in prose.
    async say(name, args = {}) {
      const { isError, content } = await raw(name, args);
      if (isError) throw new Error(content[0].text);
      return content[0].text;
    },
    // Resolves to the result object, or rejects with the text of an isError result.
    async call(name, args = {}, options) {
      const result = await raw(name, args, options);
      if (result.isError) throw new Error(result.content[0].text);
      assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
      return result.structuredContent;
    },
  };
}
