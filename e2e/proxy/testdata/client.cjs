// Drives a command with the TypeScript SDK's client. The argument is {command, calls, answers},
// and the output is {tools, results, prompts}.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");
const { ElicitRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

async function main({ command, url, calls, answers }) {
  const client = new Client({ name: "test", version: "1" }, { capabilities: answers.length ? { elicitation: {} } : {} });
  const out = { tools: 0, results: [], prompts: [] };
  if (answers.length) {
    client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
      out.prompts.push(params.message);
      return answers.shift() ? { action: "accept", content: { approve: true } } : { action: "decline" };
    });
  }
  await client.connect(url
    ? new StreamableHTTPClientTransport(new URL(url))
    : new StdioClientTransport({ command: command[0], args: command.slice(1), env: process.env }));
  out.tools = (await client.listTools()).tools.length;
  for (const call of calls) out.results.push(await client.callTool(call));
  await client.close();
  console.log(JSON.stringify(out));
}

main(JSON.parse(process.argv[2]));
