// Webhooks, and the hook that runs before a stop.
import assert from "node:assert/strict";
import http from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { Webhook } from "standardwebhooks";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { certificate, credentialOf, secureServer } from "./support/servers.mjs";
import { listen, until } from "./support/wait.mjs";

const allowed = '[webhooks]\negress = { allow = ["127.0.0.1"] }';
const pushed = [];
let remote;
const gateway = sharedGateway({}, async () => {
  remote = await secureServer(await certificate(gateway), async (request, response) => {
    pushed.push(`${credentialOf(request)} ${await text(request)}`);
    response.end();
  });
  gateway.configure(`${allowed}
[web.fetch]
confirm = ["docs.invalid"]
[profiles.gated]
memory = "64MiB"
on_create = "until [ -e go ]; do sleep 0.02; done"
[profiles.broken]
on_create = "echo what it printed; false"
[profiles.pushing]
egress = { allow = ["127.0.0.1"] }
workdir = "app"
on_stop = [{ command = 'curl -fsS -u me:$TOKEN -d "$PADDOCK_SANDBOX $(cat work)" https://${remote}', secrets = ["TOKEN"] }]
[profiles.waiting]
on_stop = ["touch began; until [ -e go ]; do sleep 0.02; done"]
[profiles.slow]
on_stop = ["echo ran >>log; [ -e fine ] || { echo no remote >&2; exit 3; }", "sleep 600"]
on_stop_timeout = "1s"
${example("profiles.md", "Before a stop", "toml")}`);
});

// `answer` gives the status for the nth request.
async function receiver(answer = () => 200) {
  const requests = [];
  const server = http.createServer(async (request, response) => {
    requests.push([await text(request), request.headers]);
    response.writeHead(await answer(requests.length)).end();
  });
  return { requests, url: `http://127.0.0.1:${await listen(server)}/hook` };
}

async function watch(t, who = gateway, events) {
  const { requests, url } = await receiver();
  const { secret } = await who.rest("PUT", "/webhooks/watcher", { url, events });
  t.after(() => who.rest("DELETE", "/webhooks/watcher"));
  const all = () => requests.map((request) => new Webhook(secret).verify(...request));
  return { all, next: (type) => until(() => all().find((event) => event.type === type), type) };
}

test("a sandbox's whole life arrives in order, signed", async (t) => {
  const { all, next } = await watch(t);
  const box = await gateway.create({ profile: "gated", labels: { ticket: "7" } });
  await box.sh("touch go");
  await next("sandbox.ready");
  await box.rest("POST", "/sleep");
  await box.exec("python3 -c 'bytearray(200 << 20)'");
  await box.stop();
  await box.rest("PUT", "/expiry", { ttl_seconds: 1 });
  const { data, timestamp } = await next("sandbox.deleted");
  assert.equal(
    all()
      .map(({ type }) => type.split(".")[1])
      .join(" "),
    "created ready slept woke limit_hit stopped expiring deleted",
  );
  assert.deepEqual(
    [data.workspace, data.sandbox.id, data.sandbox.labels, data.detail],
    ["default", box.id, { ticket: "7" }, "It expired."],
  );
  assert.ok(Date.parse(timestamp) > Date.parse(box.created_at));
});

test("a webhook gets only its workspace's events of the types that it wants", async (t) => {
  const other = await gateway.person("lead", "admin", "other");
  const { all, next } = await watch(t, other, ["sandbox.failed", "fetch.waiting"]);
  await gateway.create({ profile: "broken", wait: true });
  await other.create({ profile: "broken", name: "theirs", wait: true });
  const { confirmation } = await other.rest("POST", "/web/fetch", {
    url: "https://docs.invalid/page",
  });
  assert.deepEqual((await next("fetch.waiting")).data.confirmation, confirmation);
  assert.deepEqual(
    all().map(({ type, data }) => [type, data.sandbox?.name]),
    [
      ["sandbox.failed", "theirs"],
      ["fetch.waiting", undefined],
    ],
  );
  assert.doesNotMatch(JSON.stringify(all()), /what it printed/);
});

test("a delivery is tried again after a crash, under the same id", async (t) => {
  const own = await ownGateway(t, { settings: allowed }).start();
  const [failing, hanging] = [
    await receiver((count) => (count === 1 ? 500 : 200)),
    await receiver(() => new Promise(() => {})),
  ];
  await own.rest("PUT", "/webhooks/hanging", { url: hanging.url });
  const script = example("webhooks.md", "Webhooks").replace(
    "https://hooks.example.com/paddock",
    failing.url,
  );
  const secret = (await own.shell(script)).split("\n")[0];
  await (await own.create()).delete();
  const latest = async () => (await own.rest("GET", "/webhooks/alerts/deliveries")).deliveries[0];
  await until(async () => (await latest())?.result === "HTTP 500", "the first attempt");
  await own.crash();
  await own.start();
  await until(async () => (await latest()).status === "delivered", "the second attempt");
  assert.deepEqual(
    failing.requests.map(([, headers]) => headers["webhook-id"]),
    Array(2).fill((await latest()).id),
  );
  assert.equal(new Webhook(secret).verify(...failing.requests[1]).type, "sandbox.deleted");
  assert.match(
    await own.paddock("webhook", "deliveries", "alerts"),
    /sandbox.deleted.*delivered +2 +HTTP 200/,
  );
  assert.doesNotMatch(await own.paddock("webhook", "ls", "--json"), /whsec_/);
});

