// What programs rely on: the Python client, OpenAPI, paging and idempotency.
import assert from "node:assert/strict";
import fs from "node:fs";
import { before, test } from "node:test";
import { Validator } from "@seriousme/openapi-schema-validator";
import { root, sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";

const gateway = sharedGateway();

before(() =>
  gateway.shell(`cp -r ${root}/clients/python client; /usr/bin/python3 -m venv --system-site-packages venv
    venv/bin/pip install --quiet --no-index --no-build-isolation ./client`),
);

function python(code, prefix = "") {
  fs.writeFileSync(`${gateway.folder}/script.py`, code);
  return gateway.shell(`${prefix} venv/bin/python script.py`);
}

test("the guide's evaluation forks 200 from a checkpoint, and deletes them by label", async () => {
  assert.equal(
    await python(example("python.md", "200 identical sandboxes", "python")),
    "200 of 200 passed",
  );
  assert.deepEqual(await gateway.list(), []);
  await gateway.deleteAll();
});

test("the client streams, copies, pages, and raises errors with their remedy", async () => {
  const said = await python(
    `
import pathlib, paddock
with paddock.Client() as client, client.create("a") as box, client.create("b"):
    def on_output(stream, data):
        print(stream, data)
        box.write("go", "")
    box.exec("echo one; until [ -e go ]; do sleep 0.01; done; echo two >&2", on_output=on_output)
    pathlib.Path("in.bin").write_bytes(bytes(range(256)) * 9000)
    box.upload("in.bin")
    box.download("in.bin", "out.bin")
    print(box.read("in.bin") == pathlib.Path("out.bin").read_bytes() == pathlib.Path("in.bin").read_bytes())
    print([one.name for one in client.sandboxes(page_size=1)], box.wait(box.exec("exit 3", background=True).job).exit_code)
    for action in (lambda: client.get("aa"), lambda: box.exec("exit 4", check=True), lambda: box.upload("in.bin", "/proc/x")):
        try: action()
        except (paddock.PaddockError, paddock.CommandFailed) as error: print(str(error)[:44])
print(list(client.sandboxes()))`,
    `PADDOCK_URL=${gateway.url} PADDOCK_TOKEN=${gateway.token}`,
  );
  assert.deepEqual(said.split("\n"), [
    "stdout b'one\\n'",
    "stderr b'two\\n'",
    "True",
    "['a', 'b'] 3",
    'there is no sandbox "aa". Did you mean "a"?',
    "exit code 4:",
    "cannot write /proc/x: No such file or direct",
    "[]",
  ]);
});

test("a public validator accepts the OpenAPI document", async () => {
  const document = await (await gateway.fetch("/v1/openapi.json")).json();
  assert.deepEqual(await new Validator().validate(document), { valid: true });
  delete document.paths["/v1/sandboxes"].get.parameters[0].in;
  assert.equal((await new Validator().validate(document)).valid, false);
});

test("paging repeats and loses nothing while sandboxes come and go", async () => {
  const box = await gateway.create({ name: "p" });
  await box.fork({ name: "q", count: 11, memory: false });
  const seen = [];
  for (let cursor = ""; cursor !== undefined;) {
    const page = await gateway.rest("GET", "/sandboxes", { limit: 5, cursor });
    seen.push(...page.sandboxes.map(({ name }) => name));
    await gateway.sandbox(seen.at(-1)).delete();
    cursor = page.next_cursor;
  }
  assert.deepEqual(seen, ["p", ...Array.from({ length: 11 }, (_, n) => `q-${n + 1}`)]);
  await assert.rejects(gateway.rest("GET", "/sandboxes", { cursor: "x" }), /not a cursor/);
  await assert.rejects(gateway.rest("DELETE", "/sandboxes", { label: "" }), /label is empty/);
  await gateway.deleteAll();
});

test("an idempotency key makes one sandbox, in parallel and after a crash", async () => {
  const post = async (route, key, args = {}) => {
    const options = {
      method: "POST",
      headers: { "Idempotency-Key": key },
      body: JSON.stringify(args),
    };
    return (await gateway.fetch(`/v1/sandboxes${route}`, options)).json();
  };
  const created = await Promise.all([post("", "k"), post("", "k"), post("", "k")]);
  const fork = () => post(`/${created[0].name}/fork`, "f", { count: 2 });
  const forked = await Promise.all([fork(), fork()]);
  await gateway.crash();
  await gateway.start();
  assert.equal(new Set([...created, await post("", "k")].map(({ id }) => id)).size, 1);
  assert.deepEqual([forked[1], await fork()], [forked[0], forked[0]]);
  assert.equal((await gateway.list()).length, 3);
  assert.match((await post("", "k", { size: "large" })).error.cause, /used with other arguments/);
});
