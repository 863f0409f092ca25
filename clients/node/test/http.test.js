import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { Hookwall } from "hookwall";

import { TOKEN, fakeServer, ordering, outcome, respond, sent } from "./support/fakes.js";
import { run } from "./support/program.js";
import { file, folder, listen } from "./support/scratch.js";

/** The source of a program that prints a decision, and never closes its client. */
const deciding = (url, credential = { token: TOKEN }) => `
  const wall = Hookwall.connect("${url}", ${JSON.stringify(credential)});
  console.log((await wall.decide(${JSON.stringify(ordering())})).decision);
`;

test("calls carry the token and the process's folders over one connection", async (t) => {
  const { wall, requests } = await fakeServer(t);
  const first = sent(await wall.decide(ordering()));
  assert.deepEqual([first.cwd, first.home], [process.cwd(), homedir()]);
  const second = sent(await wall.decide({ ...ordering(), cwd: "/a", home: "/b" }));
  assert.deepEqual([second.cwd, second.home], ["/a", "/b"]);

  const [{ method, url, headers, socket }, next] = requests;
  assert.deepEqual([method, url, headers.authorization], ["POST", "/v1/decide", `Bearer ${TOKEN}`]);
  assert.equal(next.socket, socket);
});

test("the address may have a path", async (t) => {
  const { url, requests } = await fakeServer(t);
  for (const path of ["/", "/wall", "/wall/"]) {
    await Hookwall.connect(new URL(url + path), { token: TOKEN }).decide(ordering());
  }
  const paths = requests.map((request) => request.url);
  assert.deepEqual(paths, ["/v1/decide", "/wall/v1/decide", "/wall/v1/decide"]);
});

test("a pass under another status is a deny, and a redirect is not followed", async (t) => {
  const [{ wall }, other] = [await fakeServer(t), await fakeServer(t)];
  for (const status of [201, 307, 401, 404, 500, 503]) {
    const decision = await wall.decide(ordering({ status, headers: { location: other.url } }));
    assert.deepEqual(outcome(decision), ["deny", "protocol"]);
    assert.match(decision.reason, new RegExp(`status ${status}`));
  }
  assert.equal(other.requests.length, 0);
});

test("an answer that breaks off or stalls is a deny, and the call is not repeated", async (t) => {
  const { wall, requests } = await fakeServer(t);
  assert.equal((await wall.decide(ordering())).decision, "pass");
  for (const orders of [{ die: true }, { cut: true }]) {
    assert.deepEqual(outcome(await wall.decide(ordering(orders))), ["deny", "unreachable"]);
  }
  assert.equal(requests.length, 3);

  const hasty = await fakeServer(t, { timeoutMs: 200 });
  assert.deepEqual(outcome(await hasty.wall.decide(ordering({ stall: true }))), [
    "deny",
    "deadline",
  ]);
});

test("a server that is down is a deny", async (t) => {
  const { wall, server } = await fakeServer(t);
  server.close();
  const decision = await wall.decide(ordering());
  assert.deepEqual(outcome(decision), ["deny", "unreachable"]);
  assert.match(decision.reason, /ECONNREFUSED.*hookwall serve --listen/);
});

test("a token file may be as an editor saved it", async (t) => {
  const { url, requests } = await fakeServer(t);
  for (const text of [
    TOKEN,
    `\uFEFF${TOKEN}\r\n`,
    `\r\n \n${TOKEN} \r\n\r\nanother-0123456789\n`,
  ]) {
    await Hookwall.connect(url, { tokenFile: file("my tokens", text) }).decide(ordering());
  }
  await run(deciding(url, { tokenFile: "~/tokens" }), { HOME: dirname(file("tokens", TOKEN)) });
  const tokens = requests.map(({ headers }) => headers.authorization);
  assert.deepEqual(tokens, Array(4).fill(`Bearer ${TOKEN}`));
});

test("a malformed address or token is refused at once, and not repeated", async (t) => {
  const { url } = await fakeServer(t);
  const refused = (error) => error instanceof TypeError && !error.message.includes("secret");
  const credentials = [
    undefined,
    { token: "secret" },
    { token: `secret${TOKEN}\r\nx-other: 1` },
    { token: TOKEN, tokenFile: file("tokens", TOKEN) },
    { tokenFile: file("empty", "\n") },
    { tokenFile: file("utf-16", Buffer.from(`\uFEFF${TOKEN}`, "utf16le")) },
  ];
  for (const options of credentials) assert.throws(() => Hookwall.connect(url, options), refused);
  const malformed = ["", "ftp://", "http://me:secret@"].map((start) =>
    url.replace("http://", start),
  );
  for (const address of [...malformed, `${url}?secret`]) {
    assert.throws(() => Hookwall.connect(address, { token: TOKEN }), refused);
  }
});

test("a proxy in the environment is not used", async (t) => {
  const [{ url }, proxy] = [await fakeServer(t), await fakeServer(t)];
  const env = { HTTP_PROXY: proxy.url, http_proxy: proxy.url };
  assert.equal(await run(deciding(url), env), "pass");
  assert.equal(proxy.requests.length, 0);
});

test("HTTPS needs a trusted certificate", async (t) => {
  const cwd = folder();
  const request = "req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=test";
  const args = `${request} -addext subjectAltName=IP:127.0.0.1`.split(" ");
  execFileSync("openssl", args, { cwd, stdio: "pipe" });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(cwd, name)));
  const url = `https://127.0.0.1:${await listen(t, createServer({ key, cert }, respond))}`;

  const untrusted = await Hookwall.connect(url, { token: TOKEN }).decide(ordering());
  assert.deepEqual(outcome(untrusted), ["deny", "unreachable"]);
  assert.match(untrusted.reason, /certificate/);
  assert.equal(await run(deciding(url), { NODE_EXTRA_CA_CERTS: join(cwd, "cert") }), "pass");
});
