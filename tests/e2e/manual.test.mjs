// The manual says what is so.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { ownGateway, root, sharedGateway } from "./support/gateway.mjs";
import { example, shownOutput } from "./support/guides.mjs";

const gateway = sharedGateway();
const read = (file) => fs.readFileSync(path.join(root, file), "utf8");
const filesIn = (folder) =>
  fs.readdirSync(path.join(root, folder), { recursive: true }).map((name) => `${folder}/${name}`);
const pages = [
  "README.md",
  "CHANGELOG.md",
  "CONTRIBUTING.md",
  ...filesIn("docs").filter((file) => file.endsWith(".md")),
];
const withoutBlocks = (text) => text.replace(/^```(\w+)\n[^]*?^```$/gm, "```$1");
const headingsOf = (page) => [
  ...withoutBlocks(read(page)).matchAll(/^#+ (.*)\n((?:(?!#).*\n)*)/gm),
];

test("the references are what the program gives", async () => {
  for (const [page, ...flags] of [["docs/reference.md"], ["docs/commands.md", "--commands"]]) {
    const { stdout } = await gateway.cli(["reference", ...flags]);
    assert.ok(stdout === read(page), `run: build/bin/paddock reference ${flags} > ${page}`);
  }
});

test("every block of commands is run by a test", () => {
  const tests = filesIn("tests")
    .filter((file) => /\.(mjs|sh)$/.test(file) && !file.includes("node_modules"))
    .map(read)
    .join("")
    .replace(/\s+/g, " ");
  const untested = pages.flatMap((page) =>
    headingsOf(page)
      .filter(([, heading, body]) => {
        const blocks = body.match(/```(sh|python)/g)?.length ?? 0;
        return (
          blocks > 1 ||
          (blocks === 1 && !new RegExp(`${path.basename(page)}"?,? "${heading}"`).test(tests))
        );
      })
      .map(([, heading]) => `${page}: ${heading}`),
  );
  assert.deepEqual(untested, []);
});

test("every promise about what is never lost names a test that exists", () => {
  const rows = read("docs/durability.md").match(/^\| (?!Promise).*/gm);
  for (const row of rows) {
    const [, file, name] = /\]\(\.\.\/(tests\/[^)]*)\): "(.*)" \|$/.exec(row) ?? assert.fail(row);
    assert.ok(read(file).includes(name), row);
  }
});

