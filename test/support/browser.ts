import { once } from "node:events";
import { existsSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, extname, join } from "node:path";
import { onTestFinished } from "vitest";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };

/** The path of the first of these programs that is installed. Skips the test if none is. */
export function findProgram(context, names, folders = process.env.PATH.split(delimiter)) {
  const path = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  context.skip(path === undefined, `needs ${names[0]}, which .ci/install-runtimes.sh installs`);
  return path;
}

/** A plain static host on loopback, for as long as the test runs. `pages` are served before the folder's files. */
export async function serveFolder(folder, { pages = {}, headers = {}, base = "/" } = {}) {
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url, "http://localhost");
    const name = pathname.slice(base.length) || "index.html";
    const file = join(folder, name);
    const isThere =
      pathname.startsWith(base) && (name in pages || statSync(file, { throwIfNoEntry: false })?.isFile());
    if (!isThere) return response.writeHead(pathname === "/favicon.ico" ? 204 : 404).end();
    const type = TYPES[extname(name)] ?? "application/octet-stream";
    response.writeHead(200, { "content-type": type, ...headers }).end(pages[name] ?? readFileSync(file));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}${base}`;
}

export async function launchChromium(context) {
  const executablePath =
    process.env.CHROMIUM ?? findProgram(context, ["chromium", "chromium-browser", "google-chrome"]);
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

async function launchFirefox(context) {
  const executablePath = findProgram(context, ["firefox-esr", "firefox"]);
  const { launch } = await import("puppeteer-core");
  return launch({ browser: "firefox", executablePath, timeout: 90_000 });
}

/** What the page's `window.result` promises. An uncaught error in the page fails it. */
export async function resultOfPage(context, url, name = "Chromium") {
  const browser = await (name === "Firefox" ? launchFirefox : launchChromium)(context);
  try {
    const page = await browser.newPage();
    const failed = new Promise((_, reject) => page.on("pageerror", reject));
    const read = async () => {
      await page.goto(url);
      await page.waitForFunction("window.result !== undefined");
      return page.evaluate("window.result");
    };
    return await Promise.race([read(), failed]);
  } finally {
    await browser.close();
  }
}
