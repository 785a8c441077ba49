// Images that are pulled, built and saved.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { busybox, layout } from "./support/oci.mjs";
import { startRegistry } from "./support/registry.mjs";
import { run } from "./support/wait.mjs";

const registry = await startRegistry();

const gateway = sharedGateway();
const roots = () => fs.readdirSync(`${gateway.state}/host/roots`);
const names = async () => (await gateway.rest("GET", "/images")).images.map(({ name }) => name);
const refusal = async (...args) => {
  const { code, stderr } = await gateway.cli(args);
  assert.equal(code, 1, stderr);
  return stderr;
};

test("an image without bash comes from a registry, with its environment and layers", async () => {
  const file = (name, more) => ({ name, text: name, ...more });
  const image = await registry.push(
    gateway,
    "team/tiny:1",
    [
      [
        ...busybox,
        file("a/gone"),
        file("a/stays"),
        file("b/sub/old"),
        file("c/was-folder"),
        file("workspace/seed"),
        { name: "via", type: "2", to: "/tmp" },
      ],
      [
        file("via/through"),
        file("a/.wh.gone"),
        file("b/sub/new"),
        file("b/.wh..wh..opq"),
        file("c"),
        file("owned", { uid: 1000, mode: 0o4750 }),
        { name: "twin", type: "1", to: "owned" },
        { name: "null", type: "3" },
        file(`${"long/".repeat(30)}end`),
      ],
    ],
    ["PATH=/opt/bin:/bin", "GREETING=a b=c"],
  );
  assert.match(await gateway.paddock("image", "pull", image), /team\/tiny:1 is img_/);

  const box = await gateway.create({ image });
  assert.equal(
    await box.sh(
      "echo $PATH $GREETING; cd /; find a b c workspace -type f; stat -c '%a %u %h' twin; find long -name end | wc -c",
    ),
    "/opt/bin:/bin a b=c\na/stays\nb/sub/new\nc\nworkspace/seed\n4750 1000 2\n154",
  );
  await box.sh("test -e /tmp/through");
  assert.deepEqual((await box.diff()).changes, []);
  const job = await box.background("sleep 1000");
  const fork = await box.fork();
  await fork.stop();
  await gateway.reboot();
  await fork.start();
  assert.equal((await fork.rest("GET", `/jobs/${job}`)).running, true);

  assert.match(await refusal("image", "rm", image), /in use by .* and 1 more/);
  await Promise.all([box.delete(), fork.delete()]);
  await gateway.paddock("image", "rm", image);
  assert.deepEqual(roots(), []);
  await gateway.deleteAll();
});

test("archives of both kinds load, and an image may fix the size", async () => {
  const [folder, source] = [gateway.scratch(), await layout(gateway, [busybox])];
  await gateway.shell(
    `skopeo copy oci:${source} docker-archive:one.tar:one; skopeo copy oci:${source} oci-archive:two.tar
    paddock image pull one.tar; paddock image pull ./two.tar --size large; paddock image pull ${source} --name three:latest`,
    folder,
  );
  assert.equal(await gateway.paddock("run", "--image", "one", "echo", "hi"), "hi");
  assert.equal(await gateway.paddock("run", "--image", "three", "echo", "hi"), "hi");
  assert.equal((await gateway.create({ image: "two" })).size, "large");
  await assert.rejects(
    gateway.create({ image: "two", size: "small" }),
    /fixes the size large. Leave size out/,
  );
  await assert.rejects(gateway.create({ image: "thre" }), /Did you mean "three"/);
  assert.match(await gateway.paddock("image", "ls"), /^two +img_\w+ +large +1 .*pulled from/m);
});

test("an image with no shell says so, and its files can be read", async () => {
  await gateway.paddock(
    "image",
    "pull",
    await layout(gateway, [[{ name: "app", text: "alone" }]]),
    "--name",
    "bare",
  );
  const box = await gateway.create({ image: "bare" });
  assert.equal((await box.read("/app")).stdout, "alone");
  await assert.rejects(box.exec("true"), /has no shell/);
});

test("a hostile or corrupt layer is refused, and leaves nothing", async () => {
  const outside = gateway.scratch();
  fs.writeFileSync(`${outside}/victim`, "safe");
  const up = "../".repeat(12) + outside;
  const link = (to) => ({ name: "door", type: "2", to });
  const whole = `${gateway.folder}/cut.tar`;
  await gateway.shell(`tar -cC /bin busybox | head -c 5000 >${whole} || true`);
  const state = async () => [await names(), gateway.disks(), roots()];
  const before = await state();

  for (const [layers, why] of [
    [[[{ name: `${up}/planted` }]], /leads out/],
    [[[link(outside)], [{ name: "door/planted" }]], /symbolic link/],
    [[[link(up), { name: "door/.wh.victim" }]], /symbolic link/],
    [[[{ name: "stolen", type: "1", to: `${up}/victim` }]], /leads out/],
    [[[{ name: "a/.wh..." }]], /whiteout/],
    [[whole], /ends early/],
    [["/bin/busybox"], /not a valid tar/],
  ]) {
    const said = await refusal("image", "pull", await layout(gateway, layers), "--name", "bad");
    assert.match(said, /layer \d is refused/);
    assert.match(said, why);
  }
  const damaged = await layout(gateway, [busybox]);
  await gateway.shell(
    `printf x | dd of="$(ls -S ${damaged}/blobs/sha256/* | head -n 1)" bs=1 seek=4 conv=notrunc`,
  );
  assert.match(await refusal("image", "pull", damaged), /igest did not match/);
  assert.match(
    await refusal("image", "pull", `${registry.address}/missing`),
    /cannot fetch.*manifest unknown/,
  );
  assert.deepEqual(await state(), before);
  assert.equal(await gateway.shell("ls; cat victim", outside), "victim\nsafe");
});