test("every command in a sentence exists, with its options", async () => {
  const commands = read("docs/commands.md").split("\n### ").slice(1);
  const wrong = pages.flatMap((page) =>
    [
      ...withoutBlocks(read(page))
        .replaceAll("```", "")
        .matchAll(/`(?:sudo )?paddock\s([^`]*)`/g),
    ]
      .map(([, line]) => line.replace(/\s+/g, " ").split(" -- ")[0])
      .filter((line) => {
        const known = commands
          .filter(
            (text) =>
              `${line} `.startsWith(`${text.split("\n")[0]} `) || text.startsWith(`${line} `),
          )
          .join("");
        return (
          !known ||
          line.match(/--[\w-]+/g)?.some((option) => !`${known} --json --state-dir`.includes(option))
        );
      })
      .map((line) => `${page}: ${line}`),
  );
  assert.deepEqual(wrong, []);
});

test("every link leads somewhere", () => {
  const anchorOf = ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/]\((?!https?:)([^)#]*)#?([^)]*)\)/g)]
      .filter(([, file, anchor]) => {
        const target = file ? path.join(path.dirname(page), file) : page;
        return (
          !fs.existsSync(path.join(root, target)) ||
          (anchor && !headingsOf(target).map(anchorOf).includes(anchor))
        );
      })
      .map(([link]) => `${page}: ${link}`),
  );
  assert.deepEqual(broken, []);
});

test("every message that is explained is one that the program has", () => {
  const source = filesIn("src")
    .filter((file) => /(?<!_test)\.(h|cpp)$/.test(file))
    .map(read)
    .join("")
    .replace(/"\s+"/g, "");
  const messages = [...read("docs/troubleshooting.md").matchAll(/^\| `(.*?)` \|/gm)];
  assert.ok(messages.length > 0);
  assert.deepEqual(
    messages.map(([, message]) => message).filter((message) => !source.includes(message)),
    [],
  );
});

test("every file that the pages for contributors name exists", () => {
  const files = [...filesIn("src"), ...filesIn("tests"), ...filesIn("docs")];
  const missing = ["CONTRIBUTING.md", "docs/architecture.md"]
    .flatMap((page) => [...read(page).matchAll(/`([a-z_\d/.]+\.(?:h|cpp|mjs|py|md))`/g)])
    .map(([, name]) => name)
    .filter((name) => !files.some((file) => `/${file}`.endsWith(`/${name}`)));
  assert.deepEqual(missing, []);
});

// Runs the blocks in one folder of a new gateway, and compares what each prints with what is shown.
async function follow(t, steps, prepare = "true") {
  const own = await ownGateway(t).start();
  const folder = own.scratch();
  await own.shell(prepare, folder);
  for (const [page, heading, below = "."] of steps) {
    const script = example(page, heading).replaceAll("http://127.0.0.1:7723", own.url);
    const said = await own.shell(
      `exec 2>&1; KEY=${own.token}; ${script}`,
      path.join(folder, below),
    );
    assert.match(said, shownOutput(page, heading));
  }
}

test("the tutorial prints what it shows", (t) =>
  follow(t, [
    ["tutorial.md", "Put a project into a sandbox"],
    ["tutorial.md", "Run it", "counter"],
    ["tutorial.md", "Fork it while it runs", "counter"],
    ["tutorial.md", "Connect an agent", "counter"],
    ["tutorial.md", "Let the agent try a change in a fork", "counter"],
    ["tutorial.md", "Bring the change home", "counter"],
    ["tutorial.md", "Clean up", "counter"],
  ]));

test("the guides print what they show", (t) =>
  follow(
    t,
    [
      ["cli.md", "A session"],
      ["api.md", "REST"],
      ["images.md", "Build one"],
      ["images.md", "Save one"],
      ["state.md", "Try two ways, and go back"],
      ["your-work.md", "A checkout"],
      ["team.md", "Workspaces, people and keys"],
      ["hosts.md", "Hosts"],
      ["running.md", "Metrics and logs"],
    ],
    `cat >tools.toml <<'END'\n${example("images.md", "Build one", "toml")}END`,
  ));

test("the guide to shares and links prints what it shows", (t) =>
  follow(
    t,
    [
      ["access.md", "Share a port"],
      ["access.md", "Link a file"],
    ],
    "paddock new site; paddock exec site touch report.html",
  ));

test("the README's server forks with its count", async () => {
  const said = await gateway.shell(example("../README.md", "Fork a running server"));
  assert.deepEqual(said.match(/visit \d/g), ["visit 1", "visit 2", "visit 3", "visit 2"]);
});

test("the guide to forking works as it is written", async () => {
  assert.match(
    await gateway.shell(example("state.md", "Try two ways, and go back")),
    /modified +plan[^]*first$/,
  );
});

test("the examples for REST and for MCP over HTTP work", async () => {
  const run = (script) =>
    gateway.shell(
      `KEY=${gateway.token}; ${script.replaceAll("http://127.0.0.1:7723", gateway.url)}`,
    );
  assert.match(await run(example("api.md", "REST")), /"stdout":"Linux demo.*"status":"deleted"/s);
  assert.match(await run(example("api.md", "MCP")), /"name":"sandbox_fork"/);
  assert.match(
    await run(example("running.md", "Metrics and logs")),
    /^paddock_sandboxes{status="running"} \d/m,
  );
});

test("the examples that add a host and a stdio connection work", async () => {
  assert.match(await gateway.shell(example("hosts.md", "Hosts")), /paddock operator/);
  await gateway.shell(example("connections.md", "Servers on stdio"));
  assert.match(await gateway.paddock("connection", "ls"), /notes +stdio/);
});
