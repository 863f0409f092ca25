import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";

import { query } from "@anthropic-ai/claude-agent-sdk";

import { KIT } from "./kit.js";
import { folder, listen } from "./scratch.js";

/** A streamed message that runs `command`, or that ends the turn if there is none. */
function message(id, command) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [block, delta, stop_reason] = command
    ? [
        { type: "tool_use", id: `toolu_${id}`, name: "Bash", input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify({ command }) },
        "tool_use",
      ]
    : [{ type: "text", text: "" }, { type: "text_delta", text: "done" }, "end_turn"];
  const head = { id: `msg_${id}`, type: "message", role: "assistant", model: "mock" };
  return [
    { type: "message_start", message: { ...head, content: [], usage } },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason }, usage },
    { type: "message_stop" },
  ]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join("");
}

/** Has the real Claude Code run `commands` in turn. Gives its folder, and what the model was told. */
export async function session(t, hooks, commands, options) {
  const seen = { cwd: folder(), turns: 0, results: [] };
  const model = createServer(async (request, reply) => {
    const body = await text(request);
    if (request.url.split("?")[0] !== "/v1/messages") return reply.writeHead(404).end();
    const { tools, messages } = JSON.parse(body);
    reply.writeHead(200, { "content-type": "text/event-stream" });
    // A request without tools is a side job, such as naming the conversation.
    if (!tools?.length) return reply.end(message(0));
    const results = messages.flatMap((m) => m.content).filter(({ type }) => type === "tool_result");
    seen.results = results.map(({ content }) => JSON.stringify(content));
    reply.end(message(++seen.turns, commands[results.length]));
  });
  const env = {
    PATH: process.env.PATH,
    HOME: folder(),
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${await listen(t, model)}`,
    ANTHROPIC_API_KEY: "not-a-key",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    DISABLE_TELEMETRY: "1",
  };
  const messages = query({
    prompt: "go",
    options: {
      pathToClaudeCodeExecutable: join(KIT, "claude-code"),
      cwd: seen.cwd,
      env,
      hooks,
      settingSources: [],
      permissionMode: "default",
      allowedTools: ["Bash"],
      ...options,
    },
  });
  for await (const { type } of messages) seen.ended = type === "result" || seen.ended;
  return seen;
}
