import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { Sandbox } from "@e2b/desktop";
import WebSocket from "ws";
import { certificate, secureServer } from "../e2e/support/servers.mjs";
import { until } from "../e2e/support/wait.mjs";
import { e2bGateway, sh, toLoopback, visit } from "./support.mjs";

let desktop, secure;
const gateway = e2bGateway(
  {
    settings: '[profiles.default]\negress = { default = "deny", allow = ["127.0.0.1"] }',
    async started() {
      desktop = await Sandbox.create({ resolution: [800, 600], timeoutMs: 900_000 });
    },
  },
  async () => {
    secure = await secureServer(await certificate(gateway), ({ headers }, response) =>
      response.end(`heard ${headers["x-added"]}`),
    );
  },
);

const windowOf = (program) =>
  until(
    () =>
      desktop.getApplicationWindows(program).then(
        ([id]) => id,
        () => false,
      ),
    `a window of ${program}`,
  );

test("it has its size, a screenshot and a mouse", async () => {
  assert.deepEqual(await desktop.getScreenSize(), { width: 800, height: 600 });
  const picture = Buffer.from(await desktop.screenshot());
  assert.deepEqual([picture.readUInt32BE(16), picture.readUInt32BE(20)], [800, 600]);
  await desktop.drag([500, 300], [520, 320]);
  assert.deepEqual(await desktop.getCursorPosition(), { x: 520, y: 320 });
  // xdotool waits for a quarter of a minute if the pointer is there already.
  for (const [index, click] of [
    "leftClick",
    "doubleClick",
    "middleClick",
    "rightClick",
  ].entries()) {
    await desktop[click](497 + index, 400);
    await desktop.press("escape");
  }
  await desktop.scroll();
  await desktop.wait(1);
  assert.deepEqual(await desktop.getCursorPosition(), { x: 500, y: 400 });
});

test("programs are launched, opened and typed into", async () => {
  await desktop.launch("xfce4-terminal");
  const terminal = await windowOf("xfce4-terminal");
  await until(async () => {
    await desktop.commands.run(`xdotool windowactivate --sync ${terminal}`);
    await desktop.write("echo typed >typed", { chunkSize: 25, delayInMs: 5 });
    await desktop.press("enter");
    return desktop.files.exists("typed");
  }, "the typed command");
  assert.match(await desktop.getWindowTitle(await desktop.getCurrentWindowId()), /Terminal/);
  await desktop.open("/home/user/typed");
  await windowOf("mousepad");
  await desktop.launch("google-chrome", "about:blank");
  await windowOf("chromium");
});

test("its browser trusts the proxy that adds a rule's headers", async () => {
  const headers = { "X-Added": "this" };
  await desktop.updateNetwork({ rules: { [secure]: [{ transform: { headers } }] } });
  const browser = "google-chrome --headless --user-data-dir=$(mktemp -d)";
  assert.match(await sh(desktop, `${browser} --dump-dom https://${secure}/`), /heard this/);
});

test("its stream serves the viewer and VNC, with a password if one is wanted", async () => {
  for (const [requireAuth, security] of [
    [false, 1],
    [true, 2],
  ]) {
    await desktop.stream.start({ requireAuth });
    const url = desktop.stream.getUrl();
    assert.match((await visit(url)).body, /noVNC/);
    const socket = new WebSocket(new URL("/websockify", url.replace("https", "wss")), toLoopback);
    const [version] = await once(socket, "message");
    socket.send(version);
    assert.deepEqual([...(await once(socket, "message"))[0]], [1, security]);
    socket.close();
    await desktop.stream.stop();
    await until(
      () => desktop.commands.run("pgrep -x x11vnc").then(() => false, Boolean),
      "its end",
    );
  }
  assert.equal(desktop.stream.getAuthKey().length, 16);
});
