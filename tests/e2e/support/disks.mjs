// Gateways whose cache or disk a test can do with as it likes.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { Gateway } from "./gateway.mjs";
import { run } from "./wait.mjs";

// Points the gateway to an empty cache. `addBase` then puts the real cache's base image there, by
// default under the same id, and without the folder of its files.
export async function ownCache(gateway) {
  const real = path.join(gateway.env.PADDOCK_CACHE, "images");
  const { id } = JSON.parse(await gateway.paddock("image", "build", "base", "--json"));
  const images = path.join(gateway.folder, "cache/images");
  gateway.env.PADDOCK_CACHE = path.dirname(images);
  fs.mkdirSync(images, { recursive: true });

  const addBase = async (newId = id) => {
    fs.mkdirSync(`${images}/${newId}`, { recursive: true });
    for (const name of ["image.json", "below"]) {
      const text = fs.readFileSync(`${real}/${id}/${name}`, "utf8");
      fs.writeFileSync(`${images}/${newId}/${name}`, text.replace(id, newId));
    }
    const file = [`${real}/${id}.ext4`, `${images}/${newId}.ext4`];
    assert.equal((await run("sh", ["-c", 'ln "$0" "$1" || cp "$0" "$1"', ...file])).code, 0);
    for (const name of fs.readdirSync(real).filter((name) => name.startsWith("base-")))
      fs.writeFileSync(`${images}/${name}`, newId);
  };
  return { real, id, images, addBase };
}

// Not yet started. The base image takes a gigabyte of its disk. Unlike tmpfs, ext4 keeps its last
// blocks for root.
export async function gatewayOnSmallDisk(t, size, settings, type = "tmpfs") {
  const gateway = new Gateway({ settings });
  const disk = gateway.scratch();
  gateway.state = gateway.env.PADDOCK_STATE_DIR = `${disk}/state`;
  await gateway.shell(
    type === "tmpfs"
      ? `mount -t tmpfs -o size=${size} test ${disk}`
      : `/usr/sbin/mkfs.ext4 -q ext4 ${size} && mount -o loop ext4 ${disk} && rm ext4`,
  );
  t.after(async () => {
    await gateway.cli(["reset", "--yes"]).finally(() => run("umount", ["--lazy", disk]));
    await gateway.destroy();
  });

  // Leaves that many bytes, and resolves to a function that makes room again.
  const fill = async (left = 0) => {
    const filler = `${disk}/filler`;
    const { bavail, bsize } = fs.statfsSync(disk);
    const length = Math.max(bavail * bsize - (left || 2 ** 25), 1);
    await run("fallocate", [
      `--length=${length + (fs.existsSync(filler) ? fs.statSync(filler).size : 0)}`,
      filler,
    ]);
    if (!left) await fillUp(filler);
    return () => fs.rmSync(filler, { force: true });
  };
  return { gateway, fill };
}

export async function fillUp(file) {
  const { stderr } = await run("dd", [
    "if=/dev/zero",
    `of=${file}`,
    "bs=4K",
    "oflag=append",
    "conv=notrunc",
  ]);
  assert.match(stderr, /No space left/);
}

// Until the test ends, the pool moves no data, as during a backup.
export async function keepPoolStill(t, gateway) {
  const holder = spawn("flock", [`${gateway.state}/host/pool.img`, "sh", "-c", "echo; cat"]);
  t.after(() => holder.stdin.end());
  await once(holder.stdout, "data");
}
