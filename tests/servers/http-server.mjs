// The reference server over streamable HTTP, on loopback only and behind a token. It prints its URL.
import { randomUUID } from "node:crypto";
import { createServer as createHttpServer } from "node:http";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";

const [token, port = "0"] = process.argv.slice(2);
const sessions = new Map();

async function newSession() {
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => sessions.set(id, transport),
    onsessionclosed: () => console.error("session closed"),
  });
  await createServer().server.connect(transport);
  return transport;
}

const http = createHttpServer(async (request, response) => {
  if (request.headers.authorization !== `Bearer ${token}`) {
    return response.writeHead(401, { "www-authenticate": "Bearer" }).end();
  }
  const id = request.headers["mcp-session-id"];
  const session = id ? sessions.get(id) : await newSession();
  return session ? session.handleRequest(request, response) : response.writeHead(404).end();
}).listen(Number(port), "127.0.0.1", () => console.log(`http://127.0.0.1:${http.address().port}/mcp`));
