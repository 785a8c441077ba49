// Pictures of every page of the console, to look at. As root: node screenshots.mjs FOLDER
import { signedIn } from "./console.mjs";
import { Gateway } from "./gateway.mjs";
import { outside } from "./servers.mjs";
import { launchChromium } from "./web.mjs";

const plot = `import matplotlib.pyplot as plt

for rate in (0.05, 0.1, 0.2):
    plt.plot([100 * (1 + rate) ** n for n in range(12)], label=f"{rate:.0%}")
plt.legend(title="growth"); plt.show()`;

async function furnish(gateway) {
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
  await gateway.rest("PUT", "/connections/linear");
  await gateway.rest("POST", "/hosts", { name: "builds", kind: "machine" });
  await gateway.rest("POST", "/skill-candidates", {
    skill_key: "compile",
    source_execution_ids: [execution_id],
  });
  await box.diff({ against: "try-2" });
  await box.python(plot);
}

const pages = [
  ..."activity sandboxes history fetches connections secrets skills hosts keys usage".split(" "),
  ..."overview terminal files logs desktop sharing network"
    .split(" ")
    .map((tab) => `sandboxes/orders/${tab}`),
  "sandboxes/try-2/forks",
];
const looks = {
  light: { viewport: { width: 1280, height: 760 } },
  dark: { viewport: { width: 1280, height: 760 }, colorScheme: "dark" },
  narrow: { viewport: { width: 390, height: 760 } },
};

const gateway = new Gateway({
  settings:
    '[profiles.web]\nservices.web = { command = "python3 -u -m http.server 8000", port = 8000 }',
});
const browser = await launchChromium();
try {
  await furnish(await gateway.start());
  for (const route of pages) {
    for (const [name, look] of Object.entries(looks)) {
      const page = await signedIn({ after() {} }, browser, gateway, look);
      await page.goto(`${gateway.url}/#/${route}`);
      await page.waitForTimeout(/overview|desktop/.test(route) ? 3000 : 700);
      await page.screenshot({ path: `${process.argv[2]}/${name}-${route.split("/").at(-1)}.png` });
      await page.context().close();
    }
  }
} finally {
  await browser.close();
  await gateway.destroy();
}
