// Copies of a running sandbox do not repeat each other's secrets.
import assert from "node:assert/strict";
import { afterEach, test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";

const gateway = sharedGateway();
afterEach(() => gateway.deleteAll());

// What `draw` gives in two forks, in two restores, in a sandbox of its image and in the original.
async function assertAllDiffer(box, draw) {
  await draw(box); // So that every pool is full.
  await box.checkpoint("drawn");
  await box.rest("POST", "/save", { image: "drawn", memory: true });
  const copies = [await box.fork(), await box.fork(), await gateway.create({ image: "drawn" })];
  const drawn = [];
  for (const one of [...copies, box]) drawn.push(await draw(one));
  for (let again = 0; again < 2; again++)
    drawn.push(await box.restore("drawn").then(() => draw(box)));
  for (const name of Object.keys(drawn[0]))
    assert.equal(new Set(drawn.map((one) => one[name])).size, drawn.length, `${name} repeats`);
  for (const one of copies) await one.delete();
  await gateway.paddock("image", "rm", "drawn");
}

async function serving(command, file, text) {
  const box = await gateway.create();
  await box.write(file, text);
  await box.background(command);
  await box.until("nc -d localhost 8000 | grep -q .");
  return box;
}

const fromServer = async (box) => JSON.parse(await box.sh("nc -d localhost 8000"));

test("Node's crypto and TLS", async () => {
  const server = `import { randomBytes, randomInt, randomUUID, generateKeyPairSync } from "node:crypto";
    import net from "node:net";
    import { Duplex } from "node:stream";
    import tls from "node:tls";
    const helloRandom = () => new Promise((resolve) =>
      tls.connect({ socket: new Duplex({ read() {}, write: (hello) => resolve(hello.toString("hex", 11, 43)) }) }));
    net.createServer(async (client) => client.end(JSON.stringify({
      uuid: randomUUID(),
      webUuid: crypto.randomUUID(),
      bytes: randomBytes(16).toString("hex"),
      values: String(crypto.getRandomValues(new Uint32Array(4))),
      integer: randomInt(2 ** 47),
      key: generateKeyPairSync("ed25519").publicKey.export({ format: "jwk" }).x,
      tls: await helloRandom(),
    }))).listen(8000);`;
  await assertAllDiffer(await serving("node server.mjs", "server.mjs", server), fromServer);
});

test("the images' node is otherwise as usual", async () => {
  const box = await gateway.create();
  const script = `const { randomInt } = require("crypto");
    assert.throws(() => randomInt(5, 5), { code: "ERR_OUT_OF_RANGE" });
    assert.deepEqual(new Set(Array.from({ length: 200 }, () => randomInt(-1, 2))), new Set([-1, 0, 1]));
    randomInt(1, (error, drawn) => console.log(error, drawn, process.env.NODE_OPTIONS))`;
  assert.equal(await box.sh(`node -e '${script}'`), "undefined 0 undefined");
  assert.equal(
    await box.sh(`NODE_OPTIONS=--no-warnings node -e '${script}'`),
    "undefined 0 --no-warnings",
  );
  assert.equal(await box.sh("node --experimental-permission -p 1+1 2>/dev/null"), "2");
});

test("Python's secrets, uuid and TLS, the boot id, and pages that are wiped on fork", async () => {
  const server = `import contextlib, json, mmap, secrets, socket, ssl, uuid
wiped = mmap.mmap(-1, 4096, flags=mmap.MAP_PRIVATE)
wiped.madvise(18)
def hello_random():
    sent = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), sent, server_hostname="a").do_handshake()
    return sent.read()[11:43].hex()
server = socket.create_server(("", 8000))
while True:
    with server.accept()[0] as client:
        if not any(wiped[:16]): wiped[:16] = secrets.token_bytes(16)
        client.send(json.dumps({"token": secrets.token_hex(), "uuid": str(uuid.uuid4()), "bytes": ssl.RAND_bytes(16).hex(),
            "tls": hello_random(), "wiped": wiped[:16].hex(), "boot": open("/proc/sys/kernel/random/boot_id").read()}).encode())`;
  const box = await serving("python3 server.py", "server.py", server);
  await assertAllDiffer(box, fromServer);

  const before = await fromServer(box);
  assert.match(before.boot, /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\n$/);
  await box.rest("POST", "/sleep");
  const woken = await fromServer(box);
  assert.deepEqual([woken.boot, woken.wiped], [before.boot, before.wiped]);
  await box.stop({ memory: false });
  await box.start();
  assert.notEqual(await box.sh("cat /proc/sys/kernel/random/boot_id"), before.boot.trim());
});

test("the Python kernel's random and tempfile", async () => {
  const code = `import json, random, tempfile
print(json.dumps({"random": random.random(), "name": tempfile.mktemp()}))`;
  await assertAllDiffer(await gateway.create(), async (box) =>
    JSON.parse((await box.python(code)).stdout),
  );
});