test("only an administrator sets the address, and only one that the settings allow", async (t) => {
  const { url } = await receiver();
  const put = (who, args) => who.rest("PUT", "/webhooks/mine", { url, ...args });
  await assert.rejects(put(await gateway.person("member")), /needs the scope admin/);
  await assert.rejects(put(gateway, { events: ["sandbox.raedy"] }), /sandbox.ready/);
  await assert.rejects(put(gateway, { url: "file:///etc/passwd" }), /not an http or https URL/);
  await assert.rejects(put(await ownGateway(t).start()), /loopback.*\[webhooks]/);
});

test("on_stop pushes work before a stop and before an expiry, also of a sandbox that sleeps", async () => {
  await gateway.rest("PUT", "/secrets/TOKEN", { value: "the-token", hosts: [remote] });
  const make = async (name, args) => {
    const box = await gateway.create({ name, profile: "pushing", wait: true, ...args });
    await box.write("work", "done");
    return box;
  };
  const stopped = await make("stopped");
  await stopped.rest("POST", "/sleep");
  assert.deepEqual(pushed, []);
  await Promise.all([stopped.stop(), stopped.stop()]);
  await stopped.stop();

  const [deleted, paused] = [await make("deleted"), await make("paused", { on_expiry: "stop" })];
  await deleted.rest("POST", "/sleep");
  for (const box of [stopped, deleted, paused])
    await box.rest("PUT", "/expiry", { ttl_seconds: 1 });
  await paused.reaches("stopped");
  await until(
    async () => (await gateway.list()).every(({ id }) => id !== deleted.id && id !== stopped.id),
    "the expiries",
  );
  assert.deepEqual(pushed.sort(), [
    "the-token deleted done",
    "the-token paused done",
    "the-token stopped done",
  ]);
});

test("on_stop runs before a sandbox that was kept for too long is deleted", async () => {
  const person = await gateway.person("brief");
  await gateway.rest("PUT", "/users/brief", { limits: { keep_seconds: 1 } });
  const box = await person.create({ name: "unused", profile: "pushing", wait: true });
  await box.write("work", "old");
  await box.rest("POST", "/sleep");
  await until(async () => (await person.list()).length === 0, "the deletion");
  assert.equal(pushed.at(-1), "the-token unused old");
});

test("sandboxes that expire together under a limit all get their hooks", async () => {
  const person = await gateway.person("limited");
  const names = ["a", "b", "c", "d"].map((letter) => `limited-${letter}`);
  for (const name of names) {
    const box = await person.create({ name, profile: "pushing", wait: true });
    await box.write("work", "done");
    await box.rest("POST", "/sleep");
  }
  await gateway.rest("PUT", "/users/limited", { limits: { running: 1, keep_seconds: 1 } });
  await until(async () => (await person.list()).length === 0, "the deletions");
  assert.deepEqual(
    pushed.slice(-4).sort(),
    names.map((name) => `the-token ${name} done`),
  );
});

test("a use during the hooks saves a sandbox that was unused", async () => {
  const person = await gateway.person("returning");
  const box = await person.create({ profile: "waiting" });
  await box.rest("POST", "/sleep");
  await gateway.rest("PUT", "/users/returning", { limits: { keep_seconds: 1 } });
  await until(async () => (await person.list())[0].status === "running", "the hook");
  await box.sh("touch go");
  await until(async () => {
    const { entries } = await box.rest("GET", "/timeline", { events_only: true });
    return entries.some(({ event }) => event === "stop_hook");
  }, "the hook's end");
  assert.equal(await box.sh("ls"), "began\ngo");
  await box.delete();
});

test("a stop can be cancelled while its hooks run", async () => {
  const box = await gateway.create({ profile: "waiting" });
  const stopping = assert.rejects(box.stop(), /cancelled|stopped/);
  await box.until("[ -e began ]");
  const { calls } = await gateway.rest("GET", "/activity", { query: "sandbox_stop" });
  await gateway.rest("POST", `/activity/${calls.at(-1).id}/cancel`);
  await stopping;
  assert.equal((await box.get()).status, "running");
});

test("a hook that fails or overruns is reported, and does not prevent the stop", async () => {
  const box = await gateway.create({ profile: "slow" });
  const first = await box.stop();
  assert.match(`${first.status} ${first.note}`, /^stopped .*ended with code 3: no remote/);
  await box.start();
  await box.sh("touch fine");
  assert.match((await box.stop()).note, /"sleep 600" failed: it was killed at its deadline/);
  await box.start();
  assert.equal(await box.sh("pgrep sleep; cat log"), "ran\nran");
  const { entries } = await box.rest("GET", "/timeline", { events_only: true });
  assert.match(entries.find(({ event }) => event === "stop_hook").detail, /deadline/);
});

test("the guide's hook pushes a branch", async () => {
  const box = await gateway.create({ profile: "careful" });
  await box.sh(
    "git init -q --bare /remote; git init -q; git remote add origin /remote; echo unsaved >file",
  );
  assert.equal((await box.stop()).note, undefined);
  await box.start();
  assert.equal(await box.sh("git -C /remote show paddock/$PADDOCK_SANDBOX:file"), "unsaved");
});
