// Watching agents, and working in a sandbox, from the console.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { after, afterEach, test } from "node:test";
import { signedIn } from "./support/console.mjs";
import { sharedGateway } from "./support/gateway.mjs";
import { connect } from "./support/mcp.mjs";
import { outside } from "./support/servers.mjs";
import { listen, until } from "./support/wait.mjs";
import { launchChromium } from "./support/web.mjs";

const open = await listen(http.createServer((_, response) => response.end()));
const gateway = sharedGateway({
  settings: `[profiles.default]\negress = { allow = ["127.0.0.1:${open}"] }\non_start = ["echo all set"]`,
});
const browser = await launchChromium();
after(() => browser.close());
afterEach(() => gateway.deleteAll());

const markup = "<img src=x onerror=alert(1)>";

async function visit(t, name, tab, args) {
  const box = await gateway.create({ name, wait: true, ...args });
  const page = await signedIn(t, browser, gateway);
  await page.follow("Sandboxes");
  await page.follow(name);
  await page.follow(tab);
  return { box, page };
}

test("an agent's calls appear live, with output that stays text, pictures and results", async (t) => {
  const page = await signedIn(t, browser, gateway);
  await page.sees("Waiting for the first call");
  const { call, raw, close } = await connect(gateway, { era: "modern", transport: "stdio" });
  t.after(close);
  const { name: sandbox } = await call("sandbox_create", { image: "data" });
  const detail = page.getByRole("article");
  const output = (text) =>
    detail
      .locator("figure", { hasText: /^Output/ })
      .getByText(text)
      .waitFor();

  const command = `echo '${markup}'; until [ -e go ]; do sleep 0.05; done; exit 3`;
  const running = call("sandbox_exec", { sandbox, command, env: { A: "confidential" } });
  await output(markup);
  await detail.getByText("working").waitFor();
  await page.getByRole("button", { name: /sandbox_exec/ }).click();
  await gateway.sandbox(sandbox).write("go", "");
  await running;
  await detail.getByText("exit 3", { exact: true }).waitFor();
  assert.equal(await page.locator("main img").count(), 0);
  assert.doesNotMatch(await page.content(), /confidential/);
  await page.getByRole("button", { name: /sandbox_exec/ }).click();

  const code = `import os, time, matplotlib.pyplot as plt
print("half" + "way")
while not os.path.exists("on"): time.sleep(0.05)
plt.plot([1, 2]); plt.show()`;
  const cell = raw("sandbox_python", { sandbox, code });
  await output("halfway");
  await page.getByRole("button", { name: /sandbox_python/ }).click();
  await gateway.sandbox(sandbox).write("on", "");
  await cell;
  await until(() => detail.locator("img").evaluate((image) => image.naturalWidth > 100), "a plot");

  await page.follow("History");
  await page.getByRole("searchbox").fill("HALFWAY");
  await page.row("until").waitFor({ state: "detached" });
  await page.press("Open", page.row("matplotlib"));
  await page.getByRole("dialog").getByText("halfway").waitFor();
});

test("a sandbox is created, forked, compared, restored, stopped and deleted", async (t) => {
  const page = await signedIn(t, browser, gateway);
  await page.follow("Sandboxes");
  await page.answer("New sandbox", { Name: "No Good" });
  await page
    .getByRole("alert")
    .getByText(/lowercase/i)
    .waitFor();
  await page.keyboard.press("Escape");
  await page.answer("New sandbox", { Name: "trunk" });
  await page.sees(/memory survive sleep/);
  await page.getByRole("img", { name: /Memory over/ }).waitFor();
  await page.answer("Keep awake", { Reason: "a slow download" });
  await page.sees("a slow download");

  const trunk = gateway.sandbox("trunk");
  await trunk.write("note", "old\n");
  await page.answer("Checkpoint", { Name: "early" });
  await trunk.write("note", "new\n");
  await page.follow("Forks");
  const early = page.getByRole("group", { name: "Checkpoint early" });
  await page.answer("Fork", { Name: "twig" }, early);
  const twig = page.locator("li li", { has: early }).getByRole("group", { name: "twig" });
  await page.press("Compare", twig);
  await page.locator(".patch .removed", { hasText: "-old" }).waitFor();
  await page.answer("Restore", {}, early);
  await page.sees("No differences");
  assert.equal(await trunk.sh("cat note"), "old");

  await page.press("Stop");
  await trunk.reaches("stopped");
  await page.answer("Delete");
  await page.row("a deleted one").waitFor();
  assert.deepEqual(
    (await gateway.list()).map(({ name }) => name),
    ["twig"],
  );
});

