// All that the model is given: node bench/agent/client.mjs SOCKET TASK begin | call TOOL | answer
// The arguments of a call, as JSON, and the answer, as text, come from standard input.
import http from "node:http";

const [socketPath, ...words] = process.argv.slice(2);
const request = http.request({ socketPath, method: "POST", path: `/${words.join("/")}` }, (reply) =>
  reply.pipe(process.stdout),
);
if (words[1] === "begin") request.end();
else process.stdin.pipe(request);
