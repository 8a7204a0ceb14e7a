// Lends Playwright to Python. Each line of input calls a method of one page, and is answered by a
// line with its result and whatever the page did wrong meanwhile.
import { createInterface } from "node:readline";
import playwright from "playwright-core";

const executablePath = process.argv[2];
// Over WebDriver BiDi, Firefox needs none of Playwright's patches.
const browser = executablePath.includes("firefox")
  ? await playwright._bidiFirefox.launch({ executablePath })
  : await playwright.chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
const faults = [];
page.on("pageerror", (error) => faults.push(error.stack));
page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
page.on("request", (request) => {
  if (!request.isNavigationRequest()) faults.push(`request: ${request.url()}`);
});

for await (const line of createInterface({ input: process.stdin })) {
  const { method, values } = JSON.parse(line);
  const [name, part] = method.split(".").reverse();
  let result;
  try {
    result = await (part ? page[part] : page)[name](...values);
  } catch (error) {
    faults.push(error.message);
  }
  if (["goto", "reload", "goBack", "screenshot"].includes(name)) result = null;
  console.log(JSON.stringify({ result: result ?? null, faults: faults.splice(0) }));
}
await browser.close();
