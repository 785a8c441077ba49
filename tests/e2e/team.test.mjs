import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import WebSocket from "ws";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { signIn, startProvider } from "./support/oauth.mjs";
import { run } from "./support/wait.mjs";
import { get } from "./support/web.mjs";

const gateway = sharedGateway({ settings: '[web.fetch]\nconfirm = ["*"]\n[metering]\nrate = 1' });

test("the guide's workspace has a person with a key", async () => {
  const key = await gateway.shell(example("team.md", "Workspaces, people and keys"));
  const { workspace, person, scope, workspaces } = await gateway
    .as(key.split("\n").pop())
    .rest("GET", "/workspaces");
  assert.deepEqual(
    [workspace, person, scope, workspaces.length],
    ["acme", "lead@example.com", "admin", 1],
  );
  await gateway.shell(example("team.md", "Limits"));
  assert.match(
    await gateway.paddock("workspace", "ls"),
    /acme +running=20,disk_bytes=1000000000000,keep_seconds=2592000 +running=3/,
  );
  assert.equal(
    (await run("grep", ["-rla", key.split("\n").pop(), `${gateway.state}/gateway`])).stdout,
    "",
  );
});

// Has one of everything. Gives the arguments that name them.
async function furnish(them) {
  await them.rest("PUT", "/secrets/HUSH", { value: "the-value", hosts: ["hush.example.com"] });
  await them.rest("PUT", "/environments/hush", {});
  await them.rest("POST", "/volumes", { name: "hush" });
  await them.rest("POST", "/hosts", { name: "hush", kind: "machine" });
  await them.rest("PUT", "/connections/hush", { command: "true" });
  const box = await them.create({ name: "hush", labels: { hush: "1" }, git_repo: "hush" });
  const { job, execution_id } = await box.exec("echo hush >hush");
  await box.checkpoint("hush");
  await them.paddock("image", "save", "hush", "hush");
  await box.rest("POST", "/links", { path: "hush", keep: true });
  const { confirmation } = await them.rest("POST", "/web/fetch", { url: "hush.invalid" });
  const [artifact] = (await them.rest("GET", "/artifacts")).artifacts;
  const { payload_ref } = await them.rest("POST", "/skill-payloads", { payload: { hush: 1 } });
  const { candidate_id } = await them.rest("POST", "/skill-candidates", {
    skill_key: "hush",
    source_execution_ids: [execution_id],
  });
  await them.rest("POST", `/skill-candidates/${candidate_id}/evaluations`, { passed: true });
  const { release_id } = await them.rest("POST", `/skill-candidates/${candidate_id}/promote`);
  const ids = {
    sandbox: box.id,
    job,
    execution_id,
    artifact: artifact.id,
    payload_ref,
    candidate_id,
    release_id,
    source_execution_ids: [execution_id],
  };
  return { box, ids, confirmation: confirmation.id };
}

// Calls every operation, and gives the answers of those that succeed.
async function tryEverything(who, named) {
  const { paths } = await who.rest("GET", "/openapi.json");
  const successes = {};
  for (const [route, methods] of Object.entries(paths)) {
    for (const [method, { operationId, parameters = [], requestBody }] of Object.entries(methods)) {
      const body = requestBody?.content["application/json"]?.schema;
      const wanted = [
        ...parameters
          .filter(({ required, name }) => required || `${operationId}.${name}` in named)
          .map(({ name, schema, content }) => [name, schema ?? content["application/json"].schema]),
        ...(body?.required ?? []).map((name) => [name, body.properties[name]]),
      ];
      const sample = ({ type, enum: choices, minimum }) =>
        choices?.[0] ??
        { integer: Math.max(minimum ?? 3, 3), boolean: true, array: ["git"], string: "hush" }[
          type
        ] ??
        {};
      const args = Object.fromEntries(
        wanted.map(([name, schema]) => [
          name,
          named[`${operationId}.${name}`] ?? named[name] ?? sample(schema),
        ]),
      );
      const path = route.replace(/{(\w+)}/g, (_, name) => [args[name], delete args[name]][0]);
      const query = new URLSearchParams(body ? {} : args);
      let response = await who.fetch(`${path}?${query}`, {
        method: method.toUpperCase(),
        body: body && JSON.stringify(args),
      });
      let text = await response.text();
      if (/takes a WebSocket/.test(text)) {
        const socket = new WebSocket(`${who.url}${path}?${query}`, {
          headers: { Authorization: `Bearer ${who.token}` },
        });
        response = await new Promise((resolve) =>
          socket
            .on("open", () => resolve({ ok: true }))
            .on("error", (error) => resolve({ ok: !/404/.test(error) })),
        );
        text = "";
      }
      if (response.ok) successes[operationId] = text;
      else if (route.includes("{sandbox}") && !/missing|WebSocket/.test(text))
        named.reached?.push([operationId, text]);
    }
  }
  return successes;
}

