import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { connect, everyClient } from "./support/mcp.mjs";

let box;
const gateway = sharedGateway({
  settings:
    '[profiles.default]\nsecret_policy.agent-turn = ["process-env"]\n[profiles.user]\nuser = "nobody"',
  async started() {
    box = await gateway.create();
    await box.sh(String.raw`git init -q; mkdir -p src/deep build node_modules/x .github
      printf 'build/\n*.log\n!keep.log\nnode_modules\n' >.gitignore; echo secret.txt >.git/info/exclude; echo gen.py >src/.gitignore
      for f in build/out build/tracked a.log keep.log secret.txt src/gen.py src/deep/gen.py src/deep/b.log node_modules/x/i.js .github/ci.yml src/deep/b.ts 'src/it [1].tsx'; do echo needle >"$f"; done
      git add -f build/tracked; ln -s / src/root; mkfifo src/pipe; printf 'needle\0' >binary
      printf '\xef\xbb\xbffirst\r\nsecond\r\n\xe9 Ünïcode\r\nlast' >windows.txt; seq 20 >numbers`);
  },
});
const search = (args, where = box) => where.rest("GET", "/search", args);
const paths = async (args) => {
  const { matches, files } = await search(args);
  return (files ?? matches.map(({ path }) => path)).join(", ");
};

for (const client of everyClient) {
  test(`lines come with their numbers and context (${client.era}, ${client.transport})`, async (t) => {
    const { call, close } = await connect(gateway, client);
    t.after(close);
    assert.deepEqual(
      await call("sandbox_search", {
        sandbox: box.name,
        pattern: "^(2|4|10)$",
        glob: "numbers",
        context: 1,
      }),
      {
        matches: [
          { path: "numbers", line: 2, before: ["1"], text: "2", after: ["3"] },
          { path: "numbers", line: 4, text: "4", after: ["5"] },
          { path: "numbers", line: 10, before: ["9"], text: "10", after: ["11"] },
        ],
      },
    );
  });
}

test("it finds what git grep finds", async () => {
  const byGit = await box.sh("{ git grep -lI needle; git grep -lI --untracked needle; } | sort -u");
  assert.equal(await paths({ pattern: "needle" }), byGit.split("\n").join(", "));
  assert.equal(await paths({ pattern: "needle", path: "src/deep" }), "src/deep/b.ts");
  assert.equal(
    await paths({ pattern: "needle", path: "/work/node_modules/" }),
    "/work/node_modules/x/i.js",
  );
  assert.equal(await paths({ pattern: "needle", path: "a.log" }), "a.log");
  assert.equal(
    await paths({ glob: "*.log", include_ignored: true }),
    "a.log, keep.log, src/deep/b.log",
  );
  assert.match((await search({ pattern: "needle", glob: "*.js" })).note, /include_ignored/);
});

test("a job's output is searched, beyond what a result shows", async () => {
  const box = await gateway.create();
  const { job } = await box.exec(
    "seq 300000 | sed 's/^150000$/It FAILED here/'; head -c 3M /dev/zero | tr '\\0' x >&2; printf 'failed é' >&2",
  );
  const read = (args) => box.rest("GET", `/jobs/${job}`, args);
  const found = await read({ find: "Failed" });
  assert.deepEqual([found.stdout, found.exit_code], ["It FAILED here\n", 0]);
  assert.match(found.stderr, /^x{100}failed é\n$/);
  assert.equal((await read({ find: "failed", stream: "stdout" })).stderr, "");
  const many = await read({ find: "999" });
  assert.deepEqual([many.stdout.trim().split("\n").length, many.truncated], [40, true]);
  assert.match((await read({ find: "nowhere" })).note, /text: 0\./);
  await assert.rejects(read({ find: "a", offset: 1 }), /Leave offset out/);
});

