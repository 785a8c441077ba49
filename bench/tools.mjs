// Python and the browser.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { root } from "../tests/e2e/support/gateway.mjs";
import { timings, printRatio, time } from "./measure.mjs";

async function times(count, action) {
  const all = [];
  while (all.length < count) all.push(await time(action));
  return all;
}

export async function python({ gateway, call }) {
  const { name: sandbox } = await gateway.create();
  const jupyter = spawn("/usr/bin/python3", [`${root}/bench/jupyter.py`], {
    env: gateway.env,
    stdio: ["pipe", "pipe", "ignore"],
  });
  const lines = createInterface(jupyter.stdout);
  const [ours, theirs] = await timings(5, [
    () =>
      times(50, async () =>
        assert.equal((await call("sandbox_python", { sandbox, code: "1+1" })).result, "2"),
      ),
    async () => jupyter.stdin.write("\n") && JSON.parse(await once(lines, "line")),
  ]);
  jupyter.stdin.end();
  await once(jupyter, "close");
  printRatio("A warm `1+1` over MCP", ours, ["`jupyter_client`", theirs], 1);
  await call("sandbox_delete", { sandbox });
}

export async function browser({ gateway, call }) {
  const drive = async (sandbox, command) =>
    assert.ok((await call("sandbox_browser", { sandbox, commands: [command] })).success);
  const opened = async () => {
    const box = await gateway.create({ browser: true, wait: true });
    await drive(box.name, "open data:text/html,<title>Page</title>");
    return box;
  };
  const box = await opened();
  const direct = `import subprocess, time
def once():
    start = time.perf_counter(); subprocess.run(["agent-browser", "get", "title"], check=True, capture_output=True)
    return 1000 * (time.perf_counter() - start)
[once() for _ in range(20)]`;
  const [ours, theirs] = await timings(5, [
    () => times(20, () => drive(box.name, "get title")),
    async () => JSON.parse((await box.python(direct)).result),
  ]);
  printRatio(
    "A browser command over MCP",
    ours,
    ["`agent-browser` itself", theirs],
    (theirs + 10) / theirs,
  );
  await box.delete();

  const parent = await opened();
  const making = (make) => async () => {
    let made;
    const elapsed = await time(async () => drive((made = await make()).name, "get title"));
    await made.delete();
    return elapsed;
  };
  await parent.checkpoint("open");
  const [forked, further, fresh] = await timings(7, [
    making(() => parent.fork()),
    making(() => parent.fork({ checkpoint: "open" })),
    making(opened),
  ]);
  const baseline = ["a new sandbox and browser", fresh];
  printRatio("A further fork of a checkpoint with an open browser", further, baseline, 0.6);
  printRatio("A fork of the running browser", forked, baseline);
  await parent.delete();
}
