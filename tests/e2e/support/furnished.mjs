// A gateway with something on every page of the console.
import { outside } from "./servers.mjs";

export const settings = `
[profiles.web]
services.web = { command = "python3 -u -m http.server 8000", port = 8000 }
[web.fetch]
confirm = ["docs.invalid"]
[webhooks]
egress = { allow = ["127.0.0.1"] }`;

export const pages = [
  ..."activity sandboxes history fetches images volumes environments secrets connections skills people keys hosts webhooks audit usage".split(
    " ",
  ),
  ..."overview timeline commands terminal files logs desktop sharing network"
    .split(" ")
    .map((tab) => `sandboxes/orders/${tab}`),
  "sandboxes/try-2/forks",
];

const plot = `import matplotlib.pyplot as plt
for rate in (0.05, 0.1, 0.2):
    plt.plot([100 * (1 + rate) ** n for n in range(12)], label=f"{rate:.0%}")
plt.legend(title="growth"); plt.show()`;

export async function furnish(gateway) {
  await gateway.rest("PUT", "/webhooks/alerts", { url: `${gateway.url}/healthz` });
  const box = await gateway.create({
    name: "orders",
    image: "desktop",
    profile: "web",
    wait: true,
  });
  await box.write("lookup.py", "def find(rows, key):\n    return [r for r in rows if r == key]\n");
  await box.python('import matplotlib; matplotlib.rc("figure", figsize=(5.6, 2.7))');
  await box.checkpoint("installed");
  await box.fork({ name: "try", count: 2, checkpoint: "installed" });
  const second = gateway.sandbox("try-2");
  await second.write("lookup.py", "def find(rows, key):\n    return rows.get(key, [])\n");
  await second.fork({ name: "cached" });
  await gateway.sandbox("try-1").exec(`curl -fsS http://${outside}:9/rows`);
  await gateway.sandbox("try-1").stop();
  const { execution_id } = await second.exec("python3 -m py_compile lookup.py");
  await box.exec(`curl -s ${outside}:9`);
  await box.rest("POST", "/shares", { port: 8000 });
  await box.rest("POST", "/links", { path: "lookup.py", keep: true });
  await gateway.rest("PUT", "/secrets/GITHUB_TOKEN", {
    value: "not-a-real-one",
    hosts: ["api.github.com"],
  });
  await gateway.rest("PUT", "/environments/staging", {
    env: { REGION: "eu" },
    secrets: ["GITHUB_TOKEN"],
  });
  await gateway.rest("POST", "/volumes", { name: "npm", size_bytes: 1e9 });
  await gateway.rest("POST", "/images/tools/build", { base: "base", steps: [{ run: "true" }] });
  await gateway.rest("PUT", "/workspaces/acme", { limits: { running: 20 } });
  await gateway.rest("PUT", "/connections/linear");
  await gateway.rest("POST", "/hosts", { name: "builds", kind: "machine" });
  await gateway.rest("POST", "/web/fetch", { url: "https://docs.invalid/page" });
  await gateway.rest("POST", "/skill-candidates", {
    skill_key: "compile",
    source_execution_ids: [execution_id],
  });
  await box.diff({ against: "try-2" });
  await box.python(plot);
}
