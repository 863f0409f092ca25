import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

import { Hookwall } from "hookwall";

import { listen, recorded } from "./scratch.js";
import { flood, follow } from "./script.js";

export const TOKEN = "0123456789abcdef";

/** An event that has a fake host follow `orders`. */
export const ordering = (orders = {}, input = {}) => ({
  event: "pre-tool-use",
  session: JSON.stringify(orders),
  tool: { name: "tool", input },
});

/** The request that a fake host got. */
export const sent = (decision) => JSON.parse(decision.context[0]);

export const outcome = ({ decision, failure }) => [decision, failure];

export const fakeProgram = () =>
  recorded(process.execPath, fileURLToPath(new URL("fake-child.js", import.meta.url)));

export function fakeChild(t, options) {
  const { program, pids } = fakeProgram();
  const wall = Hookwall.spawn({ program, ...options });
  t.after(() => wall.close());
  return { wall, pids };
}

export async function respond(request, reply) {
  const { orders, response } = follow(await text(request));
  if (orders.hold) return;
  if (orders.die) return reply.destroy();
  reply.writeHead(orders.status ?? 200, orders.headers);
  if (orders.flood) flood(reply);
  else if (orders.stall) reply.write(response.slice(0, 10));
  else if (orders.cut) reply.write(response, () => reply.destroy());
  else reply.end(response);
}

export async function fakeServer(t, options) {
  const requests = [];
  const server = createServer(respond).on("request", (request) => requests.push(request));
  const url = `http://127.0.0.1:${await listen(t, server)}`;
  const wall = Hookwall.connect(url, { token: TOKEN, ...options });
  t.after(() => wall.close());
  return { wall, url, requests, server };
}

export const FAKES = { child: fakeChild, http: fakeServer };
