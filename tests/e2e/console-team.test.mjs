// Signing in to the console, and its pages for a team.
import assert from "node:assert/strict";
import http from "node:http";
import { after, test } from "node:test";
import { newPage, passProvider, signedIn } from "./support/console.mjs";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { startProvider } from "./support/oauth.mjs";
import { loopbackConnections, relay, upstream, words } from "./support/upstream.mjs";
import { listen } from "./support/wait.mjs";
import { launchChromium } from "./support/web.mjs";

const site = `127.0.0.1:${await listen(http.createServer((_, response) => response.setHeader("Content-Type", "text/plain").end("a page")))}`;
const gateway = sharedGateway({
  settings: `${loopbackConnections}[web.fetch]\negress = { allow = ["${site}"] }\nconfirm = ["${site}"]`,
});
const browser = await launchChromium();
after(() => browser.close());

async function visit(t, name) {
  const page = await signedIn(t, browser, gateway);
  await page.follow(name);
  return page;
}

test("a link signs in once, as the person who asked, and signing out ends its key", async (t) => {
  const person = await gateway.person("viewer");
  const link = await person.paddock("console");
  const [first, second] = [await newPage(t, browser), await newPage(t, browser)];
  await first.goto(link);
  await first.sees("default · full");
  assert.doesNotMatch(first.url(), /invitation/);
  assert.deepEqual(await first.context().cookies(), []);
  await second.goto(link);
  await second.sees(/has been used/);

  const asked = new Promise((resolve) =>
    first.once("dialog", (dialog) => dialog.dismiss().then(() => resolve(dialog.message()))),
  );
  await first.goto(await (await gateway.person("sender")).paddock("console"));
  assert.match(await asked, /Switch to sender/);
  await first.sees("viewer");

  const key = await first.evaluate("localStorage['paddock-key']");
  await first.press("Sign out");
  await first.getByLabel("API key").fill(person.token);
  await assert.rejects(gateway.as(key).list(), /not valid/);
  await first.keyboard.press("Enter");
  await first.sees("default · full");

  const late = await person.paddock("console");
  await gateway.rest("DELETE", `/keys/${person.keyId}`);
  await first.getByLabel("API key").waitFor();
  await second.goto(late);
  await second.sees(/not valid/);
  await assert.rejects(
    (await gateway.person("agent", "sandboxes")).rest("POST", "/console-links"),
    /needs the scope full/,
  );
});

test("a team signs in through its provider", async (t) => {
  const own = await ownGateway(t).start();
  const provider = await startProvider({
    clients: [
      {
        client_id: "paddock",
        token_endpoint_auth_method: "none",
        redirect_uris: [`${own.url}/auth/callback`],
      },
    ],
  });
  await own.stop();
  own.configure(
    `[oidc]\nissuer = "${provider.issuer}"\nclient_id = "paddock"\nworkspace = "default"\ndomains = ["example.com"]`,
  );
  await own.start();
  const page = await newPage(t, browser);
  await page.goto(own.url);
  await page.press("Sign in with your company account");
  await passProvider(page, "new@example.com");
  await page.sees("new@example.com");
  await page.sees("Waiting for the first call");
});

