// Requests to host names that only the gateway knows, and a real browser.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { chromium } from "playwright-core";

export const onLoopback = {
  lookup: (_name, options, done) =>
    options.all ? done(null, [{ address: "127.0.0.1", family: 4 }]) : done(null, "127.0.0.1", 4),
};

export function begin(url, options) {
  return (url.startsWith("https") ? https : http).request(url, {
    ...onLoopback,
    agent: false,
    ...options,
  });
}

// Resolves to the response once its head has come.
export async function open(url, { body, ...options } = {}) {
  const request = begin(url, options).end(body);
  const [response] = await once(request, "response");
  request.on("error", () => {}); // From now on the response reports it.
  return response;
}

export async function get(url, options) {
  const response = await open(url, options);
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

export function launchChromium() {
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  // Nothing but loopback can be reached, whatever the browser tries by itself.
  const args = [
    "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ];
  return chromium.launch({ executablePath, args });
}

export async function newPage(t) {
  const browser = await launchChromium();
  t.after(() => browser.close());
  return browser.newPage();
}
