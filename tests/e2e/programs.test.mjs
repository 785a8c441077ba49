// What works on an ordinary Linux machine works in a sandbox.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";

let box;
const gateway = sharedGateway({
  settings: '[profiles.wrapped]\nuser = "daemon"\nwrapper = "env A=1"',
  started: async () => (box = await gateway.create()),
});

test("an archive with owners beyond the sandbox's ids unpacks, with any program", async () => {
  for (const ids of [
    "--owner=197609",
    "--owner=501 --group=1876110778",
    "--owner=4294967294 --group=4294967294",
  ]) {
    await box.sh(`set -e; cd $(mktemp -d); mkdir d; touch d/f; ln -s f d/l; tar -cf a.tar ${ids} d; rm -r d
      tar -xf a.tar; rm -r d
      python3 -c 'import tarfile; tarfile.open("a.tar", errorlevel=2).extractall(filter="fully_trusted")'; test -f d/l`);
  }
  await box.sh(`node -e 'fs.chownSync(".", 197609, 197609)'`);
});

test("a change to an owner that exists is still made, and still refused", async () => {
  assert.equal(
    await box.sh(
      "touch f; for owner in 7:8 9 :10 65535; do chown $owner f; stat -c %u:%g f; done | xargs",
    ),
    "7:8 9:8 9:10 65535:10",
  );
  assert.match((await box.exec("runuser -u daemon chown 0 f")).stderr, /not permitted/);
});

test("a 32-bit program runs, behind the same filter", async () => {
  await box.write(
    "old.c",
    `static long call(long number, long a, long b, long c) {
      long result;
      __asm__ volatile("int $0x80" : "=a"(result) : "a"(number), "b"(a), "c"(b), "d"(c) : "memory");
      return result;
    }
    void _start(void) {
      long vsock[] = {40, 1, 0}, stat[32];
      char said[] = {'0' + (call(195, (long)"/", (long)stat, 0) == 0), '0' + (call(359, 2, 1, 0) >= 0),
                     '0' + (call(359, 40, 1, 0) == -38), '0' + (call(102, 1, (long)vsock, 0) == -1)};
      call(4, 1, (long)said, 4);
      call(1, 0, 0, 0);
    }`,
  );
  assert.equal(await box.sh("gcc -m32 -nostdlib -static -fno-pie -o old old.c && ./old"), "1111");
});

test("a checkout with Git LFS can be pushed", async () => {
  await box.sh(`set -e; cd $(mktemp -d); git init -q --bare remote; git init -q work; cd work
    git lfs install --local; git lfs track '*.bin'; echo large >a.bin; git add .
    git -c user.name=a -c user.email=a@b commit -qm one; git push -q file://$PWD/../remote HEAD:main
    grep -rq large ../remote/lfs/objects`);
});

test("a command or a program of any length runs", async () => {
  const lines = "it's $a line\n".repeat(400_000);
  const command = `cat >/tmp/long <<'END'\n${lines}END\nwc -l </tmp/long; cat; exit 3`;
  for (const one of [box, await gateway.create({ profile: "wrapped" })]) {
    const { stdout, exit_code } = await one.exec(command, { stdin: "input" });
    assert.deepEqual([stdout, exit_code], ["400000\ninput", 3]);
    assert.equal(await one.sh("ls -A /dev/shm"), "");
  }
  const long = "'".repeat(200_000);
  for (const [language, program, stdin] of [
    ["python", `print(len("${long}" + input()))`, "a"],
    ["node", `console.log(("${long}" + fs.readFileSync(0)).length)`, "a"],
    ["node", `import os from "node:os"; console.log("${long}".length + os.EOL.length)`],
  ])
    assert.equal(await box.sh(program, { language, stdin }), "200001");
  assert.equal((await box.python(`len("${long.repeat(10)}")`)).result, "2000000");
});
