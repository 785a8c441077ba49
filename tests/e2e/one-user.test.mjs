// Every way into a sandbox acts as the profile's user, in its workdir, with its variables.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { connect } from "./support/mcp.mjs";

const who = 'echo "$(id -un) $HOME $PWD $PLAIN $WRAPPED"';
const expected = "dev /home/dev /workspace/app plain wrapped";
const common = `user = "dev"\nworkdir = "app"\nenv = { PLAIN = "plain" }\nwrapper = "env WRAPPED=wrapped"`;
const gateway = sharedGateway({
  settings: `
[profiles.default]
${common}
on_create = ["sleep 1; useradd --create-home dev", "mkdir app"]
on_start = ['${who} >/tmp/on_start', { command = '${who} >/tmp/as_host', host = true }]
services.who = { command = '${who} >/tmp/service; sleep 600' }
[profiles.given]
user = "www-data"
on_create = ["id -un >made", { command = "id -un >/tmp/leased", secrets = ["KEY"] }]
[profiles.elsewhere]
user = "dev"
workdir = "/srv/app"
on_create = ["useradd dev", "mkdir /srv/app; echo old >/srv/app/old"]
[profiles.number]
user = "4321"
[profiles.desktop]
${common}
image = "desktop"
on_create = "useradd --create-home dev"`,
  started: () => gateway.rest("PUT", "/secrets/KEY", { value: "a-value", hosts: ["a.test"] }),
});
const owners = (box, paths) => box.sh(`stat -c %U:%G ${paths} | sort -u`);

test("commands, terminals, Python, ssh, hooks and services agree", async () => {
  const box = await gateway.create({ wait: true });
  await box.write("who", who);
  assert.deepEqual(
    [
      await box.sh(who),
      await gateway.paddock("exec", "-t", box.name, who),
      (await box.python("!sh who")).stdout.trim(),
      await gateway.paddock("ssh", box.name, who),
      await gateway.shell(`${box.ssh_command} sh who`),
      /^dev .*wrapped/m.exec(
        await gateway.shell(`echo 'echo; sh who; exit' | ${box.ssh_command} -tt`),
      )?.[0],
      await box.sh("cat /tmp/on_start"),
      await box.sh("cat /tmp/service"),
    ],
    Array(8).fill(expected),
  );
  const asRoot = "root /root /workspace plain";
  assert.deepEqual(
    [
      await box.sh(who, { host: true }),
      await gateway.paddock("ssh", "--host", box.name, who),
      await box.sh("cat /tmp/as_host"),
    ],
    Array(3).fill(asRoot),
  );
});

test("what the file tools make, right after a create, the next command can change", async (t) => {
  const folder = gateway.scratch();
  await gateway.shell("mkdir -p tree/sub; echo a >tree/sub/a; echo b >one", folder);
  const { call, close } = await connect(gateway, {
    era: "modern",
    transport: "stdio",
    cwd: folder,
  });
  t.after(close);
  const { name: sandbox } = await call("sandbox_create");
  const box = gateway.sandbox(sandbox);
  assert.equal(
    (await call("sandbox_write_file", { sandbox, path: "src/a.txt", content: "a" })).path,
    "/workspace/app/src/a.txt",
  );
  await call("sandbox_edit_file", { sandbox, path: "src/a.txt", old: "a", new: "b" });
  await call("sandbox_write_file", { sandbox, path: "~/note", content: "c" });
  await call("sandbox_upload", { sandbox, local_path: "tree" });
  await call("sandbox_upload", { sandbox, local_path: "one", path: "deep/er/" });
  assert.equal(await owners(box, "src src/a.txt ~/note sub sub/a deep deep/er/one"), "dev:dev");
  assert.equal(await box.sh("echo c >>a.txt; touch new; cat a.txt", { cwd: "src" }), "bc");
  assert.equal((await call("sandbox_list_files", { sandbox })).path, "/workspace/app");
  assert.equal(
    await (await fetch((await call("sandbox_link", { sandbox, path: "sub/a" })).url)).text(),
    "a\n",
  );

  await box.sh("echo changed >sub/a");
  await call("sandbox_download", { sandbox, local_path: "tree", changes_only: true });
  assert.equal(fs.readFileSync(`${folder}/tree/sub/a`, "utf8"), "changed\n");
  assert.equal(await (await box.fork()).sh("cat sub/a"), "changed");
});

