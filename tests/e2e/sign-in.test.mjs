// Who a provider's word lets in.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { signIn, startProvider } from "./support/oauth.mjs";

const accounts = {};
const gateway = sharedGateway({
  async started() {
    const { issuer } = await startProvider({
      clients: [
        {
          client_id: "paddock",
          token_endpoint_auth_method: "none",
          redirect_uris: [`${gateway.url}/auth/callback`],
        },
      ],
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
    });
    await gateway.stop();
    gateway.configure(
      `[oidc]\nissuer = "${issuer}"\nclient_id = "paddock"\nworkspace = "default"\ndomains = ["Example.com"]`,
    );
    await gateway.start();
  },
});

async function login(subject, email, more = { email_verified: true }) {
  accounts[subject] = { email, ...more };
  const { stdout, stderr } = await signIn(gateway, ["login"], subject, {
    PADDOCK_STATE_DIR: "",
    PADDOCK_URL: gateway.url,
  });
  return stdout + stderr;
}

test("settings that would let in anyone are refused", async () => {
  const file = `${gateway.scratch()}/open.toml`;
  fs.writeFileSync(
    file,
    '[oidc]\nissuer = "https://id.example.com"\nclient_id = "a"\nworkspace = "default"',
  );
  assert.match(
    (await gateway.cli(["serve", "--check", "--config", file])).stderr,
    /anyone who has an account.*domains/s,
  );
});

test("an address that is not said to be verified is not", async () => {
  assert.match(await login("silent", "silent@example.com", {}), /no verified email/);
});

test("a person is their account at the provider, whatever its address", async () => {
  assert.match(await login("one", "first@example.com"), /as first@example.com/);
  assert.match(await login("one", "renamed@example.com"), /as first@example.com/);
  assert.match(await login("two", "first@example.com"), /another account.*--reset-sign-in/s);
  await gateway.paddock("user", "set", "first@example.com", "--reset-sign-in");
  assert.match(await login("two", "first@example.com"), /as first@example.com/);
});

test("one who was removed stays out until they are added again", async () => {
  await login("leaver", "leaver@example.com");
  await gateway.paddock("user", "rm", "leaver@example.com");
  assert.match(await login("leaver", "leaver@example.com"), /has no place/);
  assert.match(await login("leaver", "alias@example.com"), /has no place/);
  await gateway.paddock("user", "add", "leaver@example.com");
  assert.match(await login("leaver", "leaver@example.com"), /as leaver@example.com/);
});
