// Traffic out of a sandbox, and the secret proxy.
import http from "node:http";
import { Readable } from "node:stream";
import { Gateway } from "../tests/e2e/support/gateway.mjs";
import { certificate, outside, secureServer } from "../tests/e2e/support/servers.mjs";
import { listen, peakMebibytes } from "../tests/e2e/support/wait.mjs";
import { timings, printMemory, printRatio, time } from "./measure.mjs";

export async function egress() {
  const piece = Buffer.alloc(1 << 20);
  const port = await listen(
    http.createServer((_, response) =>
      Readable.from(Array(1000).fill(piece)).pipe(response.setHeader("Content-Length", 1000 << 20)),
    ),
  );
  const gateway = new Gateway({
    settings: '[profiles.default]\negress = { allow = ["127.0.0.1"] }',
  });
  const host = await secureServer(await certificate(gateway), (_, response) => response.end("x"));
  await gateway.start();
  try {
    const box = await gateway.create();
    const download = (name) => `curl -fsS -o /dev/null http://${name}:${port}`;
    const [inside, here] = await timings(3, [
      () => time(() => box.sh(download(outside))),
      () => time(() => gateway.shell(download("127.0.0.1"))),
    ]);
    printRatio("A download of 1,000 MiB in a sandbox", inside, ["outside", here], 2);
    printMemory("The gateway's peak meanwhile", peakMebibytes(gateway.process.pid), 64);

    await gateway.rest("PUT", "/secrets/TOKEN", { value: "a-secret-value", hosts: [host] });
    const requests = (secrets) => async () => {
      const command = `curl -fksS -H "Authorization: Bearer $TOKEN" 'https://${host}/[1-2000]'`;
      return (await time(() => box.sh(command, { secrets }))) / 2000;
    };
    const [swapped, plain] = await timings(5, [requests(["TOKEN"]), requests([])]);
    printRatio("An HTTPS request with a secret by proxy", swapped, ["without", plain]);
  } finally {
    await gateway.destroy();
  }
}
