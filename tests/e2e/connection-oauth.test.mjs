import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { root, sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { signIn, startProvider } from "./support/oauth.mjs";
import { loopbackConnections, relay, upstream, words } from "./support/upstream.mjs";
import { run } from "./support/wait.mjs";

const gateway = sharedGateway({ settings: loopbackConnections });

test("a person signs in by browser or by device code, and the token is renewed", async () => {
  const provider = await startProvider({
    scopes: ["offline_access", "read"],
    features: {
      registration: { enabled: true },
      deviceFlow: { enabled: true },
      resourceIndicators: { getResourceServerInfo: (_, audience) => ({ scope: "read", audience }) },
    },
  });
  let token;
  const admit = async ({ url: route, headers }, response) => {
    if (route.startsWith("/.well-known/oauth-protected-resource")) {
      return void response.end(
        JSON.stringify({
          resource: url,
          authorization_servers: [provider.issuer],
          scopes_supported: ["read"],
        }),
      );
    }
    token = await provider.AccessToken.find(headers.authorization?.split(" ")[1] ?? "");
    return token?.aud === url || void response.writeHead(401).end();
  };
  const url = await upstream({ "tools/call": () => words(token.accountId) }, admit);
  // The guide's lines, with this server in place of the catalogue's.
  const [add, login, check] = example("connections.md", "Connections to other MCP servers")
    .replaceAll("linear", "app")
    .split("\n")
    .map((line) => line.split(" ").slice(1));
  await gateway.paddock(...add, "--url", url, "--auth", "browser-oauth");

  for (const [name, ...flags] of [["first"], ["second", "--device"]]) {
    const person = await gateway.person(name);
    const box = await person.create();
    await assert.rejects(relay(box, "app"), /has no login/);
    const { code, stderr } = await signIn(person, [...login, ...flags], name);
    assert.equal(code, 0, stderr);
    assert.equal(await relay(box, "app"), name);
    assert.match(await person.paddock(...check), /only/);
    await token.destroy();
    assert.deepEqual(await Promise.all([1, 2, 3].map(() => relay(box, "app"))), [name, name, name]);
    await provider.RefreshToken.revokeByGrantId(token.grantId);
    await assert.rejects(relay(box, "app"), /sign-in has ended.*paddock connection login app/);
  }
  const { state } = await gateway.rest("POST", "/connections/app/login", {
    redirect_uri: "http://127.0.0.1:1/callback",
  });
  await assert.rejects(
    (await gateway.person("third")).rest("PUT", "/connections/app/login", { state, code: "x" }),
    /no such sign-in/,
  );
});

// The official conformance suite plays the server and its issuer.
const auth = `metadata-default metadata-var1 metadata-var2 metadata-var3 basic-cimd scope-from-www-authenticate scope-from-scopes-supported
  scope-omitted-when-undefined scope-step-up scope-retry-limit token-endpoint-auth-basic token-endpoint-auth-post token-endpoint-auth-none pre-registration`;
const modernAuth = `resource-mismatch offline-access-scope offline-access-not-supported authorization-server-migration iss-supported iss-not-advertised
  iss-supported-missing iss-wrong-issuer iss-unexpected iss-normalized metadata-issuer-mismatch`;
const named = (names) => names.split(/\s+/).map((name) => `auth/${name}`);
const scenarios = {
  "2025-03-26": named("2025-03-26-oauth-metadata-backcompat 2025-03-26-oauth-endpoint-fallback"),
  "2025-11-25": ["initialize", "tools_call", "sse-retry", ...named(auth)],
  "2026-07-28": [
    "tools_call",
    "request-metadata",
    "http-standard-headers",
    "http-custom-headers",
    "http-invalid-tool-headers",
    "json-schema-ref-no-deref",
    ...named(modernAuth),
  ],
};

for (const [version, names] of Object.entries(scenarios)) {
  for (const scenario of names) {
    test(`${version} ${scenario}`, async () => {
      const fixtures = path.join(root, "tests/e2e/fixtures");
      const { code, stdout, stderr } = await run(
        process.execPath,
        [
          ...[
            "--no-warnings",
            "--loader",
            path.join(fixtures, "old-node-loader.mjs"),
            path.join(root, "node_modules/.bin/conformance"),
            "client",
          ],
          ...[
            "--command",
            `${process.execPath} ${fixtures}/conformance-client.mjs`,
            "--spec-version",
            version,
            "--scenario",
            scenario,
          ],
        ],
        {
          cwd: gateway.folder,
          env: { PATH: process.env.PATH, GATEWAY: gateway.url, KEY: gateway.token },
        },
      );
      assert.equal(code, 0, stdout + stderr);
      assert.match(stdout + stderr, /Passed: [1-9]/);
    });
  }
}
