// Dockerfiles, as BuildKit builds them in a sandbox.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { writeFiles } from "./support/folders.mjs";
import { sharedGateway } from "./support/gateway.mjs";
import { example, shownOutput } from "./support/guides.mjs";
import { busybox } from "./support/oci.mjs";
import { startRegistry } from "./support/registry.mjs";
import { outside } from "./support/servers.mjs";
import { listen } from "./support/wait.mjs";

const registry = await startRegistry();
const serve = () => listen(http.createServer((_, response) => response.end("downloaded")));
const [open, closed] = [await serve(), await serve()];
const gateway = sharedGateway({
  settings: `[profiles.default]
egress = { default = "deny", allow = ["${registry.address}", "127.0.0.1:${open}"] }
[profiles.offline]
egress = { default = "deny" }`,
  started: () =>
    registry.push(gateway, "tiny", [[...busybox, { name: "old/file" }]], ["PATH=/bin"]),
});
const tiny = `${registry.inside}/tiny`;

function build(name, files, ...more) {
  return gateway.cli(["image", "build", name, "-f", writeFiles(gateway.scratch(), files), ...more]);
}
async function built(...args) {
  const { code, stderr } = await build(...args);
  assert.equal(code, 0, stderr);
}
const runIn = (image, command) => gateway.paddock("run", "--image", image, command);

test("stages, COPY, arguments, .dockerignore, USER and WORKDIR all hold", async () => {
  const files = {
    Dockerfile: `# syntax=docker/dockerfile:1
ARG BASE=${tiny}
FROM $BASE AS tools
ARG MOOD=fine
COPY --chmod=755 <<END /hello
#!/bin/sh
echo $MOOD
END
RUN --mount=type=cache,target=/cache false; touch /cache/unseen
FROM $BASE
RUN echo app:x:1500:1600::/home/app:/bin/sh >>/etc/passwd && rm -r /old && mkdir /old
COPY --from=tools /hello /bin/
WORKDIR /srv/app
COPY --chown=1500 . .
RUN ["ln", "src/main", "twin"]
ENV GREETING="très bien" HOME=/data PATH=/srv/app:$PATH
USER app
CMD ["hello"]
`,
    ".dockerignore": "*\n!src\nsrc/**/*.secret\n**.pem\n",
    "src/deep/key.pem": "",
    "src/main": "code",
    "src/deep/key.secret": "",
    ".env": "",
  };
  await built("app", files, "--build-arg", "MOOD=very good");
  assert.equal(
    await runIn(
      "app",
      "hello; id -un; pwd; echo $GREETING $PATH; find . /old -type f | sort; stat -c '%u %h' twin",
    ),
    "very good\napp\n/srv/app\ntrès bien /srv/app:/bin\n./src/main\n./twin\n1500 2",
  );
  const project = writeFiles(gateway.scratch(), { "src/main": "newer" });
  const box = gateway.sandbox(await gateway.paddock("new", "--image", "app", "--from", project));
  assert.equal(await box.sh("touch made; cat src/main; echo; echo $HOME"), "newer\n/data");
  await box.delete();
  await built("tools", files, "--target", "tools");
  assert.equal(await runIn("tools", "/hello; id -un"), "fine\nroot");
  const { stdout } = await build("app", files, "--check");
  assert.deepEqual(JSON.parse(stdout).context, ["src/main"]);
});

test("steps that have not changed come from the cache, until it is pruned", async () => {
  const stamp = async (text) => {
    const Dockerfile = `FROM ${tiny}\nRUN cat /proc/sys/kernel/random/uuid >/stamp\nCOPY text /\n`;
    await built("cached", { Dockerfile, text });
    const [id, copied] = (await runIn("cached", "cat /stamp /text")).split("\n");
    assert.equal(copied, text);
    return id;
  };
  const first = await stamp("one");
  await gateway.reboot();
  assert.equal(await stamp("two"), first);
  assert.deepEqual(await gateway.list(), []);
  await gateway.paddock("image", "prune");
  assert.notEqual(await stamp("two"), first);
});

