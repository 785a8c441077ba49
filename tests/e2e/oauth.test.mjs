// Connecting with nothing but the URL.
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import http from "node:http";
import { after, test } from "node:test";
import * as v2 from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expectAccessible, newPage, passProvider, phone, signedIn } from "./support/console.mjs";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { startProvider } from "./support/oauth.mjs";
import { certificate, secureServer } from "./support/servers.mjs";
import { listen } from "./support/wait.mjs";
import { launchChromium } from "./support/web.mjs";

const callback = `http://127.0.0.1:${await listen(http.createServer((_, response) => response.end("back")))}/cb`;
let documents, unlisted;
const gateway = sharedGateway({}, async () => {
  const credentials = await certificate(gateway);
  documents = await secureServer(credentials, ({ url }, response) => {
    const client_id = `https://${documents}${url === "/other.json" ? "/client.json" : url}`;
    if (url === "/moved.json") return response.writeHead(302, { Location: "/client.json" }).end();
    const padding = url === "/large.json" ? " ".repeat(20_000) : "";
    response.end(
      JSON.stringify({
        client_id,
        client_name: "Documented",
        redirect_uris: ["http://127.0.0.1/cb"],
      }) + padding,
    );
  });
  unlisted = await secureServer(credentials, () => assert.fail("it was reached"));
  gateway.configure(`[web.fetch]\negress = { allow = ["127.0.0.1:${documents.split(":")[1]}"] }`);
});
const browser = await launchChromium();
after(() => browser.close());

// What an application hands to either SDK.
function provider(more) {
  const kept = {};
  return {
    kept,
    redirectUrl: callback,
    clientMetadata: {
      client_name: "<b>Editor</b>",
      redirect_uris: [callback],
      token_endpoint_auth_method: "client_secret_post",
    },
    state: () => "the state",
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
    redirectToAuthorization: (url) => void (kept.url = url.href),
    ...more,
  };
}

// `agree` does the person's part in the browser.
async function connectByUrl(t, where, era, authProvider, page, agree) {
  const modern = era === "modern";
  const link = () =>
    new (modern ? v2.StreamableHTTPClientTransport : StreamableHTTPClientTransport)(
      new URL(`${where.url}/mcp?tools=sandbox`),
      { authProvider },
    );
  const info = { name: "tests", version: "0" };
  const newClient = () =>
    modern
      ? new v2.Client(info, { versionNegotiation: { mode: { pin: "2026-07-28" } } })
      : new Client(info);
  const first = link();
  await assert.rejects(newClient().connect(first), /Unauthorized/i);
  await page.goto(authProvider.kept.url);
  await agree();
  await page.waitForURL(`${callback}?*`);
  const answer = new URL(page.url()).searchParams;
  assert.deepEqual([answer.get("state"), answer.get("iss")], ["the state", where.url]);
  await first.finishAuth(modern ? answer : answer.get("code"));
  const client = newClient();
  await client.connect(link());
  t.after(() => client.close());
  return (name, args = {}) => client.callTool({ name, arguments: args });
}

const post = async (route, form) => {
  const response = await fetch(`${gateway.url}/oauth/${route}`, {
    method: "POST",
    body: new URLSearchParams(form),
  });
  return { status: response.status, ...JSON.parse((await response.text()) || "{}") };
};
const register = (where, metadata) =>
  fetch(`${where.url}/oauth/register`, { method: "POST", body: JSON.stringify(metadata) });
const verifier = randomBytes(32).toString("base64url");
const authorize = (parameters) =>
  fetch(
    `${gateway.url}/oauth/authorize?${new URLSearchParams({
      response_type: "code",
      redirect_uri: callback,
      code_challenge_method: "S256",
      code_challenge: createHash("sha256").update(verifier).digest("base64url"),
      resource: `${gateway.url}/mcp`,
      ...parameters,
    })}`,
    { redirect: "manual" },
  );
let registered;
const clientId = async () =>
  (registered ??= (
    await (await register(gateway, { redirect_uris: [callback, "https://app.example/cb"] })).json()
  ).client_id);

async function consent(who, choices) {
  const client_id = await clientId();
  const request = (await authorize({ client_id })).headers.get("Location").split("/").at(-1);
  const { url } = await who.rest("POST", "/authorization", { request, allow: true, ...choices });
  return {
    grant_type: "authorization_code",
    client_id,
    code: new URL(url).searchParams.get("code"),
    code_verifier: verifier,
    redirect_uri: callback,
  };
}
const tokensOf = async (who, choices) => post("token", await consent(who, choices));
const refresh = ({ refresh_token }) =>
  post("token", { grant_type: "refresh_token", refresh_token });
const statusWith = async (token, where = gateway) =>
  (await where.as(token).postMcp({ jsonrpc: "2.0", id: 1, method: "tools/list" })).status;

