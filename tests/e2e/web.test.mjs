import assert from "node:assert/strict";
import http from "node:http";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { connect, everyClient } from "./support/mcp.mjs";
import { certificate, secureServer } from "./support/servers.mjs";
import { listen } from "./support/wait.mjs";

const html = { "Content-Type": "text/html" };
const gzipped = { ...html, "Content-Encoding": "gzip" };
let site, guarded, closed;
let strayRequests = 0;
const pages = {
  "/": () => [
    200,
    gzipped,
    gzipSync(
      '<title>T &amp; U</title><script>no</script><h1>Head</h1><p>Some\n  <a href="a b">link</a><ul><li>x<li>y</ul><pre> 1\n  2</pre>',
    ),
  ],
  "/latin": () => [200, html, Buffer.from("<meta charset=iso-8859-1>caf\xe9 \x80", "latin1")],
  "/japanese": () => [
    200,
    { "Content-Type": "text/plain; charset=Shift_JIS" },
    Buffer.from("93fa967b", "hex"),
  ],
  "/long": () => [200, {}, "é€".repeat(12_000)],
  "/moved": () => [302, { Location: "latin" }],
  "/loop": () => [302, { Location: "/loop" }],
  "/inward": () => [302, { Location: closed }],
  "/guarded": () => [302, { Location: `${guarded}/latin?redirected` }],
  "/file": () => [302, { Location: "file:///etc/passwd" }],
  "/bomb": () => [200, gzipped, gzipSync(Buffer.alloc(200e6))],
  "/huge": () => [200, html, Buffer.alloc(11 << 20)],
  "/deep": () => [200, html, "<div>".repeat(1e6)],
  "/picture": () => [200, { "Content-Type": "image/png" }, "x"],
};

async function serve(handler) {
  return `http://127.0.0.1:${await listen(http.createServer(handler))}`;
}

function page(request, response) {
  const [status, headers, body] = pages[request.url.split("?")[0]]?.() ?? [404];
  response.writeHead(status, headers).end(body);
}

const gateway = sharedGateway({}, async () => {
  [site, guarded, closed] = [
    await serve(page),
    await serve(page),
    await serve((_, response) => response.end(`${++strayRequests}`)),
  ];
  const [open, asking] = [site, guarded].map((url) => new URL(url).host);
  gateway.configure(
    `[web.fetch]\negress = { allow = ["${open}", "${asking}"] }\nconfirm = ["${asking}"]`,
  );
});
const fetchPage = (path, offset) =>
  gateway.rest("POST", "/web/fetch", { url: site + path, offset });

test("a page comes as readable text, in any charset and in pieces", async () => {
  assert.deepEqual(await fetchPage("/#top"), {
    url: `${site}/`,
    title: "T & U",
    text: `# Head\n\nSome [link](${site}/a%20b)\n\n- x\n- y\n\n\`\`\`\n 1\n  2\n\`\`\``,
  });
  assert.deepEqual(await fetchPage("/moved"), { url: `${site}/latin`, text: "café €" });
  assert.equal((await fetchPage("/japanese")).text, "日本");
  let text = "";
  for (let piece = { next_offset: 0 }; "next_offset" in piece; text += piece.text)
    piece = await fetchPage("/long", piece.next_offset);
  assert.equal(text, "é€".repeat(12_000));
});

test("addresses are judged after DNS and at each redirect", async () => {
  await assert.rejects(fetchPage("/inward"), /was blocked.*loopback/);
  await assert.rejects(
    gateway.rest("POST", "/web/fetch", { url: closed.replace("127.0.0.1", "localhost") }),
    /was blocked/,
  );
  await assert.rejects(fetchPage("/file"), /not an http or https URL/);
  assert.equal(strayRequests, 0);
});

test("what is endless, huge or no text is refused", async () => {
  const refusals = {
    "/loop": /ten times/,
    "/bomb": /decompressed/,
    "/huge": /10 MiB/,
    "/deep": /5 seconds/,
    "/picture": /not text/,
    "/none": /404/,
  };
  for (const [path, refusal] of Object.entries(refusals))
    await assert.rejects(fetchPage(path), refusal);
});

for (const kind of everyClient) {
  test(`a ${kind.era} client on ${kind.transport} asks its user`, async (t) => {
    const questions = [];
    const onElicit = ({ params }) =>
      questions.push(params.message) === 1
        ? { action: "accept", content: {} }
        : { action: "decline" };
    const { call, close } = await connect(gateway, { ...kind, tools: "web", onElicit });
    t.after(close);
    const url = `${guarded}/latin?${kind.era}${kind.transport}`;
    assert.equal((await call("web_fetch", { url })).text, "café €");
    await assert.rejects(call("web_fetch", { url: `${url}2` }), /declined/);
    assert.deepEqual(
      questions.map((question) => question.includes(url)),
      [true, true],
    );
  });
}

test("without elicitation, the user confirms on the command line", async (t) => {
  const { call, close } = await connect(gateway, {
    era: "legacy",
    transport: "stdio",
    tools: "web",
  });
  t.after(close);
  const again = () => call("web_fetch", { url: `${site}/guarded` });
  const [, command] = /`(paddock fetch allow \w+)`/.exec(await again().catch(String));
  assert.match(await gateway.paddock("fetch", "ls"), /admin +http.*redirected/);
  await gateway.shell(command);
  assert.equal((await again()).text, "café €");
});

test("a search is off until it is set up", async () => {
  await assert.rejects(gateway.rest("POST", "/web/search", { query: "x" }), /not set up/);
});

test("SearXNG's results are bounded, and a failure counts across a restart", async (t) => {
  const url = await serve((request, response) => {
    const query = new URL(request.url, site).searchParams;
    const results = Array.from({ length: 30 }, (_, index) => ({
      title: query.get("q"),
      url: index ? site : "javascript:1",
      content: "x".repeat(9000),
    }));
    response
      .writeHead(query.get("format") === "json" && query.get("q") !== "fail" ? 200 : 500)
      .end(JSON.stringify({ results }));
  });
  const own = await ownGateway(t, {
    settings: `[web.search]\nprovider = "searxng"\nurl = "${url}"\nper_turn = 2`,
  }).start();
  const search = (query) => own.rest("POST", "/web/search", { query });
  const { results } = await search("a&b=c é");
  assert.deepEqual(
    [results.length, results[0].title, results[0].url, results[0].snippet.length < 510],
    [10, "a&b=c é", `${site}/`, true],
  );
  await assert.rejects(search("fail"), /answered 500/);
  await own.crash();
  await own.start();
  await assert.rejects(search("more"), /ceiling of 2 searches per turn/);
});

test("Brave gets its key from the vault", async (t) => {
  const own = ownGateway(t);
  const host = await secureServer(await certificate(own), ({ url, headers }, response) => {
    response.end(
      JSON.stringify({
        web: {
          results: [
            { title: url.split("?")[0], url: site, description: headers["x-subscription-token"] },
          ],
        },
      }),
    );
  });
  own.configure(`[web.search]\nprovider = "brave"\nurl = "https://${host}"\nsecret = "BRAVE"`);
  await own.start();
  await own.rest("PUT", "/secrets/BRAVE", { value: "brave-key", hosts: [host] });
  const { results } = await own.rest("POST", "/web/search", { query: "x" });
  assert.deepEqual(results, [
    { title: "/res/v1/web/search", url: `${site}/`, snippet: "*********" },
  ]);
});
