// Registering with agents, their skill, and what a shell is told of the commands.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { root, sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { connect } from "./support/mcp.mjs";

const gateway = sharedGateway();
const home = (file) => fs.readFileSync(`${gateway.folder}/${file}`, "utf8");
const skill = fs.readFileSync(`${root}/skills/paddock/SKILL.md`, "utf8");

test("setup adds a server that works, and leaves the rest of the file, its link and its mode", async (t) => {
  const before =
    '{\n  "cost": 0.1234567890123456789,\n  "projects": {"mcpServers": {}},\n  "mcpServers": {"other": {}}\n}\n';
  fs.writeFileSync(`${gateway.folder}/real.json`, before, { mode: 0o640 });
  await gateway.shell(
    `ln -s real.json .claude.json; ${example("../README.md", "Connect an agent")}`,
  );
  assert.equal(home("real.json").replace(/\n {4}"paddock": .*?},/, ""), before);
  assert.equal(
    await gateway.shell("stat -c %a real.json; readlink .claude.json"),
    "640\nreal.json",
  );
  assert.match(await gateway.paddock("setup", "claude", "--tools", "env"), /already/);

  await gateway.shell(
    "mkdir .codex; printf '# mine\\nmodel = \"a\"' >.codex/config.toml; paddock setup codex --tools env; paddock setup cursor",
  );
  assert.ok(home(".codex/config.toml").startsWith('# mine\nmodel = "a"\n'));
  const codex = await gateway.shell(
    `/usr/bin/python3 -c 'import json, tomllib; print(json.dumps(tomllib.load(open(".codex/config.toml", "rb"))))'`,
  );
  for (const name of ["PADDOCK_URL", "PADDOCK_TOKEN", "PADDOCK_STATE_DIR", "SSL_CERT_FILE"])
    assert.ok(JSON.parse(codex).mcp_servers.paddock.env_vars.includes(name), name);
  for (const [{ command, args }, tool] of [
    [JSON.parse(home(".claude.json")).mcpServers.paddock, "sandbox_list"],
    [JSON.parse(home(".cursor/mcp.json")).mcpServers.paddock, "sandbox_list"],
    [JSON.parse(codex).mcp_servers.paddock, "env_list"],
  ]) {
    const client = new Client({ name: "agent", version: "0" });
    await client.connect(new StdioClientTransport({ command, args, env: gateway.env }));
    t.after(() => client.close());
    assert.ok(!(await client.callTool({ name: tool, arguments: {} })).isError);
  }

  fs.writeFileSync(`${gateway.folder}/.cursor/mcp.json`, "{ broken");
  assert.match((await gateway.cli(["setup", "cursor"])).stderr, /mcp.json.*Nothing was changed/);
  assert.equal(home(".cursor/mcp.json"), "{ broken");
  assert.match((await gateway.cli(["setup", "cluade"])).stderr, /claude/);
});

test("setup knows VS Code and Gemini, whose files may have comments", async (t) => {
  await gateway.shell(
    String.raw`mkdir -p .config/Code/User; printf '\xef\xbb\xbf{\r\n  // mine\r\n  "servers": {"other": {"url": "http://a"},},\r\n}' >.config/Code/User/mcp.json
    paddock setup vscode; PADDOCK_TOKEN=unwritten paddock setup gemini`,
  );
  const [, entry] =
    /^\ufeff{\r\n {2}\/\/ mine\r\n {2}"servers": {\r\n {4}"paddock": (.*?}),"other": {"url": "http:\/\/a"},},\r\n}$/.exec(
      home(".config/Code/User/mcp.json"),
    );
  const gemini = JSON.parse(home(".gemini/settings.json")).mcpServers.paddock;
  assert.deepEqual(gemini.env, { PADDOCK_TOKEN: "$PADDOCK_TOKEN" });
  for (const { command, args } of [JSON.parse(entry), gemini]) {
    const client = new Client({ name: "agent", version: "0" });
    await client.connect(new StdioClientTransport({ command, args, env: gateway.env }));
    t.after(() => client.close());
    assert.ok(!(await client.callTool({ name: "sandbox_list", arguments: {} })).isError);
  }
});

