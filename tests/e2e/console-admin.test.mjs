// The jobs of an administrator, in the console.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { after, test } from "node:test";
import { Webhook } from "standardwebhooks";
import { text } from "node:stream/consumers";
import { signedIn } from "./support/console.mjs";
import { writeFiles } from "./support/folders.mjs";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { connect } from "./support/mcp.mjs";
import { busybox } from "./support/oci.mjs";
import { startRegistry } from "./support/registry.mjs";
import { outside } from "./support/servers.mjs";
import { listen, until } from "./support/wait.mjs";
import { launchChromium } from "./support/web.mjs";

const registry = await startRegistry();
const loopback = 'egress = { allow = ["127.0.0.1"] }';
const gateway = sharedGateway({
  settings: `[webhooks]\n${loopback}\n[profiles.default]\n${loopback}`,
});
const browser = await launchChromium();
after(() => browser.close());

async function visit(t, route, where = gateway) {
  const page = await signedIn(t, browser, where);
  await page.goto(`${where.url}/#/${route}`);
  return page;
}

test("the first page shows what to paste, and says when the first call has arrived", async (t) => {
  const page = await signedIn(t, browser, gateway);
  await page.sees(`claude mcp add --scope user --transport http paddock ${gateway.url}/mcp`);
  assert.deepEqual(await page.locator("h3").allInnerTexts(), [
    "Claude Code",
    "Codex",
    "Cursor",
    "VS Code",
    "Gemini CLI",
    "Any other client",
  ]);
  const { call, close } = await connect(gateway, { era: "modern", transport: "http" });
  t.after(close);
  await call("sandbox_list");
  await page.getByRole("status").getByText("The first call has arrived.").waitFor();
});

test("a new item does not replace one of the same name", async (t) => {
  await gateway.rest("PUT", "/users/reader", { scope: "read-only" });
  const page = await visit(t, "people");
  await page.getByRole("button", { name: "New person" }).click();
  await page.getByLabel("Name").fill("Reader");
  await page.getByRole("button", { name: "Save" }).click();
  await page.sees("Reader exists already");
  const { users } = await gateway.rest("GET", "/users");
  assert.equal(users.find(({ name }) => name === "reader").scope, "read-only");
});

test("workspaces and people are added, limited and removed, and the audit shows it", async (t) => {
  const page = await visit(t, "people");
  await page.answer("New workspace", { Name: "acme" });
  await page
    .getByLabel("Workspace", { exact: false })
    .and(page.locator("select"))
    .selectOption("acme");
  await page.answer("New person", {
    Name: "lead@example.com",
    Scope: "admin",
    Running: "3",
    Disk: "1.5",
    Features: "none",
  });
  await page.answer("Edit", { "All sandboxes": "9" }, page.row("lead@example.com"));
  assert.deepEqual((await gateway.rest("GET", "/users", { workspace: "acme" })).users, [
    {
      name: "lead@example.com",
      scope: "admin",
      limits: { running: 3, total: 9, disk_bytes: 1.5e9, features: [] },
    },
  ]);
  await page.answer("New key", {}, page.row("lead@example.com"));
  const lead = gateway.as(await page.locator("dialog pre").innerText());
  assert.equal((await lead.rest("GET", "/workspaces")).workspace, "acme");
  await page.press("Close");
  await page.answer("Remove", {}, page.row("lead@example.com"));
  await assert.rejects(lead.list(), /not valid/);
  await page.answer("Remove", {}, page.row("acme"));
  await page.row("acme").waitFor({ state: "detached" });

  await page.follow("Audit");
  await page.row("user_delete").waitFor();
  await page.getByLabel("Action, or its beginning").fill("workspace");
  await page.row("user_delete").waitFor({ state: "detached" });
  assert.deepEqual(await page.locator("tbody td:nth-child(3)").allInnerTexts(), [
    "workspace_delete",
    "workspace_put",
  ]);
});

