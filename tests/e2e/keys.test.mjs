// The gateway's private keys are sealed, also those that an earlier release stored.
import assert from "node:assert/strict";
import { createPublicKey, generateKeyPairSync } from "node:crypto";
import fs from "node:fs";
import { test } from "node:test";
import { ownGateway, root } from "./support/gateway.mjs";
import { run } from "./support/wait.mjs";

function databaseFiles(gateway) {
  const folder = `${gateway.state}/gateway`;
  return fs
    .readdirSync(folder)
    .filter((name) => name.startsWith("paddock.db"))
    .map((name) => fs.readFileSync(`${folder}/${name}`, "latin1"))
    .join("");
}

// Gives the rows of the last statement.
async function sql(gateway, ...statements) {
  const script = `import json, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
print(json.dumps([database.execute(text, values).fetchall() for text, *values in json.load(sys.stdin)][-1]))`;
  const { stdout, stderr } = await run(
    "/usr/bin/python3",
    ["-c", script, `${gateway.state}/gateway/paddock.db`],
    { input: JSON.stringify(statements) },
  );
  assert.equal(stderr, "");
  return JSON.parse(stdout);
}

const pem = (type, options) =>
  generateKeyPairSync(type, options).privateKey.export({ type: "pkcs8", format: "pem" });

test("no key is stored in the clear, and each opens again", async (t) => {
  const gateway = await ownGateway(t).start();
  await gateway.rest("PUT", "/secrets/KEY", { value: "a-value", hosts: ["a.test"] });
  const box = await gateway.create();
  const keys = async () => [
    await box.rest("POST", "/ssh/keys"),
    await (await gateway.fetch("/.well-known/jwks.json")).json(),
    await box.sh("md5sum $SSL_CERT_FILE", { secrets: ["KEY"] }),
  ];
  const before = await keys();
  await gateway.crash();
  assert.doesNotMatch(databaseFiles(gateway), /PRIVATE KEY/);
  await gateway.start();
  assert.deepEqual(await keys(), before);
});

test("the keys of a database of version 1 are sealed, and no clear copy stays in its file", async (t) => {
  const gateway = ownGateway(t);
  await gateway.paddock("backup", "restore", `${root}/tests/frozen/1/state.tar.gz`);
  const [client, host, gone] = [0, 1, 2].map(() => pem("ec", { namedCurve: "P-256" }));
  const identity = pem("rsa", { modulusLength: 2048 });
  const [[urls]] = await sql(
    gateway,
    ["PRAGMA secure_delete = OFF"],
    [
      "UPDATE sandboxes SET record = json_set(record, '$.ssh', json(?))",
      JSON.stringify({ client, host }),
    ],
    ["INSERT INTO keyring VALUES (?, ?)", `identity:${Date.now()}`, identity],
    ["INSERT INTO sandboxes VALUES ('gone', '', ?)", gone.repeat(500)],
    ["DELETE FROM sandboxes WHERE id = 'gone'"],
    ["SELECT value FROM keyring WHERE name = 'urls'"],
  );
  const clear = () =>
    [urls, ...[client, host, gone, identity].map((key) => key.split("\n")[2])].filter((part) =>
      databaseFiles(gateway).includes(part),
    );
  assert.equal(clear().length, 5);

  // Nothing may be sealed with a key that the vault does not have.
  const vaultKey = `${gateway.state}/vault.key`;
  fs.renameSync(vaultKey, `${vaultKey}.aside`);
  await assert.rejects(gateway.start(), /does not open with vault.key/);
  fs.renameSync(`${vaultKey}.aside`, vaultKey);

  await gateway.start();
  assert.deepEqual(clear(), []);
  assert.equal((await gateway.sandbox("kept").rest("POST", "/ssh/keys")).private_key, client);
  const { keys } = await (await gateway.fetch("/.well-known/jwks.json")).json();
  assert.equal(keys[0].n, createPublicKey(identity).export({ format: "jwk" }).n);
});
