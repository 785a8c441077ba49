// Stateful Python.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { connect } from "./support/mcp.mjs";

const gateway = sharedGateway({
  settings: `[profiles.plain]\non_create = "rm -r /usr/lib/python3/dist-packages/IPython"\n[profiles.tight]\nmemory = "200MiB"`,
});
const value = async (box, code) => {
  const cell = await box.python(code);
  assert.equal(cell.error, undefined, JSON.stringify(cell));
  return cell.result;
};

for (const [kind, profile] of [
  ["IPython", "default"],
  ["plain Python", "plain"],
]) {
  test(`${kind}: variables, the last value, await, output and tracebacks`, async () => {
    const box = await gateway.create({ profile, wait: true });
    await box.sh("echo 'raise SystemExit' >json.py; echo 'n = 5' >mine.py");
    assert.equal(
      await value(
        box,
        "import asyncio, mine, os, pickle\nclass A: pass\nx = await asyncio.sleep(0, mine.n)",
      ),
      undefined,
    );
    assert.equal(await value(box, "pickle.dumps(A()); x + 1"), "6");
    assert.equal(
      await value(box, "'get_ipython' in dir(__builtins__) + dir()"),
      profile === "plain" ? "False" : "True",
    );

    const cell = await box.python(`import ctypes
print("a"); os.system("echo b; printf '\\\\377' >&2"); ctypes.CDLL(None).puts(b"c")
def broken(): return 1 / 0
broken()`);
    assert.deepEqual([cell.stdout, cell.stderr], ["a\nb\nc\n", "\ufffd"]);
    assert.match(cell.error, /in broken[^]*1 \/ 0[^]*ZeroDivisionError: division by zero$/);
    assert.ok(!cell.error.includes("\x1b"));
    for (const [code, error] of [
      ["input()", /EOFError: nobody can type/],
      ["def (", /SyntaxError/],
      ["exit(3)", /SystemExit/],
    ]) {
      assert.match((await box.python(code)).error, error);
    }
    const flood = await box.python("print('x' * 50_000_000, 'end'); '\\ud800' + 'y' * 1_000_000");
    assert.ok(flood.truncated && flood.stdout.endsWith("x end\n") && flood.result.length < 300_000);
    assert.equal(await value(box, "os.fork(); x"), "5");
    assert.match((await box.python("x", { reset: true })).error, /NameError/);
  });

  test(`${kind}: a timeout interrupts the code, and keeps the variables`, async () => {
    const box = await gateway.create({ profile, wait: true });
    await value(box, "import asyncio, os, signal; x = 1");
    for (const endless of [
      "while True: pass",
      "os.system('sleep 600')",
      "await asyncio.sleep(600)",
    ]) {
      const cell = await box.python(`print("begun")\n${endless}`, { timeout_seconds: 1 });
      assert.deepEqual([cell.timed_out, cell.stdout], [true, "begun\n"]);
      assert.equal(await value(box, "x"), "1");
    }
    const deaf = await box.python("signal.signal(2, signal.SIG_IGN)\nwhile True: pass", {
      timeout_seconds: 1,
    });
    assert.match(deaf.note, /ignored the interrupt.*restarted/);
    assert.match((await box.python("x")).error, /NameError/);
  });
}

test("a timeout ends a loop of shell escapes, and a reset ends a cell that is in the way", async () => {
  const box = await gateway.create();
  await box.python("x = 1\nfor _ in range(9):\n  !sleep 600", { timeout_seconds: 1 });
  assert.equal(await value(box, "x"), "1");
  const endless = box.python("open('up', 'w')\nwhile True: pass");
  await box.until("[ -e up ]");
  await assert.rejects(box.python("1", { timeout_seconds: 1 }), /another cell is still running/);
  assert.equal((await box.python("2", { reset: true })).result, "2");
  await endless;
});

test("magics and shell escapes work", async () => {
  const box = await gateway.create();
  assert.match(
    (await box.python("%time x = 1\n!echo {x} there")).stdout,
    /Wall time[^]*^1 there$/m,
  );
  assert.equal((await box.python("%%bash\necho $0")).stdout, "bash\n");
  assert.match((await box.python("len?")).stdout, /Return the number of items/);
  assert.match((await box.python("%nonsense")).error, /nonsense/);
});

