// A server on the official TypeScript SDK, whose tool logs an effect and then goes wrong.
// usage: sdk_server.cjs EFFECTS stdio|sse|json. Over HTTP it prints its port.
const fs = require("node:fs");
const http = require("node:http");
const { Server } = require("@modelcontextprotocol/sdk/server/index.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
const { CallToolRequestSchema, ListToolsRequestSchema, McpError } = require("@modelcontextprotocol/sdk/types.js");

const [effects, transport] = process.argv.slice(2);
const properties = { then: { type: "string" }, code: { type: "integer" } };

function makeServer() {
  const server = new Server({ name: "sdk", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: [{ name: "write", inputSchema: { type: "object", properties } }],
  }));
  server.setRequestHandler(CallToolRequestSchema, async (request) => {
    const { then, code } = request.params.arguments;
    fs.appendFileSync(effects, "{}\n");
    if (then === "ask") {
      await server.elicitInput({ message: "Are you sure?", requestedSchema: { type: "object", properties: {} } });
    }
    if (then === "reject") throw new McpError(code, "changed my mind");
    if (then === "exit") process.exit(3);
    throw new Error("it went wrong halfway");
  });
  return server;
}

if (transport === "stdio") {
  makeServer().connect(new StdioServerTransport());
} else {
  const listener = http.createServer(async (request, response) => {
    const stateless = new StreamableHTTPServerTransport({ enableJsonResponse: transport === "json" });
    await makeServer().connect(stateless);
    await stateless.handleRequest(request, response);
  });
  listener.listen(0, "127.0.0.1", () => console.log(listener.address().port));
}
