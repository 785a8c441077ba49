import assert from "node:assert/strict";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { listen, run } from "./support/wait.mjs";

const gateway = sharedGateway({ env: { HOST_SECRET: "canary" } });

function status(pid) {
  const lines = fs.readFileSync(`/proc/${pid}/status`, "utf8").trim().split("\n");
  return Object.fromEntries(lines.map((line) => line.split(/:\s*/)));
}

test("the guest is a static process 1, and the sandbox's root is nobody outside", async () => {
  const box = await gateway.create();
  await box.background("sleep 600");
  assert.equal(await box.sh("cat /proc/1/comm"), "paddock-guest");
  assert.match(await box.sh("file -L /.paddock/guest"), /static/);
  const pids = gateway.sandboxProcesses().filter((pid) => fs.existsSync(`/proc/${pid}`));
  assert.ok(pids.length >= 3);
  for (const pid of pids.slice(0, 3)) assert.match(status(pid).Uid, /^(1879048192\s*){4}$/);
});

test("the process that serves HTTP has no privilege, and the root one has no port", async () => {
  const { Uid, Gid, CapEff, CapPrm, NoNewPrivs } = status(gateway.process.pid);
  assert.match(`${Uid} ${Gid}`, /^(1879113728\s*){8}$/);
  assert.deepEqual([Number(CapEff), Number(CapPrm), NoNewPrivs], [0, 0, "1"]);
  const { stdout } = await run("ss", ["-Hltxp"]);
  assert.ok(stdout.includes(`pid=${gateway.process.pid},`));
  const operators = stdout.split("\n").filter((line) => line.includes(`pid=${gateway.operator},`));
  assert.match(operators.join("\n"), /^u_str .*folders\.sock.*$/);
  assert.equal(fs.statSync(path.join(gateway.state, "admin.token")).mode & 0o777, 0o600);
});

test("a sandbox sees none of the host's files, processes, variables or ports", async () => {
  const box = await gateway.create();
  let connections = 0;
  const port = await listen(net.createServer((socket) => socket.end(`${++connections}`)));

  await box.sh(`! test -e ${gateway.folder} && ! test -e /proc/1/root${gateway.folder}`);
  assert.equal(
    await box.sh("ps -eo comm= > names; sort -u names | xargs"),
    "bash paddock-guest paddock-job ps",
  );
  assert.doesNotMatch(await box.sh("env"), /canary/);
  assert.equal(await box.sh("ls /sys/class/net | xargs; find /dev -type b"), "eth0 gateway lo");
  for (const host of ["127.0.0.1", "localhost", "host.paddock.internal"]) {
    assert.equal((await box.exec(`nc -d ${host} ${port}`)).stdout, "");
  }
  assert.equal(connections, 0);
});

test("a sandbox sees nothing of another", async () => {
  const [one, other] = [await gateway.create(), await gateway.create()];
  await one.sh("echo private | tee /workspace/mine /etc/mine /dev/shm/mine; ipcmk -M 100");
  await one.background("nc -lk 9000");
  await one.until("nc -z localhost 9000");
  await other.sh("! ls /workspace/mine && ! ls /etc/mine && ! ls /dev/shm/mine && ! pgrep -x nc");
  await other.sh("! nc -z localhost 9000 && ! nc -z $(hostname -I) 9000 && ! ipcs -m | grep 0x");
});

test("root in a sandbox cannot mount, nest, reconfigure or dial the guest", async () => {
  const box = await gateway.create();
  for (const command of [
    "mount -t tmpfs none /mnt",
    "unshare --user true",
    "unshare --net true",
    "mknod /dev/disk b 7 0",
    "ip link set lo down",
    "echo 1 > /proc/sys/net/ipv4/ip_forward",
    "hostname other",
    "echo x >> /.paddock/guest",
    "nc -z 127.0.0.1 1",
    "nc -z 0.0.0.0 1",
  ]) {
    assert.notEqual((await box.exec(command)).exit_code, 0, command);
  }
  assert.equal(await box.sh("echo still here"), "still here");
});

test("the filter refuses io_uring, odd sockets and subvolumes, and allows reflinks", async () => {
  const box = await gateway.create();
  await box.write(
    "probe.c",
    String.raw`#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/btrfs.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
static void show(long result) { puts(result < 0 ? strerrorname_np(errno) : "allowed"); }
int main(void) {
  char zeros[256] = {0};
  struct btrfs_ioctl_vol_args volume = {.name = "nested"};
  show(syscall(SYS_io_uring_setup, 1, zeros));
  show(syscall(SYS_keyctl, 0, -3, 0));
  show(socket(AF_VSOCK, SOCK_STREAM, 0));
  show(ioctl(open(".", O_RDONLY), BTRFS_IOC_SUBVOL_CREATE, &volume));
  show(syscall(SYS_ioctl, open(".", O_RDONLY), BTRFS_IOC_SUBVOL_CREATE | 1UL << 32, &volume));
}`,
  );
  assert.equal(await box.sh("cc probe.c && ./a.out | sort -u"), "ENOSYS");
  await box.sh("cp --reflink=always a.out copy");
});

test("the machine's own devices stay the machine's", async () => {
  const fork = await (await gateway.create()).fork();
  const owners = await fork.sh("cd /dev; stat -c %u null zero full random urandom tty");
  assert.deepEqual([...new Set(owners.split("\n"))], ["65534"]);
});
