// The console in real Chromium.
import assert from "node:assert/strict";
import axe from "axe-core";

export const phone = { viewport: { width: 360, height: 740 } };

// The page as it is now passes axe-core, and needs no scrolling sideways.
export async function expectAccessible(page) {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run()");
  assert.deepEqual(
    violations.map(
      ({ id, nodes }) =>
        `${page.url()}: ${id}: ${nodes[0].html.slice(0, 200)} ${nodes[0].failureSummary}`,
    ),
    [],
  );
  const overflowing = await page.evaluate(
    "[document.documentElement, ...document.querySelectorAll('dialog')].filter((one) => one.scrollWidth > one.clientWidth).length",
  );
  assert.equal(overflowing, 0, `${page.url()} is too wide`);
}

// A page that fails the test if it throws, breaks its policy, or asks another origin for anything.
export async function newPage(t, browser, options) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(90_000);
  const page = await context.newPage();
  const problems = [];
  const inConsole = async () => / Paddock$|^Paddock$/.test(await page.title().catch(() => ""));
  const note = async (problem) => (await inConsole()) && problems.push(problem);
  page.on("pageerror", (error) => note(error.stack));
  page.on(
    "console",
    (message) => /Content Security|Trusted/.test(message.text()) && note(message.text()),
  );
  page.on("request", (request) => {
    if (!request.isNavigationRequest() && new URL(request.url()).hostname !== "127.0.0.1")
      note(request.url());
  });
  t.after(async () => {
    await context.close();
    assert.deepEqual(problems, []);
  });

  const button = (name, within = page) => within.getByRole("button", { name, exact: true });
  return Object.assign(page, {
    press: (name, within) => button(name, within).first().click(),
    follow: (name) => page.getByRole("link", { name, exact: true }).first().click(),
    row: (text) => page.getByRole("row").filter({ hasText: text }),
    sees: (text) => page.getByText(text).first().waitFor(),
    // Presses a button, fills in its form, and confirms.
    async answer(name, fields = {}, within = page) {
      await page.press(name, within);
      const form = page.locator("dialog form");
      for (const [label, value] of Object.entries(fields)) {
        const field = form.getByLabel(new RegExp(`^\\s*${label}`));
        if (value === true) await field.check();
        else if (await field.evaluate((element) => element.tagName === "SELECT"))
          await field.selectOption(value);
        else await field.fill(value);
      }
      await form.locator("button.primary").click();
      await page.locator("dialog form:not(:has([role=alert]))").waitFor({ state: "detached" });
    },
  });
}

export async function signedIn(t, browser, gateway, options) {
  const page = await newPage(t, browser, options);
  await page.goto(await gateway.paddock("console"));
  await page.getByRole("heading", { name: "Activity" }).waitFor();
  return page;
}

// Signs in at the pages of the test's OpenID provider.
export async function passProvider(page, login) {
  await page.getByPlaceholder("Enter any login").fill(login);
  await page.getByPlaceholder("and password").fill("any");
  await page.press("Sign-in");
  await page.press("Continue");
}
