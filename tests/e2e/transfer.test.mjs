// Large files, and signed URLs.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { connect } from "./support/mcp.mjs";
import { assertPeakBelow, readIfThere, sanitized, until } from "./support/wait.mjs";

let box;
const gateway = sharedGateway({
  started: async () => (box = await gateway.create()),
  settings: '[profiles.tiny]\ndisk = "32MiB"',
});

test("a file of over 2 GiB goes in and out in constant memory", async () => {
  const folder = gateway.scratch();
  await gateway.shell(
    `head -c 1M /dev/urandom >large; truncate -s 2G large; head -c 1000001 /dev/urandom >>large
    (ulimit -d ${sanitized ? "unlimited" : 65536}; paddock cp large ${box.name}:; paddock cp ${box.name}:large back); cmp large back; rm large back`,
    folder,
  );
  assertPeakBelow(64, gateway.process.pid);
  assert.ok(
    Number(await box.sh("rm large; awk '/VmHWM/ { print $2 }' /proc/1/status")) < 16 * 1024,
  );
});

test("the guide's copies work, and a terminal shows a progress bar", async () => {
  const folder = gateway.scratch();
  await gateway.shell(`seq 5 >events.csv; ${example("your-work.md", "Large files")}`, folder);
  assert.equal(readIfThere(`${folder}/results/lines`), "5\n");
  const shown = await gateway.shell(
    `script -qec 'paddock cp events.csv ${box.name}:' /dev/null`,
    folder,
  );
  assert.match(shown, /\[=+] 100% +10 B of 10 B[^]*copied 10 B/);
});

test("cp places files and folders as cp does, with modes, times and links", async () => {
  const sh = (
    (folder) => (script) =>
      gateway.shell(script.replaceAll("BOX", box.name), folder)
  )(gateway.scratch());
  const long = "n".repeat(200);
  await sh(`mkdir -p tree/empty tree/${long}; echo x >tree/${long}/${long}; : >tree/zero; chmod 750 tree/zero; ln -s ${long}/${long} tree/link; touch -d 2020-01-02 tree/zero
    paddock cp tree BOX:/one; paddock cp tree BOX:/one; paddock cp tree/. BOX:/one/tree/empty; paddock cp tree/zero BOX:/two/`);
  assert.equal(
    await box.sh(
      "ls -d /one/zero /one/tree/zero /one/tree/empty/zero /two/zero | wc -l; stat -c %a /two/zero",
    ),
    "4\n750",
  );
  await box.sh("cd /one && rm -r tree");
  await sh(
    "paddock cp BOX:/one back; diff -r --no-dereference tree back; paddock cp BOX:/two/zero back/empty; test -e back/empty/zero",
  );
  assert.equal(await sh("stat -c '%a %Y' back/zero"), await sh("stat -c '%a %Y' tree/zero"));
  assert.match(
    (await gateway.cli(["cp", `${box.name}:missing`, "."])).stderr,
    /missing: No such file/,
  );
});

test("an interrupted upload leaves the old file, and no half of the new one", async () => {
  await box.sh("mkdir /cut; echo old >/cut/file");
  const request = http.request(`${gateway.url}/v1/sandboxes/${box.name}/content?path=/cut/file`, {
    method: "PUT",
    headers: { Authorization: `Bearer ${gateway.token}` },
  });
  request.on("error", () => {}).write(Buffer.alloc(1 << 20));
  await box.until("[ -s /cut/.paddock-* ]");
  request.destroy();
  await box.until('[ "$(ls -A /cut)" = file ]');
  assert.equal(await box.sh("cat /cut/file"), "old");
});

test("an interrupted download leaves nothing, whichever side stops", async () => {
  for (const side of ["Ctrl-C", "sandbox"]) {
    const [folder, source] = [gateway.scratch(), await gateway.create()];
    await source.sh("truncate -s 15G endless");
    const interrupt = async (child) => {
      await until(() => fs.readdirSync(folder).length > 0, "the draft");
      await (side === "sandbox" ? source.stop({ memory: false }) : child.kill("SIGINT"));
    };
    const { code } = await gateway.cli(["cp", `${source.name}:endless`, folder], {
      onStart: interrupt,
    });
    assert.equal(code, side === "sandbox" ? 1 : 130);
    assert.deepEqual(fs.readdirSync(folder), []);
    await source.delete();
  }
});

