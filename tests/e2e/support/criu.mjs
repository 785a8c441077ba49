// Catches CRIU in the middle of its work.
import fs from "node:fs";
import { setImmediate as turn } from "node:timers/promises";
import { hasEnded, readIfThere } from "./wait.mjs";

// Stops the gateway's next CRIU once it traces a process, and gives its id. With `writing`, that is
// once it saves their pages, when its own code runs in them.
export async function stallCriu(gateway, { writing = false } = {}) {
  const isTraced = (pid) => /^TracerPid:\t[1-9]/m.test(readIfThere(`/proc/${pid}/status`));
  const hasPages = (name) => {
    const folder = `${gateway.state}/host/dumps/${name}`;
    const sizeOf = (file) => fs.statSync(`${folder}/${file}`, { throwIfNoEntry: false })?.size;
    return name.endsWith(".void") && fs.readdirSync(folder).some((file) => sizeOf(file) > 2 ** 24);
  };
  const isBusy = () =>
    writing ? gateway.dumps().some(hasPages) : gateway.sandboxProcesses().some(isTraced);
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await turn()) {
    const [criu] = gateway.crius();
    if (criu && isBusy() && !hasEnded(criu)) {
      process.kill(criu, "SIGSTOP");
      return criu;
    }
  }
  throw new Error("CRIU was not caught at work");
}