for (const era of ["legacy", "modern"]) {
  test(`the ${era} SDK registers, a person signs in and agrees, and the tools work`, async (t) => {
    const person = await gateway.person(era);
    const [authProvider, page] = [provider(), await newPage(t, browser, phone)];
    const call = await connectByUrl(t, gateway, era, authProvider, page, async () => {
      await page.getByLabel("API key").fill(person.token);
      await page.press("Sign in");
      await page.sees(`Let <b>Editor</b> use Paddock as ${era}?`);
      await page.sees(callback);
      assert.equal(await page.getByLabel("Scope").inputValue(), "sandboxes");
      assert.deepEqual(await page.getByLabel("Scope").locator("option").allInnerTexts(), [
        "read-only",
        "sandboxes",
        "full",
      ]);
      await expectAccessible(page);
      assert.equal((await person.rest("GET", "/keys")).keys.length, 1);
      await page.press("Allow");
    });
    assert.equal((await call("sandbox_create", { name: era })).structuredContent.owner, era);

    // Calls that find their token expired at the same time all refresh it.
    const before = authProvider.kept.tokens;
    authProvider.kept.tokens = { ...before, access_token: "pda_expired" };
    for (const result of await Promise.all(
      [1, 2, 3].map(() => call("sandbox_exec", { sandbox: era, command: "echo hi" })),
    ))
      assert.equal(result.structuredContent.stdout, "hi\n");
    assert.notEqual(authProvider.kept.tokens.refresh_token, before.refresh_token);

    await page.goto(`${gateway.url}/#/keys`);
    await page.answer("Revoke", {}, page.row("OAuth client"));
    await assert.rejects(call("sandbox_list"));
  });

  test(`the ${era} SDK names itself by a document, and a link signs the person in`, async (t) => {
    const authProvider = provider({ clientMetadataUrl: `https://${documents}/client.json` });
    const page = await newPage(t, browser);
    const call = await connectByUrl(t, gateway, era, authProvider, page, async () => {
      await page.sees("Sign in first");
      await page.goto(await gateway.paddock("console"));
      await page.sees("Let Documented use Paddock as admin?");
      await page.sees(documents);
      await page.getByLabel("Scope").selectOption("read-only");
      await page.press("Allow");
    });
    assert.equal(authProvider.kept.client.client_id, `https://${documents}/client.json`);
    assert.match((await call("sandbox_create")).content[0].text, /yours is read-only/);
  });
}

test("after single sign-on, a person chooses among their workspaces", async (t) => {
  const own = await ownGateway(t).start();
  const { issuer } = await startProvider({
    clients: [
      {
        client_id: "paddock",
        token_endpoint_auth_method: "none",
        redirect_uris: [`${own.url}/auth/callback`],
      },
    ],
  });
  await own.stop();
  own.configure(`[oidc]\nissuer = "${issuer}"\nclient_id = "paddock"`);
  await own.start();
  const name = "both@example.com";
  await own.person(name, "sandboxes", "one");
  const page = await newPage(t, browser);
  const call = await connectByUrl(t, own, "modern", provider(), page, async () => {
    await page.press("Sign in with your company account");
    await passProvider(page, name);
    await page.getByLabel("Workspace").waitFor();
    await own.person(name, "full", "two");
    await own.person("someone", "full", "three");
    await page.reload();
    await page.getByLabel("Workspace").selectOption("two");
    assert.deepEqual(await page.getByLabel("Workspace").locator("option").allInnerTexts(), [
      "one",
      "two",
    ]);
    await page.press("Allow");
  });
  await call("sandbox_create", { name: "there" });
  assert.equal(
    (await (await own.person("lead", "admin", "two")).sandbox("there").get()).owner,
    name,
  );
});

test("a refusal goes back to the client, and the page cannot be framed", async (t) => {
  const page = await signedIn(t, browser, gateway);
  const consentPage = (await authorize({ client_id: await clientId(), state: "s&t" })).headers.get(
    "Location",
  );
  await page.goto(consentPage);
  await page.press("Refuse");
  await page.waitForURL(`${callback}?error=access_denied&state=s%26t&*`);
  await page.setContent(`<iframe src="${consentPage}"></iframe>`);
  assert.match(page.frames()[1].url(), /^chrome-error:/);
});

