// Zombies, orphans, and sessions and groups whose leaders have gone. A short run by default:
// scripts/stress sets TREES and SEED.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { root, sharedGateway } from "./support/gateway.mjs";

const [trees, firstSeed] = [Number(process.env.TREES ?? 10), Number(process.env.SEED ?? 1)];
const gateway = sharedGateway();

test("a zombie from an ended session comes along below the subreaper that adopted it", async () => {
  const parent = await gateway.create();
  const job = await parent.background(`exec python3 -c '
import ctypes, os, signal
ctypes.CDLL(None).prctl(36, 1)
if os.fork() == 0:
    os.setsid()
    os.fork()
    os._exit(7)
os.wait()
os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
signal.signal(signal.SIGUSR1, lambda *_: os._exit(os.waitstatus_to_exitcode(os.wait()[1])))
open("/tmp/adopted", "w").close()
signal.pause()'`);
  await parent.until("[ -e /tmp/adopted ]");
  const fork = await parent.fork();
  await fork.sh("pkill -USR1 -o -x python3");
  assert.equal((await fork.wait(job)).exit_code, 7);
});

test("a program may end its other threads the moment that it goes on", async () => {
  const parent = await gateway.create();
  const job = await parent.background(`exec python3 -c '
import os, signal, threading
for _ in range(200): threading.Thread(target=signal.pause).start()
own_proc = os.stat("/proc").st_dev
open("/tmp/watching", "w").close()
while os.stat("/proc").st_dev == own_proc: pass
os._exit(7)'`);
  await parent.until("[ -e /tmp/watching ]");
  for (let round = 0; round < 3; round++)
    assert.equal((await (await parent.fork()).wait(job)).exit_code, 7);
  await parent.delete();
});

test("every process of a random tree keeps its parent, group and session", async () => {
  const program = fs.readFileSync(`${root}/tests/e2e/fixtures/process_tree.py`, "utf8");
  for (let seed = firstSeed; seed < firstSeed + trees; seed++) {
    const parent = await gateway.create();
    await parent.write("tree.py", program);
    await parent.sh(`python3 tree.py grow ${seed}`);
    const tree = await parent.sh("python3 tree.py show");
    const fork = await parent
      .fork()
      .catch((error) => assert.fail(`seed ${seed}: ${error}\n${tree}`));
    assert.notEqual(tree, "");
    assert.equal(await fork.sh("python3 tree.py show"), tree, `seed ${seed}`);
    await Promise.all([parent.delete(), fork.delete()]);
  }
});
