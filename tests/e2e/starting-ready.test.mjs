// Images with memory, and the templates of profiles and of the built-in images.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { example, shownOutput } from "./support/guides.mjs";
import { until } from "./support/wait.mjs";

const gateway = sharedGateway({
  settings: `${example("profiles.md", "Starting ready", "toml")}
[profiles.default]
egress.default = "deny"
[profiles.tiny]
memory = "128MiB"
[profiles.other]
on_create = "echo other >>hooks"
services.clock = { command = "exec sleep 200000" }
[profiles.private]
start_ready = true
secret_policy.template-seed = ["process-env"]
on_create = [{ command = "echo $TOKEN >token", secrets = ["TOKEN:process-env"] }]
[profiles.failing]
start_ready = true
on_create = "echo no such branch >&2; exit 3"
[profiles.plain-data]
image = "data"
start_ready = false`,
});

const templates = async (who = gateway) =>
  (await who.rest("GET", "/images")).images.filter(({ name }) => name.startsWith("ready-"));
const template = (source) =>
  until(async () => (await templates()).find((one) => one.source === source), source);
const lose = () => {
  for (const dump of gateway.dumps())
    fs.truncateSync(`${gateway.state}/host/dumps/${dump}/pages-1.img`, 10);
};

test("the guide's image has a running server", async () => {
  const section = ["images.md", "Save one with its processes"];
  assert.match(await gateway.shell(example(...section)), shownOutput(...section));
  assert.match(await gateway.paddock("image", "ls"), /serving .* saved from loaded, with memory/);
});

test("each sandbox of such an image goes on from where it was saved, as itself", async () => {
  const clock = { name: "clock", command: "exec sleep 100000" };
  const box = await (await gateway.create({ services: [clock], wait: true })).startCounter();
  await box.holdMemory(150);
  assert.equal(await box.count(), 1);
  await box.rest("POST", "/save", { image: "counting", memory: true });
  const started = await box.sh("pgrep -f '^sleep 100000'");
  await box.delete();
  await gateway.reboot();

  const [one, two] = [
    await gateway.create({ image: "counting", name: "one" }),
    await gateway.create({ image: "counting", profile: "other", wait: true }),
  ];
  assert.deepEqual([await one.count(), await one.count(), await two.count()], [2, 3, 2]);
  assert.equal(await one.sh("echo $PADDOCK_SANDBOX $(hostname)"), "one one");
  assert.equal(await one.sh("pgrep -f '^sleep 100000'"), started);
  assert.equal(await two.sh("cat hooks"), "other");
  assert.deepEqual((await one.diff()).changes, []);

  const replaced = await gateway.create({
    image: "counting",
    services: [{ name: "clock", command: "exec sleep 300000" }],
    wait: true,
  });
  assert.equal(await replaced.sh("pgrep -af ^sleep | cut -d' ' -f2-"), "sleep 300000");

  const bootsBecause = async (args, reason) => {
    const booted = await gateway.create({ image: "counting", ...args, wait: true });
    const { stdout, note } = await booted.exec("ls /tmp/counting; pgrep -cf '^sleep 100000'");
    assert.equal(stdout, "/tmp/counting\n1\n");
    assert.match(`${booted.note} ${note}`, new RegExp(`without the processes, because ${reason}`));
    assert.equal(await booted.count(), 0);
  };
  await gateway.paddock("volume", "create", "extra");
  await bootsBecause({ volumes: ["extra:/extra"] }, "it was saved with other volumes");
  await bootsBecause({ profile: "tiny" }, "they hold .* too much for this size");
  lose();
  await bootsBecause({}, "its memory cannot be restored");

  await one.stop({ memory: false });
  await assert.rejects(
    one.rest("POST", "/save", { image: "none", memory: true }),
    /one has no processes/,
  );
});

