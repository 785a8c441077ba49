// The console in real Chromium.
import assert from "node:assert/strict";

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
