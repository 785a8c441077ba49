// The official MCP conformance suite, for a server that has only tools.
import assert from "node:assert/strict";
import http from "node:http";
import path from "node:path";
import { before, test } from "node:test";
import { root, sharedGateway } from "./support/gateway.mjs";
import { listen, run } from "./support/wait.mjs";

const gateway = sharedGateway();
const fixtures = path.join(root, "tests/e2e/fixtures");
const shared = ["tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"];
const scenarios = {
  "2025-11-25": [...shared, "server-initialize", "server-session-lifecycle", "ping"],
  "2026-07-28": [...shared, "server-stateless", "caching", "http-header-validation"],
};

// The suite cannot send a key, so a proxy adds it.
let port;
before(async () => {
  const proxy = http.createServer((request, response) => {
    const headers = { ...request.headers, authorization: `Bearer ${gateway.token}` };
    const onward = http.request(gateway.url + request.url, { method: request.method, headers });
    onward.on("response", (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(onward.on("error", () => response.destroy()));
  });
  port = await listen(proxy);
});

for (const [version, names] of Object.entries(scenarios)) {
  for (const scenario of names) {
    test(`${version} ${scenario}`, async () => {
      const { code, stdout, stderr } = await run(
        process.execPath,
        [
          ...["--no-warnings", "--loader", path.join(fixtures, "old-node-loader.mjs")],
          ...[path.join(root, "node_modules/.bin/conformance"), "server"],
          ...["--url", `http://127.0.0.1:${port}/mcp`, "--spec-version", version],
          ...["--scenario", scenario],
          ...(version === "2026-07-28"
            ? ["--expected-failures", path.join(fixtures, "not-applicable.yml")]
            : []),
        ],
        { cwd: gateway.folder },
      );
      assert.equal(code, 0, stdout + stderr);
      assert.match(stdout, /Passed: [1-9]/);
    });
  }
}