test("no operation lets one workspace see or touch another's", async () => {
  const [them, us] = [
    await gateway.person("hushed", "admin", "theirs"),
    await gateway.person("nosy", "admin", "ours"),
  ];
  const { ids, confirmation } = await furnish(them);
  const lists = [
    "sandboxes",
    "images",
    "secrets",
    "environments",
    "connections",
    "artifacts",
    "confirmations",
    "keys",
    "volumes",
    "hosts",
    "users",
    "executions",
    "skill-candidates",
    "skill-releases",
    "audit",
    "activity",
  ];
  const state = async () =>
    JSON.stringify(
      await Promise.all(lists.slice(0, -1).map((list) => them.rest("GET", `/${list}`))),
    ).replace(/"idle_seconds":\d+/, "");
  const before = await state();
  for (const list of [...lists, "usage"]) {
    assert.match(JSON.stringify(await them.rest("GET", `/${list}`)), /hush/i, list);
    assert.doesNotMatch(JSON.stringify(await us.rest("GET", `/${list}`)), /hush/i, list);
  }

  // What these make lands in the caller's own workspace.
  const own = [
    "secret_set",
    "environment_put",
    "connection_put",
    "user_put",
    "image_import",
    "host_add",
    "volume_create",
  ].map((operation) => [`${operation}.name`, "mine"]);
  const reached = [];
  const successes = await tryEverything(us, {
    ...ids,
    ...Object.fromEntries(own),
    reached,
    url: "mine.invalid",
    label: "hush",
    "secret_delete.name": "HUSH",
    "sandbox_search.pattern": "hush",
    "key_revoke.id": them.keyId,
    "confirmation_answer.id": confirmation,
    "user_delete.name": "hushed",
    "workspace_put.name": "theirs",
    "workspace_delete.name": "theirs",
  });
  for (const [operation, answer] of Object.entries(successes)) {
    // Those two repeat what the caller has just typed.
    if (!["audit_list", "activity_list"].includes(operation))
      assert.doesNotMatch(answer, /hush/i, operation);
  }
  assert.deepEqual(
    Object.keys(successes)
      .filter((name) => !/_list$/.test(name))
      .sort(),
    [
      "console_link",
      "environment_put",
      "host_get",
      "image_prune",
      "key_create",
      "sandbox_create",
      "sandbox_delete_all",
      "secret_policy",
      "skill_payload_create",
      "usage_get",
      "user_put",
      "volume_create",
      "web_fetch",
    ],
  );
  assert.ok(reached.length > 40);
  assert.deepEqual(
    reached.filter(([, text]) => !/there is no sandbox/.test(text) && text),
    [],
  );
  await assert.rejects(us.create({ host: "hush" }), /no host/);
  await assert.rejects(us.create({ image: "hush" }), /no image/);
  await assert.rejects(us.create({ environment: "hush" }), /no environment/);
  await assert.rejects(
    us.rest("POST", "/keys", { workspace: "theirs", person: "hushed" }),
    /whole gateway/,
  );
  await assert.rejects((await us.create()).exec("true", { secrets: ["HUSH"] }), /no secret/);
  assert.equal(await state(), before);
});

