// Ask, hear the answer by webhook, and redeem. It needs Node 20 or later, and no packages.
// Set SAYSO_URL, SAYSO_KEY, WEBHOOK_SECRET and PORT. docs/webhooks.md has the gate's side.
import { createHmac, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

const { SAYSO_URL, SAYSO_KEY, WEBHOOK_SECRET, PORT = "8400" } = process.env;
const signingKey = Buffer.from(WEBHOOK_SECRET.replace(/^whsec_/, ""), "base64");

async function api(path, body) {
  const response = await fetch(`${SAYSO_URL}/v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${SAYSO_KEY}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`sayso answered ${response.status}: ${await response.text()}`);
  return response.json();
}

function isFromSayso(headers, body) {
  const { "webhook-id": id, "webhook-timestamp": time, "webhook-signature": given = "" } = headers;
  const mac = createHmac("sha256", signingKey).update(`${id}.${time}.`).update(body);
  const expected = Buffer.from(`v1,${mac.digest("base64")}`);
  const matches = (each) => each.length === expected.length && timingSafeEqual(each, expected);
  const isRecent = Math.abs(Date.now() / 1000 - Number(time)) <= 300;
  return isRecent && given.split(" ").some((each) => matches(Buffer.from(each)));
}

const ended = new Set(); // a webhook can arrive before the answer to the ask does
const server = createServer(async (incoming, response) => {
  const body = await buffer(incoming).catch(() => Buffer.alloc(0));
  if (!isFromSayso(incoming.headers, body)) return response.writeHead(401).end();
  ended.add(JSON.parse(body).data.id);
  response.writeHead(204).end(() => server.emit("webhook"));
});
await once(server.listen(Number(PORT), "127.0.0.1"), "listening");

const refund = { action: "refund", params: { order: 7 } };
const { id, status } = await api("requests", { ...refund, reason: "it arrived broken" });
while (status === "pending" && !ended.has(id)) await once(server, "webhook");
server.close();

// A webhook never holds the token. Only the agent's own key can fetch it.
const request = await api(`requests/${id}`);
if (request.status === "approved") {
  await api("redeem", { ...refund, token: request.token });
  console.log("Refunded order 7");
} else {
  console.error(`Not refunded: ${request.status}`);
  process.exitCode = 1;
}
