// The browser and the desktop.
import assert from "node:assert/strict";
import http from "node:http";
import { test } from "node:test";
import { chromium } from "playwright-core";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { connect } from "./support/mcp.mjs";
import { listen, until } from "./support/wait.mjs";
import { get, newPage } from "./support/web.mjs";

// No browser in these tests can reach anything outside its sandbox.
const closed = '[profiles.default]\negress = { default = "deny" }';
const gateway = sharedGateway({ settings: closed });

async function withForm(args = { browser: true }) {
  const box = await gateway.create({
    ...args,
    services: [{ name: "web", command: "python3 -m http.server", port: 8000 }],
    wait: true,
  });
  await box.write(
    "index.html",
    "<title>Form</title><input aria-label=First><input aria-label=Last>",
  );
  return box;
}
const drive = (box, commands, more) => box.rest("POST", "/browser", { commands, ...more });
async function said(box, ...commands) {
  const { success, steps } = await drive(box, commands);
  assert.ok(success, JSON.stringify(steps));
  return steps.at(-1).stdout.trim();
}

test("a fork keeps the open page with its half-filled form, and so does sleep", async () => {
  const box = await withForm();
  assert.match(
    await said(box, "agent-browser open http://localhost:8000", "snapshot -i"),
    /textbox "First" \[ref=e1]/,
  );
  await said(box, `fill @e1 'a "b" $HOME; c > d'`);
  const fork = await box.fork();
  await said(fork, "fill @e2 forked");
  await box.rest("POST", "/sleep");
  for (const [one, last] of [
    [fork, "forked"],
    [box, ""],
  ]) {
    assert.deepEqual(
      [await said(one, "get value @e1"), await said(one, "get value @e2")],
      ['a "b" $HOME; c > d', last],
    );
  }
  assert.equal(await box.sh("agent-browser get title"), "Form");
  await Promise.all([box.delete(), fork.delete()]);
});

test("screenshots land in the workspace and come back as images", async (t) => {
  const { raw, close } = await connect(gateway, { era: "legacy", transport: "stdio" });
  t.after(close);
  const box = await withForm();
  const { content } = await raw("sandbox_browser", {
    sandbox: box.name,
    commands: ["open file:///workspace/index.html", "screenshot", "screenshot 'my page.png'"],
  });
  assert.deepEqual(
    content.map(({ type }) => type),
    ["text", "image", "image"],
  );
  assert.equal(await box.sh("ls *.png | wc -l; base64 -w0 'my page.png'"), `2\n${content[2].data}`);
  await box.delete();
});

test("a failure ends the steps unless told otherwise, and a timeout spares the page", async () => {
  const box = await withForm();
  const codes = async (more) =>
    (await drive(box, ["open http://localhost:8000", "click @e99", "get title"], more)).steps.map(
      (step) => step.exit_code,
    );
  const slow = await drive(box, ["open http://localhost:8000", "wait 6000", "get title"], {
    timeout_seconds: 5,
  });
  assert.deepEqual([slow.timed_out, slow.steps.at(-1).exit_code], [true, -1]);
  assert.equal(await said(box, "get title"), "Form");
  assert.deepEqual(
    [await codes(), await codes({ stop_on_error: false })],
    [
      [0, 1],
      [0, 1, 0],
    ],
  );
  await assert.rejects(drive(box, ["open x", "fill @e1 'a"]), /quote is not closed/);
  await box.delete();
});

test("a crashed browser is restarted, and the answer says so", async () => {
  const box = await withForm();
  await said(box, "open http://localhost:8000");
  await box.sh("pkill -9 chromium; while pgrep -r R,S,D chromium; do sleep 0.02; done");
  const again = await drive(box, ["open http://localhost:8000", "get title"]);
  assert.deepEqual([again.steps[1].stdout, /was restarted/.test(again.note)], ["Form\n", true]);
  await said(box, "close");
  assert.doesNotMatch((await drive(box, ["open http://localhost:8000"])).note ?? "", /restarted/);
  await box.delete();
});