test("globs are as people write them", async () => {
  for (const glob of [
    "*.{ts,tsx}",
    "src/**/*.ts{,x}",
    "./src/**/*.ts*",
    "/workspace/src/**/*.ts*",
    " **/*.ts* ",
  ])
    assert.equal(await paths({ glob }), "src/deep/b.ts, src/it [1].tsx", glob);
  assert.equal(await paths({ glob: "src/*.tsx" }), "src/it [1].tsx");
  assert.equal(await paths({ glob: "deep/", path: "src" }), "src/deep/b.ts");
  for (const glob of ["!deep", "!deep/"]) assert.doesNotMatch(await paths({ glob }), /deep/);
  assert.equal(
    await paths({ glob: "!*.ts*", pattern: "needle" }),
    ".github/ci.yml, build/tracked, keep.log",
  );
});

test("a byte order mark, CRLF and bytes that are not UTF-8 change no match", async () => {
  const { matches } = await search({ pattern: "^(first|last)$|üNÏcode$", ignore_case: true });
  assert.deepEqual(
    matches.map(({ line, text }) => `${line} ${text}`),
    ["1 first", "3 \ufffd Ünïcode", "4 last"],
  );
});

test("a result is bounded, and says so", async (t) => {
  const own = await gateway.create();
  await own.sh(
    String.raw`seq 3000000 >many; python3 -c 'print("é" * 9000000 + "needle" + "é" * 500)' >long`,
  );
  const { matches, truncated } = await search({ pattern: "7$", limit: 3 }, own);
  assert.deepEqual([matches.map(({ line }) => line), truncated], [[7, 17, 27], true]);
  assert.equal((await search({ pattern: "^2999999$" }, own)).matches[0].line, 2999999);
  assert.match((await search({ pattern: "needle" }, own)).matches[0].text, /^…é{50}needleé{97}…$/);
  const { raw, close } = await connect(gateway, { era: "modern", transport: "http" });
  t.after(close);
  const { content } = await raw("sandbox_search", {
    sandbox: own.name,
    pattern: "000$",
    glob: "many",
    limit: 5000,
    context: 100,
  });
  assert.ok(content[0].text.length < 31_000);
  assert.match(content[0].text, /There are more/);
});

test("bad input is named", async () => {
  await assert.rejects(search({ pattern: "find(" }), /not a regular expression.*backslash/);
  await assert.rejects(search({}), /pattern.*glob/);
  await assert.rejects(search({ pattern: "a", path: "missing" }), /No such file/);
  await assert.rejects(search({ glob: "{a,b}".repeat(20) }), /256 alternatives/);
  await box.write("/tmp/costly", `${"a".repeat(60)}b`);
  await assert.rejects(search({ pattern: "(a+)+$", path: "/tmp/costly" }), /too costly/);
});

test("it needs no program in the sandbox, and has only its user's rights", async () => {
  const own = await gateway.create({ profile: "user", wait: true });
  await own.sh(
    "echo needle | tee open >closed; chmod 600 closed; test -n $PADDOCK_SANDBOX && rm /usr/bin/{rg,grep,sh,bash}",
    { host: true },
  );
  assert.deepEqual(await search({ pattern: "needle" }, own), {
    matches: [{ path: "open", line: 1, text: "needle" }],
    note: "1 files or folders could not be read.",
  });
});

test("a secret is masked in a match, in a cut line and in the lines near an edit", async () => {
  const value = 'first "line" of it\nsecond-line-of-it';
  await gateway.rest("PUT", "/secrets/KEY", { value, modes: ["process-env"] });
  const own = await gateway.create();
  await own.sh(String.raw`printf 'begin %s end\nx%0290d%s\n' "$KEY" 0 "$KEY" >file`, {
    secrets: ["KEY:process-env"],
  });
  const found = await search({ pattern: "begin|^x", context: 1 }, own);
  assert.ok(found.masked);
  const { message } = await own
    .rest("PATCH", "/file", { path: "file", old: 'begin first "line" off\nsecond end', new: "" })
    .catch((error) => error);
  assert.match(message, /lines 1 to 2: "begin \*+\\n\*+ end/);
  assert.doesNotMatch(JSON.stringify(found), /firs|secon/);
});