test("a crashed kernel is restarted, and the answer says so", async () => {
  const box = await gateway.create({ profile: "tight" });
  const crash = await box.python(
    "import ctypes, os\nif os.fork() == 0: os.system('sleep 600')\nprint('last words'); ctypes.string_at(0)",
  );
  assert.equal(crash.stdout, "last words\n");
  assert.match(crash.note, /crashed with exit code 139, and was restarted/);
  assert.match((await box.python("b'x' * 400_000_000")).note, /restarted.*out of memory/);
  await box.sh(`kill -9 ${await value(box, "import os; os.getpid()")}`);
  await box.wait(
    (await box.rest("GET", "/jobs")).jobs.findLast(({ command }) => command.includes("python3"))
      .job,
  );
  const next = await box.python("1 + 1");
  assert.deepEqual([next.result, /had ended.*restarted/.test(next.note)], ["2", true]);

  await box.sh("rm /usr/bin/python3");
  await assert.rejects(
    box.python("1", { reset: true }),
    /Python does not start.*not found.*Install python3/,
  );
});

test("cancelling over MCP interrupts the cell", async (t) => {
  const { call, close } = await connect(gateway, { era: "legacy", transport: "stdio" });
  t.after(close);
  const [box, cancel] = [await gateway.create(), new AbortController()];
  const running = call(
    "sandbox_python",
    { sandbox: box.name, code: "x = 1; open('up', 'w')\nwhile True: pass" },
    { signal: cancel.signal },
  );
  await box.until("[ -e up ]");
  cancel.abort();
  await assert.rejects(running);
  assert.equal(await value(box, "x"), "1");
});

test("the state survives sleep, fork, checkpoint and a restart of the gateway", async () => {
  const box = await gateway.create();
  await value(box, "import os; seen = [1]");
  await box.checkpoint("one");
  await value(box, "seen.append(2)");
  await box.rest("POST", "/sleep");
  const fork = await box.fork();
  await gateway.crash();
  await gateway.start();
  assert.equal(
    await value(fork, "seen + [os.environ['PADDOCK_SANDBOX']]"),
    `[1, 2, '${fork.name}']`,
  );
  assert.equal(await value(box, "seen"), "[1, 2]");
  await box.restore("one");
  assert.equal(await value(box, "seen"), "[1]");
});

test("forks draw different random numbers, unless a seed was set", async () => {
  const box = await gateway.create({ profile: "python-data" });
  const distinct = async (code) => {
    await value(box, `import random, numpy as np\n${code}`);
    const forks = [await box.fork(), await box.fork(), await box.fork()];
    const draws = await Promise.all(
      forks.map((fork) => value(fork, "[random.random(), np.random.rand(), float(own.random())]")),
    );
    await Promise.all(forks.map((fork) => fork.delete()));
    return [0, 1, 2].map((which) => new Set(draws.map((draw) => JSON.parse(draw)[which])).size);
  };
  assert.deepEqual(await distinct("own = np.random.default_rng()"), [3, 3, 3]);
  assert.deepEqual(
    await distinct("random.seed(1); np.random.seed(1); own = np.random.default_rng(1)"),
    [1, 1, 1],
  );
});

test("plots reach the model as images, and data frames as text", async (t) => {
  const { raw, call, close } = await connect(gateway, { era: "modern", transport: "http" });
  t.after(close);
  const { name: sandbox } = await gateway.create({ profile: "python-default" });
  const pictures = async (code) => {
    const [text, ...images] = (await raw("sandbox_python", { sandbox, code })).content;
    assert.deepEqual([JSON.parse(text.text).stderr, JSON.parse(text.text).error], ["", undefined]);
    for (const { mimeType, data } of images)
      assert.deepEqual(
        [mimeType, Buffer.from(data, "base64").toString("latin1", 1, 4)],
        ["image/png", "PNG"],
      );
    return images.length;
  };
  assert.equal(await pictures(example("python-and-browser.md", "Python", "python")), 1);
  assert.equal(
    await pictures("%matplotlib inline\nplt.plot([1]); plt.show(); plt.close(); plt.plot([2])"),
    2,
  );
  assert.equal(await pictures("figure, axes = plt.subplots(); figure"), 1);
  assert.equal(await pictures("from PIL import Image; Image.new('RGB', (9, 9))"), 1);
  assert.equal(
    await pictures(
      "import seaborn, sklearn, cv2, imageio, docx, openpyxl, xlrd, pypdf, reportlab, bs4, lxml, pydantic, orjson",
    ),
    0,
  );

  const frame = await call("sandbox_python", {
    sandbox,
    code: "pd.DataFrame({f'column{n}': [float('nan'), float('inf')] for n in range(12)})",
  });
  assert.equal(frame.stderr, "");
  assert.match(frame.result, /column0 .* column6 .*column11\n0 +NaN.*\n1 +inf/);
});
