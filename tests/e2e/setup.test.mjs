// Profiles that set themselves up.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { until } from "./support/wait.mjs";

const gate = (name) => `until [ -e /work/${name} ]; do sleep 0.02; done`;
const gateway = sharedGateway({
  settings: `${example("profiles.md", "An example", "toml")}
[profiles.gated]
on_create = ["echo made | tee -a history; ${gate("one")}"]
on_start = "echo started | tee -a history; ${gate("two")}"
[profiles.counting]
on_create = "for n in $(seq 30000); do echo é$n; done"
[profiles.broken]
workdir = "app"
on_create = ["echo first >>history", "echo noise; [ -e mended ] || { echo no such branch >&2; exit 3; }"]
[profiles.slow]
idle_timeout = "1s"
on_create = "sleep 3"
[profiles.stranger]
user = "nobody-here"
on_start = "true"
`,
});

const logs = (box, since) => box.rest("GET", "/logs", since === undefined ? {} : { since });
const reaches = (box, state) =>
  until(async () => ((log) => log.workspace === state && log)(await logs(box)), state);
const rebooted = (box) => box.stop({ memory: false }).then(() => box.start());

test("create returns while hooks run; on_create runs once, and on_start at each boot", async () => {
  const box = await gateway.create({ profile: "gated" });
  assert.equal(box.workspace, "creating");
  await box.sh("touch one");
  await reaches(box, "starting");
  await gateway.crash();
  await gateway.start();
  await box.sh("touch two");
  const first = await reaches(box, "ready");
  assert.deepEqual(first.output.match(/^\w+$/gm), ["made", "started"]);

  await box.stop();
  await box.start();
  const [warm, cold] = [await box.fork(), await box.fork({ memory: false })];
  await rebooted(box);
  for (const [one, history] of [
    [warm, "made started"],
    [cold, "made started started"],
    [box, "made started started"],
  ]) {
    await reaches(one, "ready");
    assert.equal(await one.sh("xargs <history"), history);
  }
  assert.deepEqual((await logs(box, first.next_since)).output.match(/^\w+$/gm), ["started"]);

  await gateway.paddock("image", "save", box.name, "done");
  assert.equal(
    await (
      await gateway.create({ profile: "gated", image: "done", wait: true })
    ).sh("grep -c made history"),
    "2",
  );
});

test("the cursor repeats and loses nothing", async () => {
  const box = await gateway.create({ profile: "counting" });
  let [output, page] = ["", {}];
  do output += (page = await logs(box, page.next_since)).output;
  while (page.more || page.workspace !== "ready");
  assert.deepEqual(
    output.split("\n").slice(1, -1),
    Array.from({ length: 30000 }, (_, n) => `é${n + 1}`),
  );
  assert.equal((await logs(box, page.next_since)).output, "");
});

test("a failed workspace says why, can be entered, and goes on at its next boot", async () => {
  const box = await gateway.create({ profile: "broken", wait: true });
  assert.equal(box.workspace, "failed");
  assert.match(box.problem, /^on_create .* ended with code 3: no such branch$/);
  await box.rest("POST", "/sleep");
  await gateway.crash();
  await gateway.start();
  assert.equal((await box.get()).problem, box.problem);
  assert.equal(await box.sh("pwd; touch mended"), "/workspace");
  await rebooted(box);
  await reaches(box, "ready");
  assert.equal(await box.sh("pwd; cat ../history"), "/workspace/app\nfirst");
});

test("the guide's profile runs commands and services in its workdir, as its user, in its wrapper", async () => {
  const box = await gateway.create({ profile: "web", wait: true });
  assert.equal(box.workspace, "ready", box.problem);
  const who = `echo "$(id -Gn) $HOME $PWD $VIRTUAL_ENV 'x'" >/dev/stdout`;
  assert.equal(await box.sh(`touch mine; ${who}`), "dev /home/dev /workspace/app /opt/venv 'x'");
  assert.equal(await box.sh(who, { host: true }), "root /root /workspace  'x'");
  assert.equal(await box.sh("pwd", { cwd: "/tmp" }), "/tmp");
  const fork = await (await box.fork()).fork();
  assert.equal(await fork.sh("curl -s localhost:8000; ps -o user= -C python3"), "hello\ndev");
  await assert.rejects(
    (await gateway.create({ profile: "stranger" })).exec("true"),
    /no user "nobody-here".*host/,
  );
});

test("a service is started again when it ends, and listens after every kind of wake", async () => {
  const box = await gateway.create({
    services: { web: { command: "sleep 0.3; python3 -m http.server & wait", port: 8000 } },
    wait: true,
  });
  const answers = "curl -fsS localhost:8000 >/dev/null";
  await box.sh(`${answers}; pkill -f '[h]ttp.server 8000|-m [h]ttp'`);
  await until(async () => /starts again/.test((await logs(box)).output), "the restart");
  await box.until(answers);
  await rebooted(box);
  await box.sh(answers);
  await box.rest("POST", "/sleep");
  await box.sh(answers);
  await gateway.reboot();
  await box.sh(answers);
});

test("a service that keeps ending backs off and fails the workspace, until it works", async () => {
  const box = await gateway.create({
    services: ["[ -e mended ] && sleep 600; echo no config; exit 2"],
    wait: true,
  });
  assert.equal(box.problem, "service 1 ended with code 2: no config");
  assert.deepEqual((await logs(box)).output.match(/(?<=again in ).*/g).slice(0, 3), [
    "0.25 seconds",
    "0.5 seconds",
    "1 second",
  ]);
  await box.sh("touch mended");
  await reaches(box, "ready");
  await assert.rejects(
    gateway.create({ services: [{ name: "a b", command: "true" }] }),
    /not a valid name/,
  );
});

test("a sandbox does not fall asleep while it sets itself up", async () => {
  const box = await gateway.create({ profile: "slow" });
  await box.reaches("sleeping");
  assert.equal((await box.get()).workspace, "ready");
});

test("profile test reports, and leaves nothing", async () => {
  const count = (await gateway.list()).length;
  assert.match(
    await gateway.shell(example("profiles.md", "An example")),
    /==> service site[^]*After [\d.]+ s: ready$/,
  );
  const { code, stdout } = await gateway.cli(["profile", "test", "broken"]);
  assert.equal(code, 1);
  assert.match(stdout, /noise[^]*failed: .*no such branch/);
  assert.equal((await gateway.list()).length, count);
});