test("a build obeys the network rules, and a failure names its line", async () => {
  const fetching = (port) => ({
    Dockerfile: `FROM ${tiny}\n\nRUN wget -O /got ${outside}:${port}\n`,
  });
  await built("fetched", fetching(open));
  assert.equal(await runIn("fetched", "cat /got"), "downloaded");
  const { code, stderr } = await build("fetched", fetching(closed));
  assert.equal(code, 1);
  assert.match(stderr, /Dockerfile:3: .*exit code: 1[^]*egress.allow/);
  assert.match(
    (await build("fetched", { Dockerfile: `FROM ${tiny}\nCOPPY a b\n` })).stderr,
    /did you mean COPY/,
  );
  assert.equal(await runIn("fetched", "cat /got"), "downloaded");
});

test("a base that the builder cannot reach is pulled by the command, and our own images are bases", async () => {
  await built(
    "pulled",
    { Dockerfile: `FROM ${registry.address}/tiny\nENV A=1\nRUN rm /old/file\n` },
    "--profile",
    "offline",
  );
  await built("above", { Dockerfile: "FROM pulled\nRUN echo $A >/a\n" }, "--profile", "offline");
  await gateway.paddock("image", "rm", "pulled");
  assert.equal(await runIn("above", "cat /a; ls /old"), "1");
});

test("the guide's Dockerfile builds on base, and file capabilities hold", async () => {
  const place = ["images.md", "Build a Dockerfile"];
  const folder = writeFiles(gateway.scratch(), {
    Dockerfile: example(...place, "dockerfile"),
    "hello.c": '#include <stdio.h>\nint main(void) { puts("hello from C"); }\n',
  });
  assert.match(await gateway.shell(example(...place), folder), shownOutput(...place));

  await built("capable", {
    Dockerfile:
      "FROM base\nRUN cp /bin/cat /reader && setcap cap_dac_override+ep /reader\nUSER nobody\n",
  });
  assert.match(await runIn("capable", "! cat /etc/shadow && /reader /etc/shadow"), /^root:/);
});

test("a Dockerfile builds the same however it was saved", async () => {
  const text = `FROM ${tiny}\nENV MOOD="très bien"\nCOPY . /app\nRUN echo $MOOD \\\n  >/app/mood\n`;
  for (const change of [
    (plain) => `\uFEFF${plain.replaceAll("\n", "\r\n")}`,
    (plain) => plain.replace(/^[A-Z]+/gm, (word) => `\t${word.toLowerCase()}`).trimEnd(),
  ]) {
    const folder = writeFiles(gateway.scratch(), {
      recipe: change(text),
      ".dockerignore": change("recipe\n.docker*\n"),
    });
    await gateway.paddock("image", "build", "typed", "-f", `${folder}/recipe`);
    assert.equal(await runIn("typed", "ls -A /app; cat /app/mood"), "mood\ntrès bien");
  }
});

test("a pulled image's user and working folder hold, for the file tools too", async () => {
  const users = { name: "etc/passwd", text: "root:x:0:0::/:/bin/sh\napp:x:9:9::/:/bin/sh\n" };
  const image = await registry.push(gateway, "service", [[...busybox, users]], [], {
    User: "app",
    WorkingDir: "/srv/app",
  });
  await gateway.paddock("image", "pull", image);
  const box = await gateway.create({ image });
  await box.write("made", "by a file tool");
  assert.equal(await box.sh("stat -c %U /srv/app/made"), "app");
  assert.equal(await box.sh("id -u", { host: true }), "0");
  await box.delete();
  for (const { id, source } of (await gateway.rest("GET", "/images")).images)
    if (source !== "built in") await gateway.paddock("image", "rm", id);
  await gateway.paddock("image", "prune");
  await gateway.deleteAll();
  assert.deepEqual(fs.readdirSync(`${gateway.state}/host/roots`), []);
});