test("a workdir outside the workspace is the user's, and has diffs and links", async () => {
  const box = await (await gateway.create({ profile: "elsewhere", wait: true })).fork();
  await box.write("old", "new");
  assert.equal(await owners(box, ". old"), "dev:dev");
  assert.match(JSON.stringify((await box.diff()).changes), /old/);
  const { url } = await box.rest("POST", "/links", { path: "old" });
  assert.equal(await (await fetch(url)).text(), "new");
});

test("the file tools write whatever the user's shell can, and keep its owner", async () => {
  const box = await gateway.create({ wait: true });
  await box.sh("seq 9 | tee /opt/mine /tmp/open; chown dev /opt/mine; chmod 666 /tmp/open", {
    host: true,
  });
  for (const file of ["/opt/mine", "/tmp/open"]) await box.write(file, "new\n");
  assert.equal(
    await box.sh("cat /opt/mine /tmp/open; stat -c %U /opt/mine /tmp/open"),
    "new\nnew\ndev\nroot",
  );
});

test("the file tools have only the user's rights, and root's on request", async () => {
  const box = await gateway.create({ wait: true });
  await box.write("app/roots", "root", { host: true });
  assert.equal(await owners(box, "roots"), "root:root");
  for (const denied of [
    () => box.read("/etc/shadow"),
    () => box.write("/etc/new", ""),
    () => box.write("roots", ""),
    () => box.rest("DELETE", "/file", { path: "/etc/passwd" }),
    () => box.rest("GET", "/files", { path: "/root" }),
  ])
    await assert.rejects(denied, /Permission denied.*acted as dev.*host/);
  assert.match(
    (await gateway.cli(["cp", `${box.name}:/etc/shadow`, gateway.scratch()])).stderr,
    /Permission denied/,
  );
  await gateway.shell(
    `paddock cp --host ${box.name}:/etc/shadow . && paddock cp --host shadow ${box.name}:/opt`,
    gateway.scratch(),
  );
  assert.equal(await owners(box, "/opt/shadow"), "root:root");
});

test("scp, rsync and a mount write as the user, in the workdir", async (t) => {
  const box = await gateway.create({ wait: true });
  const folder = gateway.scratch();
  const host = `${box.name}.paddock`;
  assert.equal(
    await gateway.shell(
      `paddock ssh-config >config; touch one two; scp -F config one ${host}:; rsync -e 'ssh -F config' two ${host}:; ssh -F config ${host} id -un; ssh -F config root@${host} id -un`,
      folder,
    ),
    "dev\nroot",
  );
  await gateway.shell(`paddock mount ${box.name} mounted >/dev/null 2>&1`, folder);
  t.after(() => gateway.shell("umount mounted", folder));
  await gateway.shell("touch mounted/three", folder);
  assert.equal(await owners(box, "one two three"), "dev:dev");
});

test("on_create runs as a user whom the image has, and ssh admits one without a shell or a name", async () => {
  const box = await gateway.create({ profile: "given", wait: true });
  assert.equal(await box.sh("cat made /tmp/leased"), "www-data\nwww-data");
  assert.equal(await gateway.paddock("ssh", box.name, "id -un"), "www-data");
  const number = await gateway.create({ profile: "number" });
  assert.equal(await gateway.paddock("ssh", number.name, "touch mine; stat -c %u mine"), "4321");
});

test("the browser and the desktop are the user's", async () => {
  const box = await gateway.create({ profile: "desktop", wait: true });
  assert.equal(box.workspace, "ready", box.problem);
  const { images } = await box.rest("POST", "/browser", {
    commands: ["open about:blank", "screenshot shot.png"],
  });
  assert.equal(images.length, 1);
  assert.equal((await box.rest("POST", "/desktop", { action: "screenshot" })).images.length, 1);
  assert.equal(await owners(box, "shot.png"), "dev:dev");
  assert.equal(
    await box.sh("ps -eo user,comm | grep -iE 'chrom|vnc|xterm' | cut -d' ' -f1 | sort -u"),
    "dev",
  );
});
