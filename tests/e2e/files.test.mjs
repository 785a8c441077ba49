import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";

const gateway = sharedGateway();
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

async function readAll(box, file, encoding) {
  const pieces = [];
  for (let offset = 0; offset !== undefined;) {
    const piece = await box.read(file, { offset, encoding });
    pieces.push(Buffer.from(piece.stdout, encoding));
    offset = piece.next_offset;
  }
  return Buffer.concat(pieces);
}

test("files of any size and kind make the round trip", async () => {
  const box = await gateway.create();
  for (const size of [0, 100 * 1024, 10 * 2 ** 20, 16 * 2 ** 20]) {
    const bytes = randomBytes(size);
    await box.write("deep/er/data.bin", bytes.toString("base64"), { encoding: "base64" });
    assert.equal(await box.sh("sha256sum < deep/er/data.bin"), `${sha256(bytes)}  -`);
    assert.equal(sha256(await readAll(box, "deep/er/data.bin", "base64")), sha256(bytes));
  }
  const hash = await box.sh("zip -q sheet.xlsx /etc/passwd && sha256sum < sheet.xlsx");
  assert.equal(`${sha256(await readAll(box, "sheet.xlsx", "base64"))}  -`, hash);
  await assert.rejects(box.write("big", "x".repeat(16 * 2 ** 20 + 1)), /over 16 MiB/);
  await assert.rejects(box.write("bad", "a=b!", { encoding: "base64" }), /not valid base64/);
});

test("long text is read in pieces that never split a character", async () => {
  const box = await gateway.create();
  const text = "€ü😀\r\n".repeat(70_000);
  await box.write("a b&c?#%+é.txt", text);
  assert.equal((await readAll(box, "a b&c?#%+é.txt", "utf-8")).toString(), text);
  assert.match((await box.read("/proc/self/status")).stdout, /^Name:/);
});

test("what is not UTF-8 text is named, never returned as garbage", async () => {
  const box = await gateway.create();
  await box.sh(String.raw`echo hé | iconv -t UTF-16 > wide; printf 'caf\351' > latin; mkfifo pipe`);
  await assert.rejects(box.read("wide"), /UTF-16.*iconv/);
  await assert.rejects(box.read("latin"), /invalid byte at offset 3/);
  await assert.rejects(box.read("/bin/ls"), /binary.*base64/);
  await assert.rejects(box.read("pipe"), /not a regular file/);
  await assert.rejects(box.read("/dev/zero"), /not a regular file/);
  await assert.rejects(box.read("/etc"), /is a folder/);
  await assert.rejects(box.read("missing"), { code: "not_found", status: 404 });
});

test("a write keeps mode and owner, and a reader of the old file keeps the old content", async () => {
  const box = await gateway.create();
  await box.sh("echo old > tool && chown 5:6 tool && chmod 2750 tool && ln tool held");
  await box.write("tool", "new");
  assert.equal(await box.sh("stat -c '%a %u:%g' tool; cat held tool"), "2750 5:6\nold\nnew");
  assert.equal(await box.sh("ls -A | xargs"), "held tool");
  await assert.rejects(box.write("/etc", "x"), /is a folder/);
  await assert.rejects(box.write("tool/below", "x"), /Not a directory/);
});

test("a write through a link stays in the sandbox, and the link stays a link", async () => {
  const box = await gateway.create();
  const hostFile = path.join(gateway.folder, "precious");
  fs.writeFileSync(hostFile, "the host's");
  await box.sh(`ln -s ${hostFile} link; ln -s loop loop`);
  await box.write("link", "the sandbox's");
  await box.write(`../../..${hostFile}2`, "also the sandbox's");
  assert.equal(await box.sh(`test -L link && cat ${hostFile}`), "the sandbox's");
  assert.equal(fs.readFileSync(hostFile, "utf8"), "the host's");
  assert.ok(!fs.existsSync(`${hostFile}2`));
  await assert.rejects(box.write("loop", "x"), /levels of symbolic links/);
});

test("an edit needs one match, and says whether it found none or several", async () => {
  const box = await gateway.create();
  const edit = (args) => box.rest("PATCH", "/file", { path: "f", ...args });
  await box.write("f", "one\ntwo\none\n");
  await assert.rejects(edit({ old: "three", new: "" }), /no match/);
  await assert.rejects(edit({ old: "one", new: "1" }), /2 places, at lines 1, 3/);
  assert.equal((await edit({ old: "two", new: "$& 2" })).replacements, 1);
  assert.equal((await edit({ old: "one", new: "", all: true })).replacements, 2);
  assert.equal((await box.read("f")).stdout, "\n$& 2\n\n");
});

test("edits of one file at the same time all land", async () => {
  const box = await gateway.create();
  const marks = Array.from({ length: 30 }, (_, n) => `<${n}>`);
  await box.write("f", marks.join(""));
  await Promise.all(marks.map((old) => box.rest("PATCH", "/file", { path: "f", old, new: "x" })));
  assert.equal((await box.read("f")).stdout, "x".repeat(30));
});

test("a missing, an empty and a linked folder give three true answers", async () => {
  const box = await gateway.create();
  const list = (args) => box.rest("GET", "/files", args);
  await box.sh("mkdir -p empty full/sub && printf abc > full/sub/f && ln -s full link");
  await assert.rejects(list({ path: "missing" }), /No such file/);
  await assert.rejects(list({ path: "full/sub/f" }), /Not a directory/);
  assert.deepEqual(await list({ path: "empty" }), { path: "/workspace/empty", entries: [] });

  const linked = await list({ path: "link", depth: 2 });
  assert.equal(linked.path, "/workspace/full");
  assert.deepEqual(
    linked.entries.map(({ name, type, size }) => [name, type, size]),
    [
      ["sub", "directory", 0],
      ["sub/f", "file", 3],
    ],
  );
  assert.ok(Math.abs(Date.parse(linked.entries[1].modified) - Date.now()) < 600_000);
  const { type, target } = (await list({ depth: 9 })).entries.at(-1);
  assert.deepEqual([type, target], ["symlink", "full"]);
});

test("a huge tree is listed in part, and odd names are valid text", async () => {
  const box = await gateway.create();
  const listing = await box.rest("GET", "/files", { path: "/usr", depth: 32 });
  assert.deepEqual([listing.truncated, listing.entries.length], [true, 2000]);
  await box.sh(String.raw`touch $'new\nline\377'`);
  assert.equal((await box.rest("GET", "/files")).entries[0].name, "new\nline\ufffd");
});

test("several edits apply together or not at all", async () => {
  const own = await gateway.create();
  await own.write("code", "one\ntwo\ntwo\n");
  const edit = (...edits) => own.rest("PATCH", "/file", { path: "code", edits });
  const first = { old: "one", new: "first" };
  await assert.rejects(
    edit(first, { old: "firts\ntwo", new: "" }),
    /nothing was changed, because edit 2 of 2 failed.*the nearest is lines 1 to 2: "first\\ntwo\\n"/,
  );
  assert.equal((await own.read("code")).stdout, "one\ntwo\ntwo\n");
  const { replacements } = await edit(
    first,
    { old: "two", new: "2", all: true },
    { old: "st\n", new: "" },
  );
  assert.deepEqual([replacements, (await own.read("code")).stdout], [4, "fir2\n2\n"]);
  await assert.rejects(
    own.rest("PATCH", "/file", { path: "code", old: "2" }),
    /missing parameter "new"/,
  );
  await assert.rejects(
    own.rest("PATCH", "/file", { path: "code", ...first, edits: [first] }),
    /beside edits/,
  );
});