test("a sandbox is its owner's until it is shared", async () => {
  const [owner, other] = [await gateway.person("owner"), await gateway.person("other")];
  const box = await owner.create({ name: "private" });
  const { execution_id } = await box.exec("echo private >file");
  await box.rest("POST", "/links", { path: "file", keep: true });
  const { url } = await box.rest("POST", "/shares", { port: 3, access: "private" });
  const visit = async (who) => (await get(url, { headers: { "Paddock-Key": who.token } })).status;
  for (const list of ["sandboxes", "executions", "artifacts", "audit", "usage"])
    assert.doesNotMatch(JSON.stringify(await other.rest("GET", `/${list}`)), /private|file"/, list);
  await assert.rejects(other.sandbox(box.id).exec("true"), /no sandbox/);
  await assert.rejects(other.rest("GET", `/executions/${execution_id}`), /no execution/);
  assert.equal(await visit(other), 401);
  assert.equal((await gateway.sandbox("private").get()).owner, "owner");

  await owner.paddock("update", "private", "--shared");
  assert.equal(await other.sandbox("private").sh("cat file"), "private");
  assert.equal((await other.sandbox("private").fork()).owner, "other");
  await assert.rejects(
    other.sandbox("private").rest("PATCH", "", { shared: false }),
    /belongs to owner/,
  );
});

test("a key does no more than its scope, and than its person's", async () => {
  const member = await gateway.person("member");
  const keyFor = async (scope, more) =>
    gateway.as((await member.rest("POST", "/keys", { scope, ...more })).key);
  const [reader, worker] = [await keyFor("read-only"), await keyFor("sandboxes")];
  await assert.rejects(reader.create(), /needs the scope sandboxes/);
  await assert.rejects(
    worker.rest("PUT", "/secrets/A", { value: "abcdef" }),
    /needs the scope full/,
  );
  await assert.rejects(worker.rest("DELETE", `/keys/${member.keyId}`), /revoke no key/);
  await assert.rejects(keyFor("admin"), /more than yours/);
  await assert.rejects(keyFor("full", { person: "admin" }), /more than yours/);
  assert.ok((await (await keyFor("full", { ttl_seconds: 600 })).rest("POST", "/keys")).expires_at);
  await gateway.paddock("user", "set", "member", "--scope", "read-only");
  await assert.rejects(worker.create(), /yours is read-only/);
  assert.match(
    await gateway.paddock("audit", "--person", "member"),
    /member +sandbox_create +denied: sandbox_create needs/,
  );
  await gateway.paddock("user", "rm", "member");
  await assert.rejects(reader.list(), /not valid/);
});

test("a revoked key loses its calls and its signed URLs", async () => {
  const leaver = await gateway.person("leaver");
  const box = await leaver.create();
  await box.write("file", "x");
  const { url } = await box.rest("POST", "/download", { local_path: "x", path: "file" });
  const running = box.exec("touch up; sleep 600").catch((error) => error);
  await box.until("[ -e up ]");
  await gateway.paddock("key", "rm", leaver.keyId);
  await running;
  await gateway.sandbox(box.name).until("! pgrep -f 'sleep 60[0]'");
  assert.equal((await fetch(url)).status, 401);
  await assert.rejects(leaver.list(), /not valid/);
});

test("the audit says who did what, to what, with what result", async () => {
  const doer = await gateway.person("doer");
  const box = await doer.create({ name: "audited" });
  await box.exec("exit 3", { env: { A: "not-this" } });
  await box.write("file", "nor-this");
  await box.get();
  const { execution_id } = await doer.rest("GET", "/executions/last");
  await doer.rest("PATCH", `/executions/${execution_id}`, { notes: "it failed" });
  const { entries } = await doer.rest("GET", "/audit");
  assert.deepEqual(
    entries.map(({ person, key, action, subject, detail, result }) =>
      [person, key, action, subject, detail, result].join(),
    ),
    [
      `doer,${doer.keyId},execution_annotate,${execution_id},,ok`,
      `doer,${doer.keyId},sandbox_write_file,audited,file,ok`,
      `doer,${doer.keyId},sandbox_exec,audited,exit 3,exit 3`,
      `doer,${doer.keyId},sandbox_create,audited,,ok`,
    ],
  );
});

test("a call is audited from its start, and marked if a restart cuts it off", async (t) => {
  const own = await ownGateway(t).start();
  const box = await own.create();
  const session = own.cli(["ssh", box.name, "touch up; sleep 600"]);
  await box.until("[ -e up ]");
  const result = async () =>
    (await own.rest("GET", "/audit")).entries.find(({ action }) => action === "ssh_connect").result;
  assert.equal(await result(), "running");
  await own.crash();
  await session;
  await own.start();
  assert.equal(await result(), "cut off: the gateway stopped");
});

test("changes that are made at the same time all hold", async () => {
  const box = await gateway.create();
  await gateway.rest("PUT", "/workspaces/busy");
  for (let round = 1; round <= 10; round++) {
    const [shared, scope, limits] = [
      round % 2 === 1,
      round % 2 ? "full" : "sandboxes",
      { running: round },
    ];
    await Promise.all([
      box.rest("PATCH", "", { max_cost: round }),
      box.rest("PATCH", "", { shared }),
      gateway.rest("PUT", "/users/busy", { scope }),
      gateway.rest("PUT", "/users/busy", { limits }),
      gateway.rest("PUT", "/workspaces/busy", { limits }),
      gateway.rest("PUT", "/workspaces/busy", { person_limits: limits }),
    ]);
    const view = await box.get();
    const [person, workspace] = [
      await gateway.rest("PUT", "/users/busy"),
      await gateway.rest("PUT", "/workspaces/busy"),
    ];
    assert.deepEqual(
      [
        view.max_cost,
        view.shared ?? false,
        person.scope,
        person.limits,
        workspace.limits,
        workspace.person_limits,
      ],
      [round, shared, scope, limits, limits, limits],
    );
  }
});

test("a sign-in to a private share ends with the key, the person or their access", async () => {
  const box = await gateway.create({
    shared: true,
    services: { web: { command: "python3 -m http.server 8000", port: 8000 } },
    wait: true,
  });
  await box.sh("echo text >file");
  const ways = {
    key: (who) => gateway.paddock("key", "rm", who.keyId),
    person: () => gateway.paddock("user", "rm", "person"),
    scope: () => gateway.paddock("user", "set", "scope", "--scope", "read-only"),
    access: () => box.rest("PATCH", "", { shared: false }),
  };
  for (const [name, end] of Object.entries(ways)) {
    const who = await gateway.person(name);
    const theirs = who.sandbox(box.name);
    const { url, sign_in_url } = await theirs.rest("POST", "/shares", {
      port: 8000,
      access: "private",
    });
    const link = await theirs.rest("POST", "/links", { path: "file" });
    const visit = async (cookie) => (await get(url, { headers: { cookie } })).status;
    const signIn = async () =>
      (await get(sign_in_url)).headers["set-cookie"]?.[0].split(";")[0] ?? "";
    const cookie = await signIn();
    assert.equal(await visit(cookie), 200);
    await box.sh(`mkfifo ${name}`);
    const open = get(`${url}/${name}`, { headers: { cookie } }).catch(() => "cut");
    const waiting = Object.keys(ways).indexOf(name) + 1;
    await box.until(`[ $(grep -ls wait_for_partner /proc/*/task/*/wchan | wc -l) = ${waiting} ]`);
    await end(who);
    assert.deepEqual(
      [await visit(cookie), await visit(await signIn()), await open],
      [401, 401, "cut"],
      name,
    );
    if (name === "person") await gateway.paddock("user", "add", name, "--scope", "read-only");
    assert.equal((await get(link.url)).status, name === "key" ? 200 : 404);
  }
});

test("an empty workspace can be removed, and its name is not used again", async () => {
  const last = await gateway.person("last", "full", "closing");
  const box = await last.create();
  await assert.rejects(gateway.rest("DELETE", "/workspaces/closing"), /still has sandboxes/);
  await box.delete();
  await gateway.paddock("workspace", "rm", "closing");
  await assert.rejects(last.list(), /not valid/);
  await assert.rejects(gateway.rest("PUT", "/workspaces/closing"), /was removed/);
});

test("people sign in through the company's provider", async (t) => {
  const own = await ownGateway(t).start();
  const provider = await startProvider({
    clients: [
      {
        client_id: "paddock",
        client_secret: "s3cret+/=",
        redirect_uris: [`${own.url}/auth/callback`],
      },
    ],
  });
  const elsewhere = { PADDOCK_STATE_DIR: "", PADDOCK_URL: own.url };
  const login = (name, ...more) => signIn(own, ["login", ...more], name, elsewhere);
  assert.match((await login("a")).stderr, /no sign-in by browser/);
  assert.match(
    (await own.cli(["mcp"], { env: elsewhere })).stderr,
    /not signed in: run paddock login first, then start your agent/,
  );

  await own.rest("PUT", "/secrets/OIDC_SECRET", {
    value: "s3cret+/=",
    hosts: [new URL(provider.issuer).host],
  });
  await own.person("guest@example.org", "read-only", "acme");
  await own.stop();
  own.configure(
    example("team.md", "Signing in", "toml").replace("https://id.example.com", provider.issuer),
  );
  await own.start();

  assert.match(
    (await login("New@example.com")).stdout,
    /as new@example.com, in the workspace acme/,
  );
  const { token } = JSON.parse(fs.readFileSync(`${own.folder}/.config/paddock/login.json`));
  assert.equal((await own.cli(["new"], { env: elsewhere })).code, 0);
  await own.cli(["logout"], { env: elsewhere });
  await assert.rejects(own.as(token).list(), /not valid/);

  assert.match((await login("stranger@example.org")).stderr, /has no place/);
  assert.match((await login("unverified@example.com")).stderr, /no verified email/);
  await own.person("guest@example.org");
  assert.match((await login("guest@example.org")).stderr, /several workspaces/);
  assert.match((await login("guest@example.org", "-w", "acme")).stdout, /workspace acme/);
  assert.match((await own.cli(["new"], { env: elsewhere })).stderr, /yours is read-only/);
  assert.ok(!(await fetch(`${own.url}/auth/key`, { method: "POST", body: '{"code":"a.b"}' })).ok);
});