test("a sandbox is made from a built image, a repository, an environment and a volume", async (t) => {
  const folder = gateway.scratch();
  await gateway.shell(
    "git init -qb work repo && cd repo && echo hello >file && git add . && git commit -qm first && git update-server-info",
    folder,
  );
  const port = await listen(
    http.createServer(({ url }, response) => {
      const file = folder + url.split("?")[0].replace("/repo", "/repo/.git");
      return fs.existsSync(file)
        ? response.end(fs.readFileSync(file))
        : response.writeHead(404).end();
    }),
  );
  const page = await visit(t, "images");
  await page.answer("New image", {
    Name: "tools",
    Commands: "echo built >/opt/mark\necho in the log",
  });
  await page.locator("pre").getByText("in the log").waitFor();
  await page.getByRole("region", { name: "Builds" }).getByText("ok").waitFor();
  await page.follow("Volumes");
  await page.answer("New volume", { Name: "data", Size: "0.5" });
  await page.follow("Environments");
  await page.answer("New environment", { Name: "staging", Variables: "REGION=eu" });

  await page.follow("Sandboxes");
  const form = {
    Name: "made",
    Image: "tools",
    Environment: "staging",
    Volumes: "data:/data",
    Repository: `http://${outside}:${port}/repo`,
  };
  await page.answer("New sandbox", { ...form, Branch: "missing" });
  await page.sees(/could not be cloned.*missing/);
  await page.getByLabel("Branch").fill("work");
  await page.press("Create");
  await page.getByRole("heading", { name: "made" }).waitFor();
  const box = gateway.sandbox("made");
  assert.equal(
    await box.sh("cat /opt/mark file; echo $REGION; mountpoint -q /data"),
    "built\nhello\neu",
  );

  await page.answer("Resize", { CPUs: "0.5" });
  await page.answer("Change expiry", { Hours: "2" });
  await page.answer("Save as image", { Name: "saved" });
  const { resources, expires_at } = await box.get();
  assert.ok(resources.startsWith("0.5 CPUs") && expires_at);
  await box.delete();
  for (const [name, row] of [
    ["Images", "saved"],
    ["Volumes", "data"],
    ["Environments", "staging"],
  ]) {
    await page.follow(name);
    await page.answer("Delete", {}, page.row(row));
    await page.row(row).waitFor({ state: "detached" });
  }
});

test("a Dockerfile is built from a folder, and from what is typed", async (t) => {
  const long = `deep/${"ü".repeat(90)} #1.txt`;
  const folder = gateway.scratch();
  writeFiles(folder, {
    Dockerfile:
      "\uFEFFFROM base AS first\r\nARG WORD\r\nCOPY . /opt/app\r\nRUN /opt/app/greet $WORD >/opt/said\r\nFROM base\r\n",
    ".dockerignore": "*.key\r\n",
    "private.key": "hidden",
    greet: "#!/bin/sh\necho hello $1\n",
    [long]: "whole",
  });
  const page = await visit(t, "images");
  page.setDefaultTimeout(600_000);
  await page.answer("Build a Dockerfile", { Name: "app", Arguments: "WORD=a+b", Stage: "first" });
  await page.sees("Type a Dockerfile, or choose a folder that has one.");
  await page.getByLabel(/^Folder/).setInputFiles(folder);
  await page.sees(/sends 5 files .* with its .dockerignore/);
  await page.press("Build", page.locator("dialog"));
  await page.locator("dialog").waitFor({ state: "detached" });
  const runIn = (image, command) => gateway.paddock("run", "--image", image, command);
  assert.equal(
    await runIn("app", `cd /opt/app; cat ../said '${long}'; test ! -e private.key`),
    "hello a+b\nwhole",
  );

  await page.answer("Build a Dockerfile", { Name: "bare", Dockerfile: "FROM base\nCOPY greet /" });
  await page
    .getByRole("alert")
    .getByText(/greet.*not found/)
    .waitFor();
  await registry.push(gateway, "tiny", [[...busybox, { name: "pulled" }]], ["PATH=/bin"]);
  await page.getByLabel(/^Dockerfile/).fill(`FROM ${registry.inside}/tiny`);
  await page.press("Build", page.locator("dialog"));
  await page.locator("dialog").waitFor({ state: "detached" });
  assert.equal(await runIn("bare", "echo /pull*"), "/pulled");
  await page.getByRole("region", { name: "Builds" }).getByText("bare").first().waitFor();
});

