// Limits, and metering.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { until } from "./support/wait.mjs";

// A CPU-second costs 1.
const settings = "[metering]\nrate = 3600";
const gateway = sharedGateway({ settings: `${settings}\n[pool]\nsize = 1` });

async function limited(workspace, ...limits) {
  await gateway.paddock("workspace", "add", workspace, ...limits);
  return gateway.person("one", "full", workspace);
}

const outcomes = async (calls) =>
  (await Promise.allSettled(calls))
    .map(({ reason }) => reason?.message.split(". ")[0] ?? "ok")
    .sort();

test("the running limit holds under parallel creates, forks and wakes", async () => {
  const one = await limited("running", "--running", "2");
  const refusal = "this would pass the limit of 2 running sandboxes for the workspace running";
  assert.deepEqual(await outcomes([1, 2, 3, 4].map(() => one.create())), [
    "ok",
    "ok",
    refusal,
    refusal,
  ]);
  const [a, b] = (await one.list()).map(({ name }) => one.sandbox(name));
  await a.checkpoint("early");
  await a.rest("POST", "/sleep");
  await assert.rejects(b.fork({ count: 2 }), /2 running sandboxes/);
  const c = await b.fork();
  await assert.rejects(a.exec("true"), /2 running sandboxes/);
  await assert.rejects(a.restore("early"), /2 running sandboxes/);
  await Promise.all([b, c].map((box) => box.stop()));
  assert.equal(
    (await outcomes([a, b, c].map((box) => box.start()))).filter((outcome) => outcome === "ok")
      .length,
    2,
  );
});

test("totals, disk and features are limited, for a workspace and for each person", async () => {
  const one = await limited("totals", "--total", "3", "--disk", "30GB", "--features", "own-hosts");
  await gateway.paddock("workspace", "set", "totals", "--per-person", "--total", "1");
  const two = await gateway.person("two", "admin", "totals");
  await one.create();
  await assert.rejects(one.create({ disk_gb: 1 }), /1 sandboxes in total for the person one/);
  await assert.rejects(two.create(), /30 GB of disk for the workspace totals/);
  await assert.rejects(two.create({ desktop: true }), /leave out the feature desktop/);
  await assert.rejects(
    two.rest("PUT", "/connections/own", { command: "true" }),
    /custom-connections/,
  );
  assert.equal((await two.rest("PUT", "/connections/linear")).auth, "browser-oauth");
  await assert.rejects(two.rest("PUT", "/workspaces/totals", { limits: {} }), /whole gateway/);
  await two.paddock("user", "set", "one", "--total", "9");
  await Promise.all([one, one].map((who) => who.create({ disk_gb: 1 })));
  await assert.rejects(one.create({ disk_gb: 1 }), /3 sandboxes in total for the workspace/);
  await gateway.paddock("workspace", "set", "totals", "--total", "unlimited");
  await one.create({ disk_gb: 1 });
});

test("an unused sandbox is kept only so long, but one that runs is not touched", async () => {
  const one = await limited("keeping", "--keep", "1s");
  const [awake, unused] = [await one.create(), await one.create()];
  await unused.stop();
  await until(async () => (await one.list()).length === 1, "its deletion");
  assert.equal((await awake.get()).status, "running");
});

test("a machine that is short refuses a create, and its sandboxes run on", async (t) => {
  const own = await ownGateway(t).start();
  const box = await own.create();
  for (const what of ["memory", "disk"]) {
    await own.stop();
    own.configure(`[host]\n${what}_reserve = "15TB"`);
    await own.start();
    await assert.rejects(own.create(), new RegExp(`short of ${what}`));
    assert.deepEqual([await box.sh("echo on"), (await own.list()).length], ["on", 1]);
  }
});

const usage = async (who, by = "sandbox") => (await who.rest("GET", "/usage", { by })).rows;
const seconds = async (who) => (await usage(who))[0]?.cpu_seconds ?? 0;

test("usage is counted by size while running, and summed by its labels", async () => {
  const one = await limited("metered");
  const start = Date.now();
  const box = one.sandbox(
    await one.paddock(
      "new",
      "--size",
      "large",
      "--git-repo",
      "a/b",
      "--git-branch",
      "main",
      "--pr-number",
      "7",
    ),
  );
  await box.sh("sleep 0.25");
  await box.stop();
  const [{ cpu_seconds, cost }] = await usage(one);
  assert.ok(
    cpu_seconds >= 8 * 0.25 && cpu_seconds <= (8 * (Date.now() - start)) / 1000,
    `${cpu_seconds}`,
  );
  assert.ok(Math.abs(cost - cpu_seconds) < 0.01);
  await box.delete();
  for (const [by, key] of Object.entries({ repo: "a/b", branch: "main", pr: "7", person: "one" })) {
    assert.deepEqual(
      (await usage(one, by)).map((row) => [row.key, row.cpu_seconds]),
      [[key, cpu_seconds]],
    );
  }
  assert.match(
    await one.paddock("usage", "--by", "pr"),
    /^PR +REPO +CPU_SECONDS +COST\n7 +a\/b +[\d.]+ +[\d.]+$/,
  );
  assert.deepEqual((await one.rest("GET", "/usage", { until: "2020-01-01" })).rows, []);
});

test("a crash neither loses usage nor counts it twice", async (t) => {
  const own = await ownGateway(t, { settings }).start();
  const start = Date.now();
  const box = await own.create({ size: "planning" });
  const running = Date.now();
  for (const saved of [false, true]) {
    await box.sh("sleep 0.5");
    if (saved) await usage(own);
    await own.crash();
    await own.start();
  }
  const least = Date.now() - running;
  const counted = 1000 * (await seconds(own));
  assert.ok(counted >= least - 5 && counted <= Date.now() - start + 5, `${counted} ${least}`);
});

test("a sandbox stops at its cost cap, until that is raised", async () => {
  const box = gateway.sandbox(await gateway.paddock("new", "--max-cost", "4"));
  await box.reaches("stopped");
  await assert.rejects(box.start(), /reached its cost cap of 4/);
  await gateway.paddock("update", box.name, "--max-cost", "0");
  assert.equal((await box.start()).memory, true);
});

test("an environment brings variables and secrets, also to a fork", async () => {
  await gateway.rest("PUT", "/secrets/API_TOKEN", { value: "the-value", hosts: ["example.com"] });
  await gateway.paddock("environment", "set", "staging", "-e", "REGION=eu", "-s", "API_TOKEN");
  const box = gateway.sandbox(await gateway.paddock("new", "--environment", "staging"));
  assert.match(await (await box.fork()).sh("echo $REGION $API_TOKEN"), /^eu paddock-placeholder-/);
  await assert.rejects(
    gateway.rest("PUT", "/environments/bad", { env: { A: "the-value" } }),
    /managed secret/,
  );
});
