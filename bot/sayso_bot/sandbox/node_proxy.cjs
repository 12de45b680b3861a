// Loaded into each Node program in a sandbox. Node ignores the proxy variables, so this sends its
// outside connections through the door. It is a convenience: without it they simply fail.
"use strict";

const net = require("net");

// Read now, since a program may clear its environment later.
const proxy = process.env.HTTPS_PROXY;
const door = /^http:\/\/[\d.]+:\d+\/?$/.test(proxy) && new URL(proxy);
const INSIDE = /^((.*\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|::1?)$/i;
const connect = net.Socket.prototype.connect;

// Every client ends up here: fetch, http, https, http2 and database drivers.
function connectThroughDoor(...args) {
  const [options, onConnect] = Array.isArray(args[0]) ? args[0] : net._normalizeArgs(args);
  const { host, port, path } = options;
  if (path || !host || INSIDE.test(host)) return connect.apply(this, args);

  // A TLS socket starts its handshake the moment it connects, which leaves no room for a CONNECT.
  // So it connects to a listener of its own, which opens the tunnel and passes the bytes on.
  const listener = net.createServer({ allowHalfOpen: true, noDelay: true }, (inner) => {
    listener.close();
    tunnel(inner, `${net.isIPv6(host) ? `[${host}]` : host}:${port}`, this);
  });
  listener.listen({ port: 0, exclusive: true }).unref();
  this.once("close", () => listener.close());
  const local = { ...options, host: "127.0.0.1", port: listener.address().port };
  return connect.call(this, local, onConnect);
}

function tunnel(inner, target, owner) {
  const outer = net.connect({
    host: door.hostname,
    port: door.port,
    allowHalfOpen: true,
    noDelay: true,
  });
  // Only the program's own socket decides whether the process stays alive.
  inner.unref().on("error", () => outer.destroy());
  outer.unref().on("error", (error) => owner.destroy(error));

  let answer = Buffer.alloc(0);
  const refuse = () => {
    const why = answer.toString().split("\r\n\r\n").pop().trim();
    owner.destroy(new Error(why || `sayso closed the connection to ${target}.`));
    inner.destroy();
    outer.destroy();
  };
  const read = (chunk) => {
    answer = Buffer.concat([answer, chunk]);
    const end = answer.indexOf("\r\n\r\n");
    if (end < 0 || !/^HTTP\/1\.. 200 /.test(answer.toString("latin1", 0, 13))) return;
    outer.off("data", read).off("end", refuse);
    inner.write(answer.subarray(end + 4));
    inner.pipe(outer).pipe(inner);
  };
  outer.on("data", read).on("end", refuse);
  outer.write(`CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\nConnection: close\r\n\r\n`);
}

if (door) net.Socket.prototype.connect = connectThroughDoor;
