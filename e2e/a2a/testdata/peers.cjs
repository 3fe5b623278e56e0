// Agents and clients on both lines of @a2a-js/sdk. The agents follow the script of the Go
// package a2apeer. A step that is posted to /step is carried out, and its events come back as JSON Lines.
const express = require("express");
const { randomUUID } = require("node:crypto");

const load = (name) => Object.assign({}, ...["", "/client", "/server", "/server/express"].map((part) => require(name + part)));
const modern = load("@a2a-js/sdk"), legacy = load("a2a-js-0.3");
const [secretHead, secretTail] = process.argv.slice(2);
console.warn = console.error = () => {};

const dialects = {
  "1.0": {
    sdk: modern,
    endpoints: (base) => ({ supportedInterfaces: [
      { url: base + "/rpc", protocolBinding: "JSONRPC", protocolVersion: "1.0" },
      { url: base + "/rest", protocolBinding: "HTTP+JSON", protocolVersion: "1.0" }] }),
    card: (card) => modern.AgentCard.fromJSON(card),
    parts: (text) => [{ text }],
    role: (name) => "ROLE_" + name.toUpperCase(),
    state: (name) => "TASK_STATE_" + name.toUpperCase().replace("-", "_"),
    event(kind, json) {
      const type = { message: modern.Message, task: modern.Task, statusUpdate: modern.TaskStatusUpdateEvent, artifactUpdate: modern.TaskArtifactUpdateEvent };
      return modern.AgentEvent[kind](type[kind].fromJSON(json));
    },
    text: (part) => part.content.value,
    send: (message, webhook) => modern.SendMessageRequest.fromJSON({ message, configuration: webhook ? { taskPushNotificationConfig: { url: webhook } } : undefined }),
    open: (event) => event.payload ? [event.payload.$case, event.payload.value] : [event.messageId ? "message" : "task", event],
    stateName: (state) => modern.taskStateToJSON(state),
  },
  "0.3": {
    sdk: legacy,
    endpoints: (base) => ({ url: base + "/rpc", protocolVersion: "0.3.0", preferredTransport: "JSONRPC",
      additionalInterfaces: [{ url: base + "/rest", transport: "HTTP+JSON" }] }),
    card: (card) => card,
    parts: (text) => [{ kind: "text", text }],
    role: (name) => name,
    state: (name) => name,
    event: (kind, json) => ({ kind: kind.replace("Update", "-update"), ...json }),
    text: (part) => part.text,
    send: (message, webhook) => ({ message: { kind: "message", ...message }, configuration: { blocking: true, pushNotificationConfig: webhook ? { url: webhook } : undefined } }),
    open: (event) => [event.kind.replace("-update", "Update"), event],
    stateName: (state) => "TASK_STATE_" + state.toUpperCase().replace("-", "_"),
  },
};

function executor(d) {
  const waiting = new Map();
  const status = (ids, state, more) => d.event("statusUpdate", { ...ids, status: { state: d.state(state), ...more }, final: state !== "working" });
  const said = (text, ids) => ({ kind: "message", messageId: randomUUID(), role: d.role("agent"), parts: d.parts(text), ...ids });
  return {
    async execute({ taskId, contextId, task, userMessage }, bus) {
      const ids = { taskId, contextId }, text = d.text(userMessage.parts[0]);
      const verb = task ? "" : text.split(" ")[0], rest = task ? text : text.slice(verb.length + 1);
      if (verb === "say") {
        bus.publish(d.event("message", said(rest)));
        return bus.finished();
      }
      if (!task || d.sdk === modern) {
        bus.publish(d.event("task", { id: taskId, contextId, status: { state: d.state("submitted") } }));
      }
      if (verb === "ask") {
        bus.publish(status(ids, "input-required", { message: said("Which invoice?", ids) }));
      } else if (verb === "wait") {
        bus.publish(status(ids, "working"));
        await new Promise((resolve) => waiting.set(taskId, { ids, resolve }));
      } else {
        const chunks = verb === "leak" ? ["The token is " + secretHead, secretTail + " as requested."] : rest.split("|");
        chunks.forEach((chunk, i) => bus.publish(d.event("artifactUpdate", {
          ...ids, artifact: { artifactId: "report", parts: d.parts(chunk) }, append: i > 0, lastChunk: i === chunks.length - 1 })));
        bus.publish(status(ids, "completed"));
      }
      bus.finished();
    },
    async cancelTask(taskId, bus) {
      bus.publish(status(waiting.get(taskId).ids, "canceled"));
      waiting.get(taskId).resolve();
    },
  };
}