test("a profile's hooks and services run once, and again when its template is removed", async () => {
  const ready = () => gateway.create({ profile: "instant", wait: true });
  const madeAt = (box) => box.sh("curl -fsS localhost:8000/made");
  const boxes = [...(await Promise.all([ready(), ready()])), await ready()];
  const times = await Promise.all(boxes.map(madeAt));
  assert.equal(new Set(times).size, 1);
  assert.deepEqual(
    await Promise.all(boxes.map((box) => box.sh("hostname"))),
    boxes.map(({ name }) => name),
  );
  assert.equal((await gateway.list()).filter(({ name }) => name.startsWith("ready-")).length, 0);

  await boxes[0].stop({ memory: false });
  await boxes[0].start();
  assert.equal(await madeAt(boxes[0]), times[0]);

  const { name } = await template("the profile instant, ready");
  await assert.rejects(gateway.create({ image: name }), /no image/);
  await gateway.paddock("image", "rm", name);
  const later = await madeAt(await ready());
  assert.notEqual(later, times[0]);

  lose();
  const booted = await ready();
  assert.equal(await madeAt(booted), later);
  assert.notEqual(await madeAt(await ready()), later);
});

test("each person has their own, and its secrets stay masked", async () => {
  const people = [
    await gateway.person("one", "full", "acme"),
    await gateway.person("two", "full", "acme"),
  ];
  await gateway.paddock("workspace", "add", "acme", "--running", "2");
  for (const [index, person] of people.entries()) {
    await person.rest("PUT", "/secrets/TOKEN", {
      value: `the-token-${index}`,
      modes: ["process-env"],
      personal: true,
    });
    const box = await person.create({ profile: "private", wait: true });
    assert.match(await box.sh("cat token"), /^\*+$/);
    assert.equal(await box.sh("rev token"), `${index}-nekot-eht`);
    assert.equal((await templates(person)).length, 1);
  }
  for (const person of people) await person.sandbox((await person.list())[0].name).delete();
  await gateway.rest("DELETE", "/workspaces/acme");
});

test("a hook that fails is reported as usual", async () => {
  const box = await gateway.create({ profile: "failing", wait: true }).catch((error) => error);
  assert.match(box.problem ?? box.message, /ended with code 3: no such branch/);
});

test("data starts with pandas imported, unless that could change a result", async () => {
  const isImported = async (box, code = "") =>
    (await box.python(`${code}\nimport sys; "pandas" in sys.modules`)).result === "True";
  const data = () => gateway.create({ image: "data" });
  await data();
  await template("the image data, ready");
  assert.ok(await isImported(await data()));
  assert.ok(!(await isImported(await gateway.create({ profile: "plain-data" }))));
  assert.ok(!(await isImported(await data(), "import os; os.environ['OMP_NUM_THREADS'] = '1'")));

  for (const folder of ["/workspace", "/usr/local/lib/python3*/dist-packages"]) {
    const box = await data();
    await box.sh(`cd ${folder}; echo 'version = "own"' >pandas.py`);
    assert.equal((await box.python("import pandas; pandas.version")).result, "'own'");
  }
  const draw = async () =>
    (await (await data()).python("import numpy; numpy.random.rand()")).result;
  assert.notEqual(await draw(), await draw());
});

test("browser starts with Chromium open, and still takes a first command's options", async () => {
  const open = () => gateway.create({ browser: true });
  const drive = async (box, command) =>
    (await box.rest("POST", "/browser", { commands: [command] })).steps[0];
  await open();
  await template("the image browser, ready");
  const box = await open();
  const chromium = () => box.sh("cat /dev/shm/agent-browser/chromium.id");
  const id = await chromium();
  assert.match((await drive(box, "open data:text/html,<title>Page</title>")).stdout, /Page/);
  assert.equal(await chromium(), id);
  assert.match(
    (await drive(await open(), "--user-agent Own eval navigator.userAgent")).stdout,
    /Own/,
  );
  const uuid = async () =>
    (await drive(await open(), "eval crypto.getRandomValues(new/**/Uint32Array(4)).join()")).stdout;
  assert.notEqual(await uuid(), await uuid());
});