test("setup --url writes each agent's form of an HTTP server, without a key", async () => {
  const url = "https://paddock.example.com/mcp?tools=env";
  const written = async (agent, given) => {
    const env = { HOME: gateway.scratch() };
    const { stdout } = await gateway.cli(
      ["setup", agent, "--url", given, "--tools", "env", "--json"],
      { env },
    );
    return fs.readFileSync(JSON.parse(stdout).file, "utf8");
  };
  assert.deepEqual(JSON.parse(await written("claude", "paddock.example.com")), {
    mcpServers: { paddock: { type: "http", url } },
  });
  assert.deepEqual(JSON.parse(await written("vscode", "https://paddock.example.com/mcp/")), {
    servers: { paddock: { type: "http", url } },
  });
  assert.equal(
    JSON.parse(await written("cursor", "https://paddock.example.com/mcp")).mcpServers.paddock.url,
    url,
  );
  assert.equal(
    JSON.parse(await written("gemini", "https://paddock.example.com/")).mcpServers.paddock.httpUrl,
    url,
  );
  assert.equal(
    await written("codex", "https://paddock.example.com"),
    `[mcp_servers.paddock]\nurl = "${url}"\ntool_timeout_sec = 660\n`,
  );
  assert.match(
    (await gateway.cli(["setup", "claude", "--url", "https://a.example/v1"])).stderr,
    /not a gateway's address/,
  );
});

test("the default toolset fits in 14,000 characters", async (t) => {
  const { client, close } = await connect(gateway, { era: "modern", transport: "http" });
  t.after(close);
  const { tools } = await client.listTools();
  const text = JSON.stringify(
    tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })),
  );
  t.diagnostic(`${text.length} characters`);
  assert.ok(text.length <= 14_000);
  assert.doesNotMatch(text, /\d{6}/);
});

test("`skills add` finds the skill at the gateway and in a checkout", async () => {
  for (const source of [gateway.url, `${root}/skills`]) {
    const folder = gateway.scratch();
    await gateway.shell(
      `DO_NOT_TRACK=1 ${root}/node_modules/.bin/skills add ${source} --yes --agent claude-code`,
      folder,
    );
    assert.equal(fs.readFileSync(`${folder}/.claude/skills/paddock/SKILL.md`, "utf8"), skill);
  }
});

test("the skill names only tools, parameters and choices that exist", async (t) => {
  const { client, close } = await connect(gateway, { era: "legacy", transport: "http" });
  t.after(close);
  const { tools } = await client.listTools();
  let tool;
  const words = [...skill.matchAll(/`(\w+)`|"(\w+)"/g)];
  assert.ok(words.length > 20);
  // A parameter belongs to the tool that was named last.
  for (const [, name, choice] of words) {
    if (name?.startsWith("sandbox_"))
      assert.ok((tool = tools.find((one) => one.name === name)), name);
    else if (name) assert.ok(name in tool.inputSchema.properties, `${tool.name} has no ${name}`);
    else assert.ok(tool.inputSchema.properties.action.enum.includes(choice), choice);
  }
});

test("bash and fish complete commands, options and sandboxes", async () => {
  await gateway.create({ name: "completed" });
  const bash = (line) =>
    gateway.shell(
      `source <(paddock completion bash); COMP_WORDS=(${line.replace(/ $/, " ''")}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _paddock; echo "\${COMPREPLY[*]}"`,
    );
  const fish = (line) =>
    gateway.shell(
      `fish --no-config -c 'paddock completion fish | source; complete -C "${line}"' | cut -f1`,
    );
  for (const complete of [bash, fish]) {
    const lines = [
      "paddock chec",
      "paddock checkpoint res",
      "paddock fork --cou",
      "paddock exec comp",
    ];
    assert.deepEqual(await Promise.all(lines.map(complete)), [
      "checkpoint",
      "restore",
      "--count",
      "completed",
    ]);
  }
});

test("zsh completes at its prompt, from the file as it is installed", async () => {
  const script = `zmodload zsh/zpty; zpty shell zsh -f
    zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; echo rea""dy'; zpty -r shell seen '*ready*'
    zpty -w shell $'paddock checkpoint res\\t--help'; zpty -r shell seen '*(Usage|there is no)*'; echo $seen`;
  fs.writeFileSync(`${gateway.folder}/try.zsh`, script);
  assert.match(
    await gateway.shell("paddock completion zsh >_paddock; zsh -f try.zsh"),
    /Roll a sandbox back/,
  );
});

test("the man page renders without a warning", async () => {
  const page = await gateway.shell(
    "paddock reference --man | groff -man -Tutf8 -P-cbou -ww 2>warnings; test ! -s warnings",
  );
  assert.match(
    page,
    /paddock checkpoint restore sandbox name[^]*--state-dir|--state-dir[^]*paddock checkpoint restore sandbox name/,
  );
});