function mountAgent(app, origin, version) {
  const d = dialects[version], path = "/" + version;
  const card = d.card({
    name: "Billing", description: "Answers questions about invoices.", version: "1.2.0", ...d.endpoints(origin + path),
    capabilities: { streaming: true }, defaultInputModes: ["text/plain"], defaultOutputModes: ["text/plain"],
    skills: [{ id: "invoices", name: "Invoices", description: "Looks up an invoice.", tags: ["billing"] }],
  });
  const requestHandler = new d.sdk.DefaultRequestHandler(card, new d.sdk.InMemoryTaskStore(), executor(d));
  const options = { requestHandler, userBuilder: d.sdk.UserBuilder.noAuthentication };
  app.use(path + "/.well-known/agent-card.json", d.sdk.agentCardHandler({ agentCardProvider: requestHandler }));
  app.use(path + "/rpc", d.sdk.jsonRpcHandler(options));
  app.use(path + "/rest", d.sdk.restHandler(options));
}

function summary(d, event) {
  const [kind, value] = d.open(event);
  const holders = [value, value.status?.message, value.artifact, ...(value.artifacts ?? [])];
  return {
    kind, task: value.taskId || value.id, state: value.status && d.stateName(value.status.state),
    text: holders.flatMap((holder) => holder?.parts ?? []).map(d.text).join(""),
    stamped: Boolean(value.metadata?.["dev.toolgate/provenance"]),
  };
}

async function* carryOut(d, step) {
  const fetchImpl = (url, init) => {
    const headers = new Headers(init?.headers);
    if (step.token) headers.set("Authorization", "Bearer " + step.token);
    return fetch(url, { ...init, headers });
  };
  const Transport = step.binding === "JSONRPC" ? d.sdk.JsonRpcTransportFactory : d.sdk.RestTransportFactory;
  const factory = new d.sdk.ClientFactory({ transports: [new Transport({ fetchImpl })], cardResolver: new d.sdk.DefaultAgentCardResolver({ fetchImpl }) });
  const client = await factory.createFromUrl(step.url + "/");
  const metadata = step.scope ? { "https://toolgate.dev/a2a/handoff/v1": { scope: [step.scope] } } : undefined;
  const message = () => d.send({ messageId: step.id, role: d.role("user"), parts: d.parts(step.text), taskId: step.task || undefined, metadata }, step.webhook);
  switch (step.op) {
    case "send": return yield client.sendMessage(message());
    case "stream": return yield* client.sendMessageStream(message());
    case "get": return yield client.getTask({ id: step.task });
    case "cancel": return yield client.cancelTask({ id: step.task });
    case "subscribe": return yield* client.resubscribeTask({ id: step.task });
  }
}

const app = express();
app.post("/step", express.json(), async ({ body: step }, response) => {
  const d = dialects[step.version], write = (line) => response.write(JSON.stringify(line) + "\n");
  try {
    for await (const event of carryOut(d, step)) write(summary(d, event));
  } catch (error) {
    write({ error: error.message });
  }
  response.end();
});
const server = app.listen(0, "127.0.0.1", () => {
  const origin = "http://127.0.0.1:" + server.address().port;
  Object.keys(dialects).forEach((version) => mountAgent(app, origin, version));
  process.stderr.write("serving at " + origin + "\n");
});
