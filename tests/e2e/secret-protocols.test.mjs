// Secrets in WebSockets, HTTP/2 and gRPC, and in the sandbox's Chromium.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import http2 from "node:http2";
import https from "node:https";
import { buffer } from "node:stream/consumers";
import { after, test } from "node:test";
import grpc from "@grpc/grpc-js";
import { WebSocketServer } from "ws";
import { root, sharedGateway } from "./support/gateway.mjs";
import { certificate, credentialOf, outside } from "./support/servers.mjs";
import { listen } from "./support/wait.mjs";

const value = "canary-2d4f6a8c0e1b";
const stars = "*".repeat(value.length);
const hosts = {};
let box;

async function handle(request, response) {
  if (credentialOf(request) !== value) return response.writeHead(401).end("who?");
  if (request.url === "/large") return response.end(Buffer.alloc(30 << 20, "c"));
  if (request.url === "/packed")
    return response.writeHead(200, { "Content-Encoding": "gzip" }).end("x");
  if (request.url === "/hash")
    return response.end(
      createHash("sha256")
        .update(await buffer(request))
        .digest("hex"),
    );
  if (request.url === "/last") request.stream.session.close();
  response
    .writeHead(200, { Seen: value, "Content-Type": "text/html" })
    .end(`welcome ${value} by ${request.httpVersion}`);
}

function serveWebSockets(server) {
  new WebSocketServer({ server, perMessageDeflate: true }).on("connection", (socket, request) => {
    socket.send(value.slice(0, 5), { fin: false });
    socket.ping();
    socket.send(`${value.slice(5)} ${credentialOf(request) === value}`);
    socket.on("message", (message) => socket.send(message));
  });
  return server;
}

const plain = {
  requestSerialize: Buffer.from,
  requestDeserialize: String,
  responseSerialize: Buffer.from,
  responseDeserialize: String,
};

const grpcServer = new grpc.Server({ "grpc.default_compression_algorithm": 2 });
after(() => grpcServer.forceShutdown());

async function serveGrpc({ key, cert }) {
  const chat = (call) => {
    const [given] = call.metadata.get("authorization");
    const trailers = grpc.Metadata.fromHttp2Headers({ seen: given });
    call
      .on("data", (message) => call.write(`${given === `Bearer ${value}`} ${given} ${message}`))
      .on("end", () => call.end(trailers));
  };
  grpcServer.addService(
    { chat: { path: "/test/chat", requestStream: true, responseStream: true, ...plain } },
    { chat },
  );
  const credentials = grpc.ServerCredentials.createSsl(null, [
    { private_key: Buffer.from(key), cert_chain: Buffer.from(cert) },
  ]);
  return `${outside}:${await new Promise((resolve) => grpcServer.bindAsync("127.0.0.1:0", credentials, (_, port) => resolve(port)))}`;
}

const gateway = sharedGateway(
  {
    settings: '[profiles.default]\negress = { allow = ["127.0.0.1"] }',
    async started() {
      await gateway.rest("PUT", "/secrets/TOKEN", { value, hosts: Object.values(hosts) });
      await gateway.rest("PUT", "/secrets/OTHER", {
        value: "another-value",
        hosts: ["elsewhere.invalid"],
      });
      box = await gateway.create({ browser: true, wait: true });
      await gateway.shell(
        `tar -cf clients.tar -C ${root} node_modules/{ws,@grpc,@js-sdsl,protobufjs,@protobufjs,long,lodash.camelcase}
        paddock cp clients.tar ${box.name}: && paddock exec ${box.name} tar -xf clients.tar`,
      );
    },
  },
  async () => {
    const place = async (server) => `${outside}:${await listen(server)}`;
    hosts.untrusted = await place(
      http2.createSecureServer(await certificate(gateway, { trusted: false }), () =>
        assert.fail("it was reached"),
      ),
    );
    const credentials = await certificate(gateway);
    hosts.older = await place(serveWebSockets(https.createServer(credentials, handle)));
    hosts.newer = await place(
      http2.createSecureServer({ ...credentials, maxSessionMemory: 1000 }, handle),
    );
    hosts.grpc = await serveGrpc(credentials);
  },
);

const secrets = ["TOKEN", "OTHER"];
const curl = (rest) => box.sh(`curl -sS -H "Authorization: Bearer $TOKEN" ${rest}`, { secrets });
const node = (code) => box.sh("node -", { stdin: code, secrets, timeout_seconds: 120 });

test("a WebSocket carries the secret, and no frame brings it back", async () => {
  // The last letter begins the secret, and must not be held back.
  const said = await node(`
    const socket = new (require("ws"))("wss://${hosts.older}", { headers: { Authorization: "Bearer " + process.env.TOKEN } });
    const large = "c".repeat(3 << 20);
    const next = ["abc", large];
    socket.on("message", (message) => {
      console.log(message == large ? "large" : String(message));
      next.length ? socket.send(next.shift()) : socket.close();
    });`);
  assert.equal(said, `${stars} true\nabc\nlarge`);
});

