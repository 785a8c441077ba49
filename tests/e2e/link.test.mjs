// Links to files.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { assertPeakBelow, until } from "./support/wait.mjs";
import { get, newPage } from "./support/web.mjs";

const gateway = sharedGateway();
const link = async (box, path, more) => (await box.rest("POST", "/links", { path, ...more })).url;
const status = async (url) => (await get(url)).status;

test("a link gives the file with its type and in ranges, and wakes its sandbox", async () => {
  const box = await gateway.create();
  const name = 'a "b" é#?.CSV';
  await box.write(name, "0123456789");
  for (const url of [await link(box, name), await link(box, `/work/${name}`, { keep: true })]) {
    await box.rest("POST", "/sleep");
    const { headers, body } = await get(url);
    assert.deepEqual([body, headers["content-type"]], ["0123456789", "text/csv; charset=utf-8"]);
    assert.equal((await get(url, { method: "HEAD" })).headers["content-length"], "10");
    for (const [range, ...wanted] of [
      ["2-4", 206, "234", "bytes 2-4/10"],
      ["7-", 206, "789", "bytes 7-9/10"],
      ["-2", 206, "89", "bytes 8-9/10"],
      ["10-", 416, "", "bytes */10"],
    ]) {
      const part = await get(url, { headers: { Range: `bytes=${range}` } });
      assert.deepEqual([part.status, part.body, part.headers["content-range"]], wanted);
    }
  }
  await assert.rejects(link(box, "../etc/passwd"), /not a file in the workspace/);
  await assert.rejects(link(box, "missing"), /No such file/);
});

test("a large file streams in constant memory", async () => {
  const box = await gateway.create();
  await box.sh("truncate -s 500M large");
  assert.equal(
    await gateway.shell(`curl -fsS ${await link(box, "large")} | wc -c`),
    String(500 << 20),
  );
  assertPeakBelow(48, gateway.process.pid);
});

test("an edited or expired link fails, and an expired copy is removed", async () => {
  const box = await gateway.create();
  await box.sh("echo a >a; echo b >b");
  const url = await link(box, "a");
  const payload = url.split("/").at(-2).split(".")[0];
  const edited = Buffer.from(
    Buffer.from(payload, "base64url").toString().replace("/a", "/b"),
  ).toString("base64url");
  assert.deepEqual(
    [
      await status(url),
      await status(url.replace(payload, edited)),
      await status(url.replace(/a$/, "b")),
    ],
    [200, 403, 403],
  );

  const brief = await box.rest("POST", "/links", { path: "a", ttl_seconds: 1, keep: true });
  await until(async () => /expired/.test((await get(brief.url)).body), "the link's end");
  await until(
    () => !fs.existsSync(`${gateway.state}/gateway/artifacts/${brief.artifact}`),
    "the copy's end",
  );
});

test("one call revokes all, and deleting the sandbox ends all but those that were kept", async () => {
  const box = await gateway.create({ name: "site" });
  await box.write("report.html", "first");
  const early = (await gateway.shell(example("access.md", "Link a file"))).split("\n");
  assert.deepEqual(await Promise.all(early.map(status)), [200, 200]);
  await gateway.paddock("link", "site", "--revoke");
  assert.deepEqual(await Promise.all(early.map(status)), [404, 404]);

  const [live, kept] = [
    await link(box, "report.html"),
    await box.rest("POST", "/links", { path: "report.html", keep: true }),
  ];
  await box.write("report.html", "second");
  assert.equal((await get(live)).body, "second");
  await box.delete();
  await gateway.crash();
  await gateway.start();
  await (await gateway.create({ name: "site" })).write("report.html", "third");
  assert.deepEqual([await status(live), (await get(kept.url)).body], [404, "first"]);
  assert.ok(
    (await gateway.rest("GET", "/artifacts")).artifacts.some(({ id }) => id === kept.artifact),
  );
  await gateway.rest("DELETE", `/artifacts/${kept.artifact}`);
  assert.equal(await status(kept.url), 404);
});

test("linked HTML runs, but not as the gateway's origin", async (t) => {
  const box = await gateway.create();
  await box.write(
    "page.html",
    `<body><script>fetch("/healthz").then(() => "read", () => "refused").then((word) => (document.body.textContent = origin + " " + word))</script>`,
  );
  const page = await newPage(t);
  await page.goto(await link(box, "page.html"));
  await page.getByText(/read|refused/).waitFor();
  assert.equal(await page.textContent("body"), "null refused");
});
