// Drives the server with the official TypeScript SDK, and prints what it saw as JSON.

const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

async function drive({ server, modern, run }) {
  let questions = 0;
  let progressed = false;
  const client = new Client(
    { name: "test", version: "1" },
    {
      capabilities: { elicitation: { form: {} } },
      versionNegotiation: { mode: modern ? "auto" : "legacy" },
    },
  );
  client.setRequestHandler("elicitation/create", () => {
    questions += 1;
    return { action: "accept", content: { approve: true } };
  });
  await client.connect(
    server.url
      ? new StreamableHTTPClientTransport(new URL(server.url))
      : new StdioClientTransport(server),
  );
  const options = { timeout: 120_000, onprogress: () => (progressed = true) };
  const attempt = (name, args) => client.callTool({ name, arguments: args }, options);
  const call = async (name, args) => (await attempt(name, args)).structuredContent;

  try {
    const { tools } = await client.listTools();
    const report = await call("run_script", run);
    const found = (await call("search_tools", { query: "read a text file" })).tools[0].name;
    const described = (await call("describe_tools", { names: [found] })).tools[0];
    const page = await call("get_run", { run: report.handle, path: "/output", offset: 2 });
    const broken = await attempt("run_script", { script: "let = ;" });
    return {
      version: client.getNegotiatedProtocolVersion(),
      tools: tools.map((tool) => tool.name),
      found,
      required: described.input_schema.required,
      output: report.output,
      paged: page.value,
      questions,
      progressed,
      error_line: broken.isError && broken.structuredContent.error.line,
    };
  } finally {
    await client.close();
  }
}

drive(JSON.parse(process.argv[2])).then((seen) => console.log(JSON.stringify(seen)));