test("HTTP/2 is spoken where the server speaks it, in both directions and on many streams", async () => {
  assert.match(
    await curl(`-i https://${hosts.newer}`),
    /^HTTP\/2 200[^]*seen: \*+\r\n[^]*welcome \*+ by 2.0$/,
  );
  assert.match(await curl(`-i https://${hosts.older}`), /^HTTP\/1.1 200[^]*welcome \*+ by 1.1$/);
  const hash = await box.sh("head -c 20M /dev/urandom >body; sha256sum body | cut -c-64");
  assert.equal(await curl(`--data-binary @body https://${hosts.newer}/hash`), hash);
  assert.equal(await curl(`https://${hosts.newer}/large | wc -c`), String(30 << 20));
  assert.equal(
    await curl(`-Z --parallel-max 150 'https://${hosts.newer}/[1-300]' | grep -o welcome | wc -l`),
    "300",
  );
  assert.equal(
    await curl(`https://${hosts.newer}/{last,next,last,next} | grep -o welcome | wc -l`),
    "4",
  );
});

test("streams that nobody reads, or that are cancelled, hold up no other", async () => {
  const said = await node(`
    const session = require("http2").connect("https://${hosts.newer}");
    const get = (path) => session.request({ ":path": path, authorization: "Bearer " + process.env.TOKEN });
    const sizeOf = async (stream) => (await require("stream/consumers").buffer(stream)).length;
    (async () => {
      const [unread] = Array.from({ length: 6 }, () => get("/large").on("error", () => {}));
      for (let count = 0; count < 10; count++) {
        const cancelled = get("/large");
        await require("events").once(cancelled, "data");
        cancelled.close(8);
      }
      console.log(await sizeOf(get("/large")), await sizeOf(unread));
      session.destroy();
    })();`);
  assert.equal(said, `${30 << 20} ${30 << 20}`);
});

test("HTTP/2 has the same checks on names", async () => {
  assert.match(
    await curl(`-i -H 'Host: example.com' https://${hosts.newer}`),
    /^HTTP\/2 403[^]*All three must agree/,
  );
  assert.match(
    await curl(`-k --connect-to ::${hosts.newer} -H 'Host: ${hosts.newer}' https://example.com`),
    /All three must agree/,
  );
  assert.match(await curl(`-H "Other: $OTHER" https://${hosts.newer}`), /OTHER is not for/);
  assert.match(await curl(`https://${hosts.newer}/packed`), /is compressed/);
  assert.match(await curl(`https://${hosts.untrusted}`), /No secret was sent/);
  const twoHosts = await node(`
    const session = require("http2").connect("https://${hosts.newer}");
    session.request({ ":authority": "${hosts.newer}", host: "example.com" }).on("end", () => session.close()).pipe(process.stdout);`);
  assert.match(twoHosts, /names two hosts/);
});

test("a gRPC stream works in turns, with trailers, and a refusal is a status", async () => {
  const chat = (host, name) =>
    node(`
      const grpc = require("@grpc/grpc-js");
      const client = new grpc.Client("${host}", grpc.credentials.createSsl());
      const metadata = grpc.Metadata.fromHttp2Headers({ authorization: "Bearer " + process.env.${name} });
      const call = client.makeBidiStreamRequest("/test/chat", Buffer.from, String, metadata);
      const next = ["two c"];
      call.on("data", (message) => (console.log(message), next.length ? call.write(next.shift()) : call.end()));
      call.on("error", () => {}).on("status", ({ code, details, metadata }) => (console.log(code, details, ...metadata.get("seen")), client.close()));
      call.write("one c");`);
  assert.equal(
    await chat(hosts.grpc, "TOKEN"),
    `true Bearer ${stars} one c\ntrue Bearer ${stars} two c\n0 OK Bearer ${stars}`,
  );
  assert.match(await chat(hosts.grpc, "OTHER"), /^7 Paddock: the secret OTHER is not for/);
  assert.match(await chat(hosts.untrusted, "TOKEN"), /^14 .*No secret was sent/);
});

test("Chromium trusts the proxy, also if it was running before the lease", async () => {
  await box.rest("POST", "/browser", { commands: ["open about:blank"] });
  for (const host of [hosts.newer, hosts.older]) {
    const page = await box.sh(
      `agent-browser open https://${host}/ --headers "{\\"Authorization\\": \\"Bearer $TOKEN\\"}" >&2 && agent-browser get text body`,
      { secrets },
    );
    assert.match(page, /^welcome \*+ by/);
  }
  const direct = `HOME=$(mktemp -d) chromium-headless-shell --no-sandbox --dump-dom https://${hosts.older}/`;
  assert.match(await box.sh(direct, { secrets }), /who\?/);
});
