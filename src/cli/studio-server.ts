import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import { extname, join } from "node:path";
import { refusal } from "../base/errors.ts";
import { systemReason } from "../base/read-file.node.ts";

const TYPES: Readonly<Record<string, string>> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

/** Serves the files that the folder has now, and nothing else, on loopback. The first free port is taken. */
export async function serveFiles(folder: string, ports: readonly number[]): Promise<Server> {
  const files = new Map(readdirSync(folder).map((name) => [`/${name}`, readFileSync(join(folder, name))]));
  const server = createServer(({ method, url = "" }, response) => {
    const path = url.replace(/\?.*/s, "").replace(/^\/$/, "/index.html");
    const body = files.get(path);
    if (method !== "GET" && method !== "HEAD") return response.writeHead(405, { allow: "GET, HEAD" }).end();
    if (body === undefined)
      return response.writeHead(404, { "content-type": "text/plain" }).end("Not found.\n");
    const type = `${TYPES[extname(path)] ?? "text/plain"}; charset=utf-8`;
    return response
      .writeHead(200, {
        "content-type": type,
        "cache-control": "no-cache",
        "x-content-type-options": "nosniff",
      })
      .end(body);
  });
  let reason = "";
  for (const port of ports) {
    try {
      await once(server.listen(port, "127.0.0.1"), "listening");
      return server;
    } catch (cause) {
      reason = systemReason(cause);
    }
  }
  throw refusal(
    "port-unavailable",
    `Port ${ports[0]} cannot be used: ${reason}. --port 0 takes any free one.`,
  );
}
