// Every page of the console, for a phone, a keyboard and a gateway that is away.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { expectAccessible, newPage, phone, signedIn } from "./support/console.mjs";
import { furnish, pages, settings } from "./support/furnished.mjs";
import { ownGateway, sharedGateway } from "./support/gateway.mjs";
import { launchChromium } from "./support/web.mjs";

const gateway = sharedGateway({ settings, started: () => furnish(gateway) });
const browser = await launchChromium();
after(() => browser.close());

async function open(page, route) {
  await page.goto(`${gateway.url}/#/${route}`);
  await page
    .locator(`nav a[aria-current][href$="/${route.split("/").at(-1)}"]`)
    .waitFor({ state: "attached" });
  await page.locator("main:not(:has(.loading)) h1").waitFor();
}

test("the list of pages is whole", async (t) => {
  const page = await signedIn(t, browser, gateway);
  await open(page, "sandboxes/orders/overview");
  const names = await page.locator("nav a").allTextContents();
  assert.deepEqual(
    names.map((name) => /[a-z]+/.exec(name.toLowerCase())[0]).sort(),
    pages.map((route) => route.split("/").at(-1)).sort(),
  );
});

for (const [name, look] of [
  ["on a phone", phone],
  ["in the dark", { colorScheme: "dark" }],
]) {
  test(`every page passes axe-core ${name}`, async (t) => {
    const outsider = await newPage(t, browser, look);
    await outsider.goto(gateway.url);
    await outsider.getByLabel("API key").waitFor();
    await expectAccessible(outsider);
    const page = await signedIn(t, browser, gateway, look);
    for (const route of pages) {
      await open(page, route);
      await expectAccessible(page);
    }
  });
}

test("on a phone, the keyboard opens the menu and every form, and each fits", async (t) => {
  const page = await signedIn(t, browser, gateway, phone);
  const tabTo = async (name) => {
    for (
      let presses = 0;
      (await page.evaluate("document.activeElement.textContent.trim()")) !== name;
      presses++
    ) {
      assert.ok(presses < 60, `the keyboard does not reach ${name}`);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("Enter");
  };
  await tabTo("Menu 1");
  await tabTo("Usage");
  await page.getByRole("heading", { name: "Usage" }).waitFor();
  const forms = [
    ["sandboxes", "New sandbox"],
    ["images", "New image"],
    ["images", "Build a Dockerfile"],
    ["volumes", "New volume"],
    ["environments", "New environment"],
    ["secrets", "New secret"],
    ["connections", "New connection"],
    ["people", "New workspace"],
    ["keys", "New key"],
    ["hosts", "New host"],
    ["webhooks", "New webhook"],
    ["sandboxes/orders/overview", "Resize"],
    ["sandboxes/orders/files", "New folder"],
    ["sandboxes/orders/timeline", "sandbox_python"],
  ];
  for (const [route, button] of forms) {
    await open(page, route);
    await page.locator("main").focus();
    await tabTo(button);
    await page.locator("dialog:not(:has(.loading))").waitFor();
    await expectAccessible(page);
    await page.keyboard.press("Escape");
    await page.locator("dialog").waitFor({ state: "detached" });
    assert.equal(await page.evaluate("document.activeElement.textContent"), button);
  }
});

test("a page says that the gateway is away, keeps what was typed, and goes on", async (t) => {
  const own = await ownGateway(t).start();
  const page = await signedIn(t, browser, own);
  await page.follow("Environments");
  await page.press("New environment");
  await page.getByLabel("Name", { exact: false }).first().fill("typed");
  await page.getByLabel("Variables").fill("A=1\r\nB=two words");
  await own.stop();
  await page.sees("What you have typed is kept");
  await page.press("Save");
  await page.locator("dialog").getByText("The gateway does not answer").waitFor();
  await own.start();
  await page.getByText("What you have typed is kept").waitFor({ state: "detached" });
  await page.press("Save");
  await page.row("typed").waitFor();
  assert.deepEqual((await own.rest("GET", "/environments")).environments[0].env, {
    A: "1",
    B: "two words",
  });
});