test("a recipe builds the same image however it was typed and saved", async () => {
  const recipe =
    'base = "base"\nworkdir = "/app"\ncommands = ["echo $MOOD >mood"]\n[env]\nMOOD = "très bien"\n';
  const ways = {
    plain: (text) => text,
    "Windows line ends": (text) => text.replaceAll("\n", "\r\n"),
    "a byte-order mark": (text) => `\uFEFF${text}`,
    "a mark before a comment": (text) => `\uFEFF# my own image\n${text}`,
    "no last line end": (text) => text.trimEnd(),
    spacing: (text) => `\n${text.replace(/^.+$/gm, "\t$&  ").replaceAll(" = ", "=")}\n`,
  };
  const file = `${gateway.scratch()}/recipe`;
  for (const [way, change] of Object.entries(ways)) {
    fs.writeFileSync(file, change(recipe));
    await gateway.paddock("image", "build", "typed", "-f", file);
    const made = await gateway.paddock("run", "--image", "typed", 'cat /app/mood; echo "$MOOD."');
    assert.equal(made, "très bien\ntrès bien.", way);
    await gateway.paddock("image", "rm", "typed");
  }

  // In TOML, the case of a key counts.
  fs.writeFileSync(file, recipe.replace("base =", "Base ="));
  assert.match(await refusal("image", "build", "typed", "-f", file), /:1: Base: .* mean "base"/);
});

test("the guide's recipe builds, and a saved disk outlives its sandbox", async () => {
  const folder = gateway.scratch();
  fs.writeFileSync(`${folder}/tools.toml`, example("images.md", "Build one", "toml"));
  assert.match(await gateway.shell(example("images.md", "Build one"), folder), /hello from tools$/);
  assert.match(await gateway.shell(example("images.md", "Save one"), folder), /prepared$/);
});

test("replacing an image leaves its sandboxes their files", async () => {
  const version = async (text) =>
    gateway.paddock(
      "image",
      "pull",
      await layout(gateway, [[...busybox, { name: "version", text }]]),
      "--name",
      "moving",
    );
  await version("1");
  const old = await gateway.create({ image: "moving" });
  await old.stop({ memory: false });
  await version("2");
  await old.start();
  assert.equal(await old.sh("cat /version"), "1");
  assert.equal(await gateway.paddock("run", "--image", "moving", "cat /version"), "2");

  for (const { name } of await gateway.list()) await gateway.sandbox(name).delete();
  const { images } = await gateway.rest("GET", "/images");
  await gateway.paddock(
    "image",
    "rm",
    ...images.filter(({ source }) => source !== "built in").map(({ id }) => id),
  );
  assert.match(await refusal("image", "rm", "base"), /built in/);
  await gateway.deleteAll();
  assert.deepEqual(roots(), []);
});

test("an export is whole even if its image is replaced or removed, and counts as a running sandbox", async (t) => {
  const own = await ownGateway(t).start();
  await own.paddock("workspace", "add", "acme", "--running", "2");
  const [writer, reader] = [
    await own.person("writer", "full", "acme"),
    await own.person("reader", "read-only", "acme"),
  ];
  // Too large for the buffers on the way, so an export that nobody reads waits.
  const files = [...Array(40).keys()].map((n) => ({ name: `files/${n}`, copy: "/bin/busybox" }));
  await writer.paddock("image", "pull", await layout(own, [files]), "--name", "mine");
  const exports = [];
  for (let count = 0; count < 3; ++count) exports.push(await reader.fetch("/v1/images/mine/root"));
  assert.match((await exports.pop().json()).error.cause, /limit of 2 running sandboxes/);

  const entries = async (response) => {
    const input = Buffer.from(await response.arrayBuffer());
    return (await run("tar", ["-t"], { input })).stdout.match(/files\/\d+/g).length;
  };
  await own.paddock("workspace", "set", "acme", "--running", "3");
  await writer.paddock("image", "pull", await layout(own, [busybox]), "--name", "mine");
  assert.equal(await entries(exports[0]), 40);
  await writer.paddock("image", "rm", "mine");
  assert.equal(await entries(exports[1]), 40);
  await own.deleteAll();
});