test("a folder is refused from a browser that would have left out its .dockerignore", async (t) => {
  const page = await visit(t, "images");
  await page.evaluate("Object.defineProperty(navigator, 'vendor', { value: 'Apple' }) && true");
  await page.press("Build a Dockerfile");
  await page.getByLabel(/^Name/).fill("partial");
  const folder = writeFiles(gateway.scratch(), { Dockerfile: "FROM base\nCOPY . /" });
  await page.getByLabel(/^Folder/).setInputFiles(folder);
  await page.press("Build", page.locator("dialog"));
  await page.sees("leaves out a folder's hidden files");
});

test("a build that fails after its form was closed still says so", async (t) => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const port = await listen(http.createServer((_, response) => held.then(() => response.end())));
  const page = await visit(t, "images");
  await page.press("New image");
  await page.getByLabel(/^Name/).fill("late");
  await page.getByLabel(/^Commands/).fill(`curl -s ${outside}:${port}; exit 7`);
  await page.press("Build", page.locator("dialog"));
  await page.locator("dialog pre").getByText("step 1").waitFor();
  await page.press("Cancel");
  await page.follow("Volumes");
  release();
  await page.getByRole("dialog", { name: "That did not work" }).getByText(/\b7\b/).waitFor();
});

test("many sandboxes are stopped and deleted at once, but none that the filter hides", async (t) => {
  const kept = await gateway.create({ name: "kept" });
  await kept.fork({ name: "many", count: 4 });
  const page = await visit(t, "sandboxes");
  await page.getByLabel("Select all").check();
  await page.getByLabel("Filter sandboxes").fill("many");
  await page.press("Stop");
  await until(
    async () => (await gateway.list()).filter(({ status }) => status === "stopped").length === 4,
    "the stops",
  );
  await page.getByLabel("Select many-2").uncheck();
  await page.answer("Delete");
  assert.deepEqual(
    (await gateway.list()).map(({ name, status }) => `${name} ${status}`),
    ["kept running", "many-2 stopped"],
  );
});

test("a running call and a job in the background are stopped", async (t) => {
  const box = await gateway.create();
  await box.background("sleep 601");
  const stopped = assert.rejects(box.exec("echo begun; sleep 602"), /admin stopped this call/);
  const page = await visit(t, "activity");
  await page.getByRole("article").getByText("begun", { exact: true }).waitFor();
  await page.press("Stop the call");
  await stopped;
  await page.goto(`${gateway.url}/#/sandboxes/${box.name}/commands`);
  await page.answer("Kill", {}, page.row("sleep 601"));
  assert.equal((await box.exec("pgrep sleep")).stdout, "");
});

test("a webhook is added, and its deliveries are shown and sent again", async (t) => {
  const received = [];
  const port = await listen(
    http.createServer(async (request, response) => {
      received.push([await text(request), request.headers]);
      response.writeHead(received.length === 1 ? 410 : 204).end();
    }),
  );
  const page = await visit(t, "webhooks");
  await page.answer("New webhook", {
    Name: "alerts",
    URL: `http://127.0.0.1:${port}`,
    "sandbox.limit_hit": true,
  });
  const secret = await page.locator("dialog pre").innerText();
  await page.press("Close");
  await page.press("Send a test");
  await page.row("HTTP 410").getByText("failed").waitFor();
  await page.press("Send again");
  await page.row("HTTP 204").getByText("delivered").waitFor();
  assert.equal(new Webhook(secret).verify(...received[1]).type, "webhook.test");
});

test("in the morning, a sandbox that was deleted at night can be looked back on", async (t) => {
  const own = await ownGateway(t).start();
  const box = await own.create({ name: "nightly" });
  await box.sh("echo at night");
  await box.checkpoint("midnight");
  await until(async () => (await box.rest("GET", "/samples")).samples.length > 0, "a sample");
  await box.delete();
  await own.stop();
  await own.start();
  const page = await visit(t, "activity", own);
  await page.getByLabel("Filter calls").fill("AT NIGHT");
  await page.getByRole("article").getByText("at night", { exact: true }).waitFor();
  await page.follow("nightly");
  await page.sees("It has been deleted.");
  await page.row("checkpointed").getByText("midnight").waitFor();
  await page.getByRole("img", { name: "Disk over the last hour" }).waitFor();
});
