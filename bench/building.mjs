// A project's image, built by an engine in a sandbox and by Docker itself.
import assert from "node:assert/strict";
import { writeFiles } from "../tests/e2e/support/folders.mjs";
import { Gateway } from "../tests/e2e/support/gateway.mjs";
import { run } from "../tests/e2e/support/wait.mjs";
import { printRatio, time, timings } from "./measure.mjs";

const unit = (number) => `#include <map>
#include <regex>
int count${number}(const std::string& text) { return std::regex_match(text, std::regex("a+")); }
`;
const project = {
  ...Object.fromEntries([1, 2, 3, 4].map((number) => [`unit${number}.cpp`, unit(number)])),
  "main.cpp": "int main() {}\n",
  Dockerfile: `FROM paddock-bench AS compile
COPY . /src
RUN cd /src && ls *.cpp | xargs -P 2 -n 1 g++ -O1 -c && g++ -static -o app *.o
FROM scratch
COPY --from=compile /src/app /app
`,
};

export async function build({ imageRoot, dockerReady }) {
  await dockerReady();
  const settings = '[profiles.default]\nimage = "docker"\ncontainers = true';
  const gateway = await new Gateway({ settings }).start();
  try {
    const folder = writeFiles(gateway.scratch(), project);
    const box = gateway.sandbox(await gateway.paddock("new", "--from", folder));
    await gateway.shell(
      `tar -cC ${imageRoot} --owner=0 --group=0 . | paddock exec -i ${box.name} docker import - paddock-bench`,
    );
    const command = "DOCKER_BUILDKIT=1 docker build --no-cache --quiet .";
    const [ours, theirs] = await timings(5, [
      () => time(() => box.sh(command, { timeout_seconds: 600 })),
      () =>
        time(async () => {
          // With the client that came with the engine.
          const env = { ...process.env, PATH: "/usr/bin:/bin" };
          const { code, stderr } = await run("sh", ["-c", command], { cwd: folder, env });
          assert.equal(code, 0, stderr);
        }),
    ]);
    printRatio("`docker build` of a C++ project", ours, ["Docker", theirs], 1.1);
  } finally {
    await gateway.destroy();
  }
}