test("the end of another session is not taken for a crash", async () => {
  const box = await withForm();
  const commands = [
    "open http://localhost:8000",
    "--session b open about:blank",
    "--session b close",
    "get title",
  ];
  assert.equal((await drive(box, commands)).steps[3].stdout, "Form\n");
  await box.delete();
});

test("the browser obeys the egress policy", async () => {
  let requests = 0;
  const port = await listen(http.createServer((_, response) => response.end(String(++requests))));
  const box = await withForm();
  const { success, note } = await drive(box, [`open http://host.paddock.internal:${port}`]);
  assert.deepEqual([success, requests], [false, 0]);
  assert.match(note, new RegExp(`${port} was blocked`));
  await box.delete();
});

test("Playwright attaches over CDP, with a key", async () => {
  const box = await withForm();
  await said(box, "open http://localhost:8000");
  const url = `${gateway.url.replace("http", "ws")}/v1/sandboxes/${box.name}/cdp`;
  await assert.rejects(chromium.connectOverCDP(url), /401/);
  const browser = await chromium.connectOverCDP(url, {
    headers: { Authorization: `Bearer ${gateway.token}` },
  });
  const page = browser
    .contexts()[0]
    .pages()
    .find((one) => one.url().includes("8000"));
  await page.getByLabel("First").fill("from outside");
  await browser.close();
  assert.equal(await said(box, "get value input"), "from outside");
  await box.delete();
});

test("a sandbox without them says how to get a browser or a desktop", async () => {
  const box = await gateway.create();
  await assert.rejects(drive(box, ["open x"]), /no browser.*profile browser-python/);
  await assert.rejects(
    box.rest("POST", "/desktop", { action: "screenshot" }),
    /no desktop.*desktop set to true/,
  );
  await gateway.paddock("image", "save", box.name, "own");
  await assert.rejects(gateway.create({ image: "own", browser: true }), /has no browser/);
});

test("a workspace's default gives a browser, unless the creator says otherwise", async (t) => {
  const own = await ownGateway(t, {
    settings: `${closed}\n[workspaces.default]\nbrowser = true`,
  }).start();
  const images = [];
  for (const args of [{}, { browser: false }, { image: "base" }, { desktop: true }])
    images.push((await own.create(args)).image);
  assert.deepEqual(images, ["browser", "base", "base", "desktop"]);
});

test("the desktop takes clicks, text, keys, the wheel and drags, forks, and shows in noVNC", async (t) => {
  const box = await gateway.create({ desktop: true });
  const act = (action, operands, one = box) =>
    one.rest("POST", "/desktop", { action, ...operands });
  const { images, url } = await act("click", { x: 200, y: 200 });
  const picture = Buffer.from(images[0].data, "base64");
  assert.deepEqual([picture.readUInt32BE(16), picture.readUInt32BE(20)], [1280, 800]);
  await act("type", { text: "echo -- 'typed $x' >/work/typedx" });
  const fork = await box.fork();
  for (const one of [box, fork]) {
    await act("key", { key: "backspace enter" }, one);
    await one.until(`grep -qx -- '-- typed $x' typed`);
  }
  await fork.delete();

  await act("type", { text: "printf '\\e[?1000h\\e[?1006h'; stty raw; cat >/work/mouse\n" });
  await box.until("[ -e mouse ]");
  await act("scroll", { x: 200, y: 200, direction: "up", amount: 2 });
  await act("drag", { x: 100, y: 100, to_x: 400, to_y: 300 });
  await box.until("grep -q m mouse");
  const events = [...(await box.sh("cat mouse")).matchAll(/<(\d+);(\d+);\d+(.)/g)];
  assert.deepEqual(
    events.map((event) => event[1] + event[3]),
    ["64M", "64M", "0M", "0m"],
  );
  assert.ok(Number(events[3][2]) > Number(events[2][2]) + 20);
  await assert.rejects(act("drag", { x: 1, y: 1 }), /needs x, y, to_x and to_y/);
  await act("key", { key: "exec touch" });

  assert.equal((await get(new URL(url).origin)).status, 401);
  const page = await newPage(t);
  await page.goto(url);
  await until(
    async () => (await page.locator("#noVNC_container canvas").getAttribute("width")) === "1280",
    "the picture",
  );
});
