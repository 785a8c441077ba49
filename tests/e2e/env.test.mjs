// The `env` toolset, and ID tokens.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createRemoteJWKSet, decodeProtectedHeader, jwtVerify } from "jose";
import { sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { connect, everyClient } from "./support/mcp.mjs";
import { get } from "./support/web.mjs";

const gateway = sharedGateway({
  settings: `[profiles.omega]\nidentities = ["vault"]\non_create = "echo cloned; until [ -e go ]; do sleep 0.02; done"
[profiles.trusted]\nidentities = ["vault"]`,
});

async function verify(token, audience) {
  const { issuer, jwks_uri } = await (
    await fetch(`${gateway.url}/.well-known/openid-configuration`)
  ).json();
  return (await jwtVerify(token, createRemoteJWKSet(new URL(jwks_uri)), { issuer, audience }))
    .payload;
}

for (const kind of everyClient) {
  test(`all thirteen tools work, ${kind.era} on ${kind.transport}`, async (t) => {
    const { client, say, close } = await connect(gateway, { ...kind, tools: "env" });
    t.after(close);
    assert.equal((await client.listTools()).tools.length, 13);
    assert.equal(client.getInstructions().match(/^\d\. /gm).length, 5);
    assert.match(await say("env_list"), /no environments[^]*omega/);

    const services = [{ name: "web", command: "python3 -m http.server", port: 8000 }];
    const created = await say("env_create", {
      profile: "omega",
      size: "large",
      disk_gb: 3,
      idle_timeout_seconds: 120,
      services,
    });
    assert.match(
      created,
      /size large: .*3 GB of disk[^]*whole disk.*survive.*sleeps after 2 minutes[^]*workspace: creating/,
    );
    const env = /^Created (\S+)/.exec(created)[1];
    await assert.rejects(say("env_create", { name: env }), /already exists/);
    assert.equal(
      await gateway.shell(`${/^ssh: (.*)/m.exec(created)[1]} 'touch /work/go; hostname'`),
      env,
    );

    let [log, since] = ["", 0];
    while (!/workspace: ready/.test(log)) {
      log += await say("env_logs", { env, since });
      since = /next since: (\d+)$/.exec(log)[1];
    }
    assert.equal(log.match(/^cloned$/gm).length, 1);

    assert.equal(
      await say("env_exec", { name: env, command: "pwd; echo hi >a.txt; exit 3" }),
      "exit code: 3\nstdout:\n/work\nstderr: (empty)\n",
    );
    const long = await say("env_exec", {
      env,
      command: "yes é | head -n 300000 | tr -d '\\n'; printf end",
    });
    assert.match(long, /truncated.*\né{7997}end\n/);
    await say("env_hold", { env, seconds: 600, reason: "a long build" });
    assert.match(
      await say("env_list"),
      new RegExp(
        `^${env} \\(sbx_\\w+\\): running; backend local; size large; region local; idle \\d+ s; profile omega\n` +
          ".*survive.*sleeps.*\n  workspace: ready\n  services: web \\(port 8000\\)\n  hold: until .*a long build",
      ),
    );
    assert.match(await say("env_release", { env }), /released/);
    await assert.rejects(say("env_hold", { env, seconds: 1 }), /missing parameter "reason"/);
    await assert.rejects(say("env_exec", { env, comand: "true" }), /Did you mean "command"/);

    const [url] = /http\S+/.exec(await say("env_share", { name: env, port: 8000 }));
    const [link] = /http\S+/.exec(await say("env_link", { env, path: "a.txt" }));
    assert.match(await say("env_sleep", { env }), /is sleeping.*memory were kept/);
    assert.deepEqual([(await get(`${url}/a.txt`)).body, (await get(link)).body], ["hi\n", "hi\n"]);
    await say("env_revoke_links", { name: env });
    assert.deepEqual([(await get(url)).status, (await get(link)).status], [200, 404]);
    await say("env_unshare", { name: env, port: 8000 });
    assert.equal((await get(url)).status, 404);

    const [token] = (await say("env_token", { env, audience: "vault" })).split("\n");
    assert.equal((await verify(token, "vault")).sandbox, env);
    await assert.rejects(
      say("env_token", { env, audience: "cloud" }),
      /omega has no identity for "cloud"/,
    );
    await gateway.sandbox(env).stop();
    assert.match(await say("env_exec", { env, command: "true", host: true }), /^exit code: 0/);
    assert.match(await say("env_destroy", { env }), /Destroyed/);
  });
}

test("a process gets its own token, a fork has its own subject, and tokens outlive a rotation", async () => {
  const box = await gateway.create({ profile: "trusted" });
  const ask = example("profiles.md", "Identity");
  const fork = await box.fork();
  const [first, forked] = [
    await box.sh(ask),
    await fork.sh(`${ask.replace("?", `?sandbox=${box.id}&`)}`),
  ];
  await gateway.rest("POST", "/identity/rotate");
  await gateway.crash();
  await gateway.start();
  const second = await box.sh(ask);

  assert.notEqual(decodeProtectedHeader(first).kid, decodeProtectedHeader(second).kid);
  const claims = await Promise.all([first, second, forked].map((token) => verify(token, "vault")));
  assert.deepEqual(
    claims.map(({ sub }) => sub),
    [box.id, box.id, fork.id],
  );
  assert.equal(claims[0].exp - claims[0].iat, 600);
  await assert.rejects(verify(first, "other"), /aud/);
  assert.match(await box.sh('curl -s "$PADDOCK_IDENTITY_URL?audience=vault"'), /-X POST/);
  assert.match((await box.exec(ask.replace("vault", "cloud"))).stderr, /403/);
});

test("by default no process in a sandbox gets a token", async () => {
  const box = await gateway.create();
  const answer = await box.sh('curl -s -X POST "$PADDOCK_IDENTITY_URL?audience=vault"');
  assert.match(answer, /no identity for "vault".*identities/);
});