test("an upload that does not fit names the limit, and leaves nothing", async () => {
  const [folder, tiny] = [gateway.scratch(), await gateway.create({ profile: "tiny" })];
  await gateway.shell("truncate -s 5G large", folder);
  assert.match(
    (await gateway.cli(["cp", `${folder}/large`, `${tiny.name}:`])).stderr,
    /disk limit is 32 MiB/,
  );
  assert.equal(await tiny.sh("ls -A"), "");
});

test("over HTTP the tools give curl lines that run as pasted", async (t) => {
  const { call, close } = await connect(gateway, { era: "modern", transport: "http" });
  t.after(close);
  const sh = (
    (folder) => (script) =>
      gateway.shell(script, folder)
  )(gateway.scratch());
  const sandbox = box.name;
  const odd = "it's [a] $file";
  await sh(
    `head -c 3M /dev/urandom >"it's [a] \\$file"; git init -q repo; cd repo; mkdir out; echo out >.gitignore; touch out/x kept; mkdir ../plain; touch ../plain/x`,
  );
  await sh((await call("sandbox_upload", { sandbox, local_path: odd })).curl);
  await sh((await call("sandbox_download", { sandbox, local_path: "copy", path: odd })).curl);
  await sh("cmp it* copy");

  await sh(
    (await call("sandbox_upload", { sandbox, local_path: "repo", path: "/repo" })).curl_for_folder,
  );
  await sh((await call("sandbox_upload", { sandbox, local_path: "plain/", path: "/plain" })).curl);
  assert.equal(await box.sh("ls -A /repo /plain | xargs"), "/plain: x /repo: .git .gitignore kept");
  await sh((await call("sandbox_download", { sandbox, local_path: "back", path: "/repo" })).curl);
  assert.equal(await sh("ls -A back | xargs"), ".gitignore kept");

  await box.sh("echo new >/repo/kept");
  await sh(
    (await call("sandbox_download", { sandbox, local_path: "repo", changes_only: true })).curl,
  );
  assert.equal(await sh("cat repo/kept"), "new");
});

for (const tar of ["tar", "bsdtar"]) {
  test(`the curl line for a folder works with ${tar}`, async () => {
    const folder = gateway.scratch();
    const sh = (script) => gateway.shell(`PATH=${folder}/bin:$PATH; ${script}`, folder);
    await sh(`mkdir bin; ln -s /usr/bin/${tar} bin/tar; git init -q repo; cd repo; mkdir -p out/empty sub/out empty
      echo /out >.gitignore; touch -- gone out/x sub/out/kept -C 'new\nline'; truncate -s 9M holes; git add gone; rm gone`);
    const path = `/by-${tar}`;
    await sh((await box.rest("POST", "/upload", { local_path: "repo/", path })).curl);
    assert.equal(
      await box.sh(
        `cd ${path}; git status -s gone; find . -name .git -prune -o -print0 | sort -z | tr '\\0\\n' ' ?'`,
      ),
      "AD gone\n. ./-C ./.gitignore ./empty ./holes ./new?line ./sub ./sub/out ./sub/out/kept",
    );
    await sh(
      `${(await box.rest("POST", "/download", { local_path: "back", path })).curl}; cmp back/holes repo/holes`,
    );
  });
}

test("a signed URL serves one call on one sandbox, and cannot be edited", async () => {
  const other = await gateway.create({ name: "signed" });
  await other.write("file", "content");
  const { url } = await other.rest("POST", "/download", { local_path: "x", path: "file" });
  assert.equal(await (await fetch(`${url}?path=/etc/passwd`)).text(), "content");
  assert.equal((await fetch(url, { method: "PUT", body: "x" })).status, 403);
  const [payload, signature] = url.split("/").at(-1).split(".");
  const edited = Buffer.from(
    Buffer.from(payload, "base64url").toString().replace("/file", "/fill"),
  ).toString("base64url");
  assert.equal((await fetch(`${gateway.url}/signed/${edited}.${signature}`)).status, 403);
  await other.delete();
  await (await gateway.create({ name: "signed" })).write("file", "later");
  assert.equal((await fetch(url)).status, 404);
});
