// Open files whose other end or name has gone. What is saved must also be restored, so the rest is
// refused while the sandbox still runs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";

const gateway = sharedGateway();

async function holding(t, code) {
  const box = await gateway.create();
  t.after(() => box.delete());
  const { error } = await box.python(`import os, socket, subprocess, threading\n${code}`);
  assert.equal(error, undefined);
  return box;
}

async function forkPrints(t, box, code) {
  const fork = await box.fork();
  t.after(() => fork.delete());
  return (await fork.python(code)).stdout.trim();
}

test("a connection comes along when its client and its server's name are gone", async (t) => {
  const box = await holding(
    t,
    `server = socket.create_server("/tmp/socket", family=socket.AF_UNIX)
with socket.socket(socket.AF_UNIX) as client:
    client.connect("/tmp/socket")
    accepted, _ = server.accept()
    client.send(b"last")
os.unlink("/tmp/socket")`,
  );
  assert.equal(
    await forkPrints(t, box, "print(accepted.recv(9), accepted.recv(9))"),
    "b'last' b''",
  );
});

test("a process without descriptors keeps its terminal", async (t) => {
  const box = await holding(
    t,
    `terminal, line = os.openpty()
child = subprocess.Popen(["setsid", "-c", "sh", "-c", "exec sleep 600 <&- >&- 2>&-"], stdin=line)
os.close(line)`,
  );
  await box.until("pgrep -x sleep && [ -z $(ls /proc/$(pgrep -x sleep)/fd) ]");
  assert.equal(await forkPrints(t, box, 'os.write(terminal, b"\\x03"); print(child.wait())'), "-2");
});

for (const [what, code, reason] of [
  [
    "a thread's file in /proc",
    `thread = threading.Thread(target=threading.Event().wait, daemon=True)
thread.start()
held = open(f"/proc/self/task/{thread.native_id}/stat")`,
    /task\/\d+\/stat is open/,
  ],
  [
    "a closed descriptor's file in /proc",
    'os.dup2(1, 99); held = open("/proc/self/fdinfo/99"); os.close(99)',
    /fdinfo\/99 is open/,
  ],
  [
    "a deleted file whose folder is now a file",
    'os.mkdir("/tmp/a"); held = open("/tmp/a/b", "w"); os.system("rm -r /tmp/a; touch /tmp/a")',
    /\/tmp\/a\/b is open/,
  ],
]) {
  test(`a sandbox does not sleep while it holds ${what}`, async (t) => {
    const box = await holding(t, code);
    await assert.rejects(box.rest("POST", "/sleep"), reason);
    assert.equal((await box.python("held.close(); print(held.closed)")).stdout.trim(), "True");
    await box.rest("POST", "/sleep");
    assert.equal((await box.python("print(held.closed)")).stdout.trim(), "True");
  });
}
