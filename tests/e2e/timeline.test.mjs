// What the gateway remembers of calls and sandboxes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { outside } from "./support/servers.mjs";
import { inParallel, run, until } from "./support/wait.mjs";

const gateway = sharedGateway({
  settings:
    '[profiles.default]\nsecret_policy.agent-turn = ["process-env"]\negress.default = "deny"\n[profiles.small]\nmemory = "64MiB"',
});
const timeline = async (who, reference, args) =>
  (await who.rest("GET", `/sandboxes/${reference}/timeline`, args)).entries.reverse();
const calls = async (who, args) => (await who.rest("GET", "/activity", args)).calls;

test("one timeline has calls, forks, checkpoints, sleeps, limits and blocks, after a restart and a deletion", async () => {
  const box = await gateway.create({ profile: "small" });
  await box.checkpoint("first");
  const fork = await box.fork({ name: "copy" });
  await box.exec(`for n in 1 2 3; do curl -s ${outside}:9; done`);
  await box.rest("POST", "/sleep");
  await box.restore("first");
  // Nobody asks about this job, so the gateway must notice by itself.
  await box.background("sleep 0.2; python3 -c 'bytearray(200 << 20)'");
  await until(
    async () => (await timeline(gateway, box.name)).some(({ event }) => event === "limit_hit"),
    "the limit",
  );
  await box.delete();
  await gateway.stop();
  await gateway.start();

  const entries = await timeline(gateway, box.id);
  assert.equal(
    entries.map(({ event, call }) => event ?? `(${call.operation})`).join(" "),
    "(sandbox_create) created ready (checkpoint_create) checkpointed (sandbox_fork) forked (sandbox_exec) connection_blocked " +
      "(sandbox_sleep) slept (checkpoint_restore) woke restored (sandbox_exec) limit_hit (sandbox_delete) deleted",
  );
  const detail = (name) => entries.find(({ event }) => event === name).detail;
  assert.match(
    `${detail("forked")} ${detail("restored")} ${detail("limit_hit")}`,
    /^copy first .*memory at its limit of 64 MiB/,
  );
  assert.match(detail("connection_blocked"), /:9/);
  assert.deepEqual(
    (await timeline(gateway, fork.id)).map(({ event, detail }) => [event, detail]),
    [
      ["created", `It is a fork of ${box.name}.`],
      ["ready", undefined],
    ],
  );

  const first = await gateway.rest("GET", `/sandboxes/${box.id}/timeline`, { limit: 5 });
  assert.deepEqual(
    await timeline(gateway, box.id, { cursor: first.next_cursor }),
    entries.slice(0, -5),
  );
  await assert.rejects(timeline(await gateway.person("other"), box.id), /no sandbox/);
});

test("a call's content and a sandbox's use survive a crash, masked and for their owner alone", async () => {
  const person = await gateway.person("owner");
  await person.rest("PUT", "/secrets/KEY", { value: "the-value-itself", modes: ["process-env"] });
  const box = await person.create();
  await box.sh("echo printed $KEY; head -c 20M /dev/urandom >file; sync", {
    secrets: ["KEY:process-env"],
    env: { A: "hidden" },
  });
  const { job } = await box.exec("echo $KEY; curl -s $KEY.invalid", {
    secrets: ["KEY:process-env"],
  });
  assert.equal((await box.rest("GET", `/jobs/${job}`, { find: "the-val" })).stdout, "");
  const blocked = await timeline(person, box.name, { events_only: true });
  assert.match(blocked.at(-1).detail, /\*{16}\.invalid/);
  const { url } = await box.rest("POST", "/links", { path: "file" });
  box.exec("while :; do :; done").catch(() => {});
  const isBusy = ({ cpu_millis, memory_bytes, disk_bytes }) =>
    cpu_millis > 50 && memory_bytes > 0 && disk_bytes > 2e7;
  await until(
    async () => (await box.rest("GET", "/samples", { seconds: 600 })).samples.some(isBusy),
    "a sample",
  );
  await calls(person);
  await gateway.crash();
  await gateway.start();

  assert.ok((await box.rest("GET", "/samples", { seconds: 600 })).samples.some(isBusy));
  const [printed, , spinning] = await calls(person, { query: "SANDBOX_EXEC" });
  assert.equal(spinning.outcome, "cut off: the gateway stopped");
  const whole = await person.rest("GET", `/activity/${printed.id}`);
  assert.deepEqual(
    [whole.result.stdout, whole.arguments.env],
    [`printed ${"*".repeat(16)}\n`, "(not shown)"],
  );
  assert.equal(
    (
      await run("grep", [
        "-rlaD",
        "skip",
        "-e",
        "the-value-itself",
        "-e",
        url.split("/").at(-2),
        `${gateway.state}/gateway`,
      ])
    ).stdout,
    "",
  );

  for (const stranger of [
    await gateway.person("colleague"),
    await gateway.person("owner", "admin", "elsewhere"),
  ]) {
    assert.deepEqual(await calls(stranger), []);
    await assert.rejects(stranger.rest("GET", `/activity/${printed.id}`), /no such call/);
    await assert.rejects(stranger.rest("GET", `/sandboxes/${box.id}/samples`), /no sandbox/);
  }
  await box.delete();
});

test("older calls come in pages, and lose their content beyond the size", async (t) => {
  const own = await ownGateway(t, { settings: '[history]\nactivity_size = "1MiB"' }).start();
  const box = await own.create();
  await box.write("file", "x".repeat(4000));
  await inParallel(600, 4, () => box.read("file"));
  const latest = await own.rest("GET", "/activity");
  const older = await own.rest("GET", "/activity", { cursor: latest.next_cursor });
  assert.deepEqual(
    [latest.calls.length, older.calls.length, older.next_cursor],
    [500, 102, undefined],
  );
  await until(
    async () =>
      /no longer kept/.test((await own.rest("GET", `/activity/${older.calls[5].id}`)).result.note),
    "the trim",
  );
  await own.stop();
  await own.start();
  assert.equal(
    (await own.rest("GET", `/activity/${latest.calls.at(-1).id}`)).result.stdout.length,
    4000,
  );
});

test("the history's retention holds for all of it", async (t) => {
  const own = await ownGateway(t, { settings: '[history]\nretention = "none"' }).start();
  const box = await own.create();
  assert.deepEqual([(await calls(own)).length, await timeline(own, box.id)], [1, []]);
  await own.stop();
  own.configure('[history]\nretention = "2s"');
  await own.start();
  assert.deepEqual(await calls(own), []);
  await box.sh("true");
  assert.equal((await timeline(own, box.id)).length, 1);
  await until(async () => (await timeline(own, box.id)).length === 0, "the entry to go");
});
