// Pictures of every page of the console, to look at. As root: node screenshots.mjs FOLDER
import { signedIn } from "./console.mjs";
import { furnish, pages, settings } from "./furnished.mjs";
import { Gateway } from "./gateway.mjs";
import { launchChromium } from "./web.mjs";

const looks = {
  light: { viewport: { width: 1280, height: 760 } },
  dark: { viewport: { width: 1280, height: 760 }, colorScheme: "dark" },
  narrow: { viewport: { width: 390, height: 760 } },
};

const gateway = new Gateway({ settings });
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