test("a shared page can neither call the API nor frame the console", async (t) => {
  const box = await gateway.create({
    services: [{ name: "web", command: "python3 -m http.server 8000", port: 8000 }],
    wait: true,
  });
  const page = await signedIn(t, browser, gateway);
  await page.goto((await box.rest("POST", "/shares", { port: 8000 })).url);
  await page.evaluate(
    `fetch("${gateway.url}/v1/sandboxes/${box.name}/stop", { method: "POST", mode: "no-cors", credentials: "include" })`,
  );
  assert.equal((await box.get()).status, "running");
  assert.equal(await page.evaluate("localStorage.length"), 0);
  const policy = (await fetch(gateway.url)).headers.get("Content-Security-Policy");
  assert.match(policy, /default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
});

test("a connection is made, signed in to, narrowed and removed", async (t) => {
  const url = await upstream({
    "tools/call": (_, { headers }) => words(`${headers["x-key"] === "the-token"}`),
  });
  const page = await visit(t, "Connections");
  await page.answer("New connection", {
    Name: "notes",
    URL: url,
    "Sign-in": "custom-header",
    Header: "X-Key",
  });
  await page.answer("Sign in", { Token: "the-token" }, page.row("notes"));
  assert.equal(await relay(await gateway.create(), "notes"), "true");
  await page.press("Test", page.row("notes"));
  await page.getByRole("dialog").getByText("only").waitFor();
  await page.press("Close");
  await page.answer("Edit", { "Allowed tools": "one, two" }, page.row("notes"));
  await page.answer("New connection", { Name: "local", Transport: "stdio", Command: "cat" });
  await page.answer("Add", {}, page.row("linear"));
  const saved = Object.fromEntries(
    (await gateway.rest("GET", "/connections")).connections.map((one) => [one.name, one]),
  );
  assert.deepEqual(
    [saved.notes.tools, saved.notes.signed_in, saved.local.command, saved.linear.auth],
    [["one", "two"], true, "cat", "browser-oauth"],
  );
  await page.answer("Remove", {}, page.row("notes"));
  await page.row("notes").waitFor({ state: "detached" });
});

test("an OAuth sign-in to a connection comes back to the console", async (t) => {
  const provider = await startProvider({
    scopes: ["offline_access", "read"],
    features: {
      registration: { enabled: true },
      resourceIndicators: { getResourceServerInfo: (_, audience) => ({ scope: "read", audience }) },
    },
  });
  const url = await upstream({}, ({ url: route }, response) =>
    route.startsWith("/.well-known/")
      ? void response.end(
          JSON.stringify({
            resource: url,
            authorization_servers: [provider.issuer],
            scopes_supported: ["read"],
          }),
        )
      : void response.writeHead(401).end(),
  );
  const page = await visit(t, "Connections");
  await page.answer("New connection", { Name: "tracker", URL: url, "Sign-in": "browser-oauth" });
  await page.answer("Sign in", {}, page.row("tracker"));
  await passProvider(page, "someone");
  await page.row("tracker").getByText("signed in", { exact: true }).waitFor();
});

test("secrets, keys and hosts are managed", async (t) => {
  const page = await visit(t, "Secrets");
  await page.answer("New secret", {
    Name: "API",
    Value: "never-shown",
    Hosts: "api.example.com",
    "temp-file": true,
  });
  assert.match(await page.row("api.example.com").innerText(), /proxy, temp-file/);
  assert.equal(
    await page.row("agent-turn").getByRole("img").first().getAttribute("aria-label"),
    "allowed",
  );
  await page.answer("Delete", {}, page.row("api.example.com"));
  await page.sees("The vault is empty");

  await page.follow("Keys");
  await page.answer("New key", { "What it is for": "nightly" });
  const holder = gateway.as(await page.locator("dialog pre").innerText());
  await holder.list();
  await page.press("Close");
  await page.answer("Revoke", {}, page.row("nightly"));
  await assert.rejects(holder.list(), /not valid/);

  await page.follow("Hosts");
  await page.answer("New host", { Name: "builds" });
  await page.sees(/paddock operator/);
  await page.press("Close");
  await page.press("Drain", page.row("offline"));
  await page.row("draining").waitFor();
});

test("a fetch is confirmed, a skill released, and usage shown, by keyboard too", async (t) => {
  const fetchPage = () => gateway.rest("POST", "/web/fetch", { url: `http://${site}/` });
  assert.ok((await fetchPage()).confirmation);
  const page = await visit(t, "Fetches 1");
  await page.getByRole("button", { name: "Allow" }).focus();
  await page.keyboard.press("Enter");
  await page.sees("Nothing is waiting");
  assert.equal((await fetchPage()).text, "a page");

  const box = await gateway.create({ name: "learner" });
  const { execution_id } = await box.exec("echo learnt");
  await gateway.rest("POST", "/skill-candidates", {
    skill_key: "greet",
    source_execution_ids: [execution_id],
  });
  await page.follow("Skills");
  await page.press("Replay");
  await page.sees("It passed");
  await page.keyboard.press("Escape");
  await page.answer("Promote", { Stage: "stable" });
  await page.press("Read");
  await page.getByRole("dialog").getByText("echo learnt").waitFor();
  await page.keyboard.press("Escape");

  await page.follow("Usage");
  await page.row("learner").first().waitFor();
  await page.getByRole("region", { name: "Stored now" }).getByText("saved memory").waitFor();
  await page.getByRole("region", { name: "The largest" }).getByText("learner").waitFor();
});
