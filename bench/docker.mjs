// The few calls of the Docker Engine API that the baselines need.
import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";

const socketPath = process.env.DOCKER_HOST.replace("unix://", "");
const agent = new http.Agent({ keepAlive: true });
const image = "paddock-bench";

async function send(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const request = http.request({ socketPath, agent, method, path, headers });
  if (body?.pipe) body.pipe(request);
  else request.end(body && JSON.stringify(body));
  const [response] = await once(request, "response");
  if (response.statusCode >= 300) throw new Error(`${path}: ${await text(response)}`);
  return response;
}

const call = async (...args) => text(await send(...args));

// Gives Docker the very files that Paddock's sandboxes run.
export async function importImage(folder) {
  const tar = spawn("tar", ["-cC", folder, "--owner=0", "--group=0", "."]);
  await call("POST", `/images/create?fromSrc=-&repo=${image}`, tar.stdout);
}

export const removeImage = () => call("DELETE", `/images/${image}`);
export const remove = (id) => call("DELETE", `/containers/${id}?force=1`);

// With the limits of the size `small`.
export async function create() {
  const HostConfig = { Memory: 4e9, CpuQuota: 200_000, PidsLimit: 4096 };
  const spec = { Image: image, Cmd: ["sleep", "infinity"], HostConfig };
  const { Id } = JSON.parse(await call("POST", "/containers/create", spec));
  await call("POST", `/containers/${Id}/start`);
  return Id;
}

// Resolves at the command's first output.
export async function firstOutput(id, command) {
  const spec = { Cmd: ["bash", "-lc", command], AttachStdout: true };
  const { Id } = JSON.parse(await call("POST", `/containers/${id}/exec`, spec));
  const output = await send("POST", `/exec/${Id}/start`, {});
  const ended = once(output, "close");
  await once(output, "data");
  return { ended };
}
