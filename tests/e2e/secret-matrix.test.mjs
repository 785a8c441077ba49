// Each cell, in a profile that allows only it, and in one that allows all but it. The eight of
// mcp-cold-start are in connections.test.mjs.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { certificate, credentialOf, secureServer } from "./support/servers.mjs";

const value = "matrix-value-0123456789";
const digest = (text) => createHash("sha256").update(text).digest("hex");
const phases = ["template-seed", "package-install", "agent-turn", "sidecar-internal"];
let host;

// Each prints the digest of what it got.
const probes = {
  forbidden: () => `printf %s "$TOKEN" | sha256sum`,
  "process-env": () => `printf %s "$TOKEN" | sha256sum`,
  "temp-file": () => `sha256sum <"$TOKEN_FILE"`,
  stdin: () => "sha256sum",
  "git-askpass": () =>
    `printf 'url=https://${host}\\n' | git credential fill | sed -n 's/^password=//p' | tr -d '\\n' | sha256sum`,
  "package-config": () =>
    `sed -n 's/.*_authToken=//p' "$NPM_CONFIG_GLOBALCONFIG" | tr -d '\\n' | sha256sum`,
  proxy: () => `curl -sS -H "Authorization: Bearer $TOKEN" https://${host}`,
  "host-exec": () => `printf %s "$RESOLVED" | sha256sum`,
};
const modes = Object.keys(probes);
const wish = (mode) => `${mode === "host-exec" ? "RESOLVED" : "TOKEN"}:${mode}`;

function profile(phase, mode, open) {
  const row = open ? [mode] : modes.filter((other) => other !== mode && other !== "forbidden");
  const hook = { "template-seed": "on_create", "sidecar-internal": "on_start" }[phase];
  return `[profiles.${phase}-${mode}-${open}]
    egress = { allow = ["127.0.0.1"] }
    secret_policy.${phase} = ${JSON.stringify(row)}
    
    managed.bash = { phase = "package-install", secrets = ["${wish(mode)}"] }
    ${hook ? `${hook} = [{ command = ${JSON.stringify(probes[mode]())}, secrets = ["${wish(mode)}"] }]` : ""}\n`;
}

const gateway = sharedGateway({}, async () => {
  host = await secureServer(await certificate(gateway), (request, response) =>
    response.end(digest(credentialOf(request))),
  );
  const profiles = phases.flatMap((phase) =>
    modes.flatMap((mode) => [true, false].map((open) => profile(phase, mode, open))),
  );
  gateway.configure(`[secrets.RESOLVED]\ncommand = "echo ${value}"\n${profiles.join("")}`);
});

// Gives all that the activity of the phase said, or why it was refused.
async function attempt(phase, mode, open) {
  const allowed = mode === "host-exec" ? "proxy" : mode;
  await gateway.rest("PUT", "/secrets/TOKEN", { value, hosts: [host], modes: [allowed] });
  const box = await gateway.create({ profile: `${phase}-${mode}-${open}`, wait: true });
  const activity = {
    "package-install": () => box.rest("POST", "/command", { argv: ["bash", "-c", probes[mode]()] }),
    "agent-turn": () => box.exec(probes[mode](), { secrets: [wish(mode)] }),
  }[phase];
  const said = await (activity?.() ?? box.rest("GET", "/logs")).then(JSON.stringify, String);
  await box.delete();
  return said;
}

for (const phase of phases) {
  for (const mode of modes) {
    test(`${phase} by ${mode}`, async () => {
      const refusal = new RegExp(`does not allow ${mode} in the phase ${phase}`);
      assert.match(
        await attempt(phase, mode, true),
        mode === "forbidden" ? refusal : new RegExp(digest(value)),
      );
      assert.match(await attempt(phase, mode, false), refusal);
      const [{ detail, result }] = (await gateway.rest("GET", "/audit")).entries.filter(
        ({ action }) => action === "secret_lease",
      );
      assert.match(`${detail} ${result}`, new RegExp(`by ${mode} in ${phase} denied`));
    });
  }
}