test("the terminal takes keys and a size, and its shell ends with it", async (t) => {
  const { box, page } = await visit(t, "shell", "Terminal");
  await page.sees("root@shell");
  await page.keyboard.type("echo é$((6 * 7))\n");
  await page.sees("é42");
  await page.keyboard.type("while :; do stty size >size; sleep 0.05; done\n");
  const columns = async () => Number((await box.exec("cat size")).stdout.split(" ")[1]);
  const wide = await until(columns, "a size");
  await page.setViewportSize({ width: 900, height: 600 });
  await until(async () => (await columns()) < wide, "a smaller size");
  await page.keyboard.press("Shift+Escape");
  assert.equal(await page.locator(":focus").textContent(), "New shell");
  await page.follow("Overview");
  await box.until("! pgrep -f '^bash -l$'");
});

test("files are listed, read, uploaded, downloaded and deleted", async (t) => {
  const { box, page } = await visit(t, "files", "Files");
  await page.sees("This folder is empty");
  await box.write("deep/a #1?.txt", markup);
  const buffer = Buffer.from([0, 255, 1, 254]);
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "a&b.bin", mimeType: "x/y", buffer });
  const downloading = page.waitForEvent("download");
  await page.press("Download", page.row("a&b.bin"));
  const download = await downloading;
  assert.deepEqual(
    [download.suggestedFilename(), fs.readFileSync(await download.path())],
    ["a&b.bin", buffer],
  );
  await page.press("deep/");
  await page.press("a #1?.txt");
  await page.getByRole("dialog").getByText(markup).waitFor();
  await page.press("Close");
  await page.answer("New folder", { Name: "new one" });
  await page.answer("Delete", {}, page.row("a #1?.txt"));
  assert.equal(await box.sh("ls -F deep"), "new one/");
});

test("logs, connections, shares, links and the desktop are shown", async (t) => {
  const { box, page } = await visit(t, "site", "Logs", { desktop: true });
  await page.sees("all set");
  await box.exec(
    `for port in ${open} ${open} 1; do curl -s ${outside}:$((port == 1 ? 9 : port)); done`,
  );
  await page.follow("Network");
  assert.match(await page.row(`:${open}`).innerText(), /connected\s+2/);
  assert.match(await page.row(":9 was").innerText(), /blocked\s+1/);
  await page.press("Allow 127.0.0.1:9");
  await page.sees("Allowed now");
  assert.deepEqual((await box.get()).allow, ["127.0.0.1:9"]);

  await page.follow("Sharing");
  await page.answer("Share a port", { Port: "8000", Access: "public" });
  await page.press("Close", page.row("8000"));
  await page.row("8000").waitFor({ state: "detached" });
  await box.write("report.txt", "the report");
  await page.answer("Link a file", { Path: "report.txt", Keep: true });
  const url = await page.getByRole("dialog").getByRole("link").getAttribute("href");
  assert.equal(await (await fetch(url)).text(), "the report");
  await page.press("Close", page.getByRole("dialog"));
  await page.row("report.txt").waitFor();

  await page.follow("Desktop");
  await until(
    () => page.getByAltText("The desktop").evaluate((image) => image.naturalWidth > 800),
    "a screenshot",
  );
  const opening = page.waitForEvent("popup");
  await page.follow("Take the mouse and keyboard");
  await (await opening).locator("canvas").waitFor();
});

test("it holds a bounded page with 1,000 sandboxes and a flood of calls, on a narrow screen", async (t) => {
  const box = await gateway.create();
  const page = await signedIn(t, browser, gateway, { viewport: { width: 380, height: 700 } });
  const fits = () => page.evaluate("document.documentElement.scrollWidth <= innerWidth");
  for (let count = 0; count < 700; ++count) await box.get();
  await box.sh("echo the last");
  await page.getByRole("button", { name: /the last/ }).waitFor();
  assert.equal(await page.getByRole("listitem").count(), 500);
  assert.ok(await fits());

  const [one] = await gateway.list();
  const sandboxes = Array.from({ length: 1000 }, (_, n) => ({
    ...one,
    id: `sbx_${n}`,
    name: `n${n}`,
  }));
  await page.route("**/v1/sandboxes?", (route) =>
    route.fulfill({ json: { sandboxes, profiles: [] } }),
  );
  await page.getByRole("button", { name: "Menu" }).click();
  await page.follow("Sandboxes");
  await page.sees("Show more of 1,000");
  assert.equal(await page.getByRole("row").count(), 101);
  await page.getByRole("searchbox").fill("n123");
  await page.row("n123").waitFor();
  assert.ok(await fits());
});