test("a bad request never sends the browser to a site", async () => {
  const client_id = await clientId();
  for (const [parameters, message] of [
    [{ client_id: "client_unknown" }, /no client/],
    [{ client_id, redirect_uri: `${callback}/more` }, /not registered/],
    [{ client_id, redirect_uri: "https://app.example:444/cb" }, /not registered/],
    [{ client_id, redirect_uri: "https://app.example/cb", code_challenge_method: "plain" }, /PKCE/],
    [{ client_id: `https://${unlisted}/client.json` }, /out of reach/],
    [{ client_id: `https://${documents}/large.json` }, /over 16 KiB/],
    [{ client_id: `https://${documents}/moved.json` }, /no JSON document/],
    [{ client_id: `https://${documents}/other.json` }, /no JSON document/],
    [{ client_id: `https://${documents}/a/../client.json` }, /not a plain/],
  ]) {
    const response = await authorize(parameters);
    assert.equal(response.status, 400);
    assert.match(await response.text(), message);
  }
  const location = async (parameters) =>
    (await authorize({ client_id, ...parameters })).headers.get("Location");
  assert.match(
    await location({ resource: "https://other.example/mcp" }),
    /\/cb\?error=invalid_target/,
  );
  assert.match(await location({ code_challenge: "" }), /\/cb\?error=invalid_request/);
  assert.match(await location({ redirect_uri: "http://127.0.0.1:1/cb" }), /#\/authorize\//);
});

test("a code is for one client and one use", async () => {
  const form = await consent(gateway);
  for (const change of [
    { code_verifier: "x" },
    { client_id: "client_other" },
    { redirect_uri: "https://app.example/cb" },
  ])
    assert.equal((await post("token", { ...form, ...change })).error, "invalid_grant");
  assert.equal(
    (await post("token", { ...form, resource: "https://other.example/mcp" })).error,
    "invalid_target",
  );
  const tokens = await post("token", form);
  assert.deepEqual(
    [tokens.expires_in, tokens.scope, await statusWith(tokens.access_token)],
    [3600, "sandboxes", 200],
  );
  assert.equal((await post("token", form)).error, "invalid_grant");
  assert.equal(await statusWith(tokens.access_token), 401);
});

test("neither a code that is sent twice at once nor a junk token revokes other keys", async () => {
  const bystander = await gateway.person("bystander");
  const form = await consent(gateway);
  const answers = await Promise.all([post("token", form), post("token", form)]);
  assert.deepEqual(answers.map(({ status }) => status).sort(), [200, 400]);
  assert.equal(await statusWith(answers.find(({ status }) => status === 200).access_token), 401);
  assert.equal((await post("revoke", { token: "junk" })).status, 200);
  assert.equal(await statusWith(bystander.token), 200);
});

test("a refresh token rotates across a crash, and an old one ends the grant", async () => {
  const first = await tokensOf(gateway);
  const second = await refresh(first);
  await gateway.crash();
  await gateway.start();
  const third = await refresh(second);
  assert.equal(await statusWith(third.access_token), 200);
  assert.equal((await refresh(second)).error, "invalid_grant");
  assert.deepEqual(
    [await statusWith(third.access_token), (await refresh(third)).error],
    [401, "invalid_grant"],
  );
  assert.match(await gateway.paddock("audit"), /a refresh token was used twice/);
});

test("only an access token is one, and only for this gateway's /mcp", async (t) => {
  const { access_token, refresh_token } = await tokensOf(gateway);
  const box = await gateway.create();
  const { token } = await box.rest("POST", "/token", { audience: `${gateway.url}/mcp` });
  for (const other of [token, `pda_${token}`, refresh_token, refresh_token.replace("pdr_", "pda_")])
    assert.equal(await statusWith(other), 401);
  assert.equal((await gateway.as(access_token).fetch("/v1/sandboxes")).status, 401);
  assert.equal(await statusWith(access_token, await ownGateway(t).start()), 401);
  assert.equal(await statusWith(access_token), 200);
  assert.equal((await post("revoke", { token: refresh_token })).status, 200);
  assert.match(
    (await gateway.as(access_token).postMcp("{}")).headers.get("WWW-Authenticate"),
    /error="invalid_token", resource_metadata=".*\/\.well-known\/oauth-protected-resource\/mcp", scope="sandboxes"/,
  );
});

test("a grant does no more than whoever gave it, and ends with them", async () => {
  const person = await gateway.person("leaver");
  await gateway.person("leaver", "admin", "elsewhere");
  await assert.rejects(consent(person, { scope: "admin" }), /more than you may/);
  await assert.rejects(consent(person, { workspace: "elsewhere" }), /more than you may/);
  const own = await tokensOf(person);

  const { key, id } = await person.rest("POST", "/keys");
  const agents = await tokensOf(gateway.as(key));
  await person.rest("DELETE", `/keys/${id}`);
  assert.deepEqual(
    [await statusWith(agents.access_token), await statusWith(own.access_token)],
    [401, 200],
  );
  const lender = gateway.as((await person.rest("POST", "/keys")).key);
  for (let count = 0; count < 10; count++) await tokensOf(lender);
  assert.match((await post("token", await consent(lender))).error_description, /10 clients/);
  await gateway.rest("DELETE", "/users/leaver");
  assert.deepEqual(
    [await statusWith(own.access_token), (await refresh(own)).error],
    [401, "invalid_grant"],
  );
});

test("registrations are checked and limited, and the metadata names the public URL", async (t) => {
  const own = await ownGateway(t, {
    settings: '[gateway]\npublic_url = "https://paddock.example.com"',
  }).start();
  const { resource, authorization_servers } = await (
    await own.fetch("/.well-known/oauth-protected-resource")
  ).json();
  assert.deepEqual(
    [resource, authorization_servers],
    ["https://paddock.example.com/mcp", ["https://paddock.example.com"]],
  );
  for (const redirect_uris of [[], ["javascript:alert(1)"], ["http://app.example/cb"], "x"])
    assert.equal(
      (await (await register(own, { redirect_uris })).json()).error,
      "invalid_redirect_uri",
    );
  const statuses = [];
  while (statuses.length < 21)
    statuses.push((await register(own, { redirect_uris: ["cursor://app/cb"] })).status);
  assert.deepEqual(statuses, [...Array(20).fill(201), 429]);
});
