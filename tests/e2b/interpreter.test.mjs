import assert from "node:assert/strict";
import { test } from "node:test";
import { NotFoundError, Sandbox, TimeoutError } from "@e2b/code-interpreter";
import { until } from "../e2e/support/wait.mjs";
import { created, e2bGateway, sh, viewOf } from "./support.mjs";

let sandbox;
const gateway = e2bGateway({
  async started() {
    sandbox = await Sandbox.create({ envs: { A: "sandbox" }, timeoutMs: 900_000 });
  },
});

async function run(code, options, where = sandbox) {
  const execution = await where.runCode(code, options);
  assert.equal(execution.error, undefined);
  return execution;
}
const valueOf = async (...args) => (await run(...args)).text;
const printed = async (...args) => (await run(...args)).logs.stdout.join("");
const chartOf = async (code) =>
  (await run(`import matplotlib.pyplot as plt\n${code}\nplt.show()`)).results[0].chart;

test("Python keeps its state, and gives output, values and errors apart", async () => {
  const first = await run("import os, sys\nx = 1\nprint('out')\nprint('err', file=sys.stderr)");
  assert.deepEqual([first.logs, first.results], [{ stdout: ["out\n"], stderr: ["err\n"] }, []]);
  const second = await run("f'{x + 1} {os.getcwd()} {os.getuid()}'");
  assert.deepEqual(
    [second.text, second.executionCount],
    ["2 /home/user 0", first.executionCount + 1],
  );
  const { error } = await sandbox.runCode("def f(): return 1 / 0\nf()");
  assert.deepEqual([error.name, error.value], ["ZeroDivisionError", "division by zero"]);
  assert.match(error.traceback, /return 1 \/ 0/);
  assert.equal((await sandbox.runCode("1 +")).error.name, "SyntaxError");
  assert.equal(await printed("!echo $A"), "sandbox\n");
  assert.equal(await printed("print('é' * 1_000_000)"), `${"é".repeat(1_000_000)}\n`);

  const box = gateway.sandbox((await viewOf(gateway, sandbox)).name);
  assert.equal((await box.rest("POST", "/python", { code: "x" })).result, "1");
});

test("output and displays arrive in order, while the cell runs", async () => {
  const seen = [];
  const cell = run(
    "import os, time\nprint(1)\ndisplay('two')\nwhile not os.path.exists('go'): time.sleep(0.02)\nprint(3)\n4",
    {
      onStdout: ({ line }) => seen.push(line),
      onResult: ({ text, isMainResult }) => seen.push([text, isMainResult]),
    },
  );
  await until(() => seen.length === 2, "the first two");
  await sandbox.files.write("go", "");
  await cell;
  assert.deepEqual(seen, ["1\n", ["two", false], "3\n", ["4", true]]);
});

test("values have their rich forms", async () => {
  const resultOf = async (code) => (await run(code)).results[0];
  assert.deepEqual((await resultOf("{'a': [1, float('nan'), None]}")).json, { a: [1, null, null] });
  assert.equal((await resultOf("loop = []; loop.append(loop); loop")).text, "[[...]]");
  const frame = await resultOf(
    "import pandas as pd\npd.DataFrame({'a': [1, 2], 'b': pd.to_datetime(['2030-01-02', None])})",
  );
  assert.deepEqual(frame.data, { a: [1, 2], b: ["2030-01-02T00:00:00", null] });
  assert.match(frame.html, /<table/);
  const { results } = await run(`from IPython.display import *
display(Markdown('# a'), Latex('$a$'), SVG('<svg></svg>'), Javascript('a()'))
display({'text/x-own': 'b'}, raw=True)`);
  assert.partialDeepStrictEqual(
    results.map(({ raw }) => raw),
    [{ markdown: "# a" }, { latex: "$a$" }, { svg: "<svg/>" }, { javascript: "a()" }],
  );
  assert.deepEqual(results[4].raw.extra, { "text/x-own": "b" });
  assert.match(
    (await resultOf("from PIL import Image\nImage.new('RGB', (2, 2)).save('a.png')")).png,
    /^iVBOR/,
  );
  await run("import numpy, scipy, sklearn, seaborn, plotly");
});

test("a figure gives its picture and its chart's data", async () => {
  const { results } = await run(
    "import matplotlib.pyplot as plt\nplt.plot([1]); plt.savefig('a.png'); plt.show()",
  );
  assert.deepEqual(
    results.map(({ png }) => png.slice(0, 5)),
    ["iVBOR"],
  );
  const expectations = {
    "plt.plot([1, 2], [3, 4], label='a'); plt.plot([1], [5]); plt.xlabel('Time (s)'); plt.yscale('log'); plt.title('T')":
      {
        type: "line",
        title: "T",
        x_label: "Time (s)",
        x_unit: "s",
        y_label: null,
        x_scale: "linear",
        y_scale: "log",
        elements: [
          {
            label: "a",
            points: [
              [1, 3],
              [2, 4],
            ],
          },
          { label: "Line 1" },
        ],
      },
    "import datetime; plt.plot([datetime.date(2030, 1, 2)], ['low'])": {
      x_scale: "datetime",
      y_scale: "categorical",
      elements: [{ points: [["2030-01-02T00:00:00+00:00", "low"]] }],
    },
    "plt.scatter([1], [2], c=[1]); plt.colorbar()": {
      type: "scatter",
      elements: [{ label: "Dataset 0", points: [[1, 2]] }],
    },
    "plt.bar(['a', 'b'], [1, 2], label='g')": {
      type: "bar",
      elements: [
        { label: "a", value: 1, group: "g" },
        { label: "b", value: 2, group: "g" },
      ],
    },
    "plt.barh(['a'], [7]); plt.xlabel('n')": { y_label: "n", elements: [{ label: "a", value: 7 }] },
    "plt.pie([1, 3], labels=['a', 'b'])": {
      type: "pie",
      elements: [{ label: "a", angle: 90, radius: 1 }, { angle: 270 }],
    },
    "plt.boxplot([[1, 2, 3, 4, 50]], tick_labels=['a'])": {
      type: "box_and_whisker",
      elements: [
        {
          label: "a",
          min: 1,
          first_quartile: 2,
          median: 3,
          third_quartile: 4,
          max: 4,
          outliers: [50],
        },
      ],
    },
    "figure, (a, b) = plt.subplots(2); a.plot([1]); b.imshow([[1]]); figure.suptitle('T')": {
      type: "superchart",
      title: "T",
      elements: [{ type: "line" }, { type: "unknown" }],
    },
  };
  for (const [code, chart] of Object.entries(expectations))
    assert.partialDeepStrictEqual(await chartOf(code), chart);
});

test("JavaScript and TypeScript take imports, top-level await and new declarations", async () => {
  const js = { language: "js" };
  await run(
    "import os, { EOL as end } from 'node:os'\nimport * as path from 'path'\nconst x = await Promise.resolve(1)",
    js,
  );
  assert.equal(
    await valueOf("const x = 2; path.join(os.platform(), `${x}${end.length}`)", js),
    "linux/21",
  );
  assert.equal(await printed("console.log(`\nimport a from 'b'`)", js), "\nimport a from 'b'\n");
  assert.deepEqual(
    (await run("({ a: [(await import('node:path')).sep, require('path').sep] })", js)).results[0]
      .json,
    { a: ["/", "/"] },
  );
  assert.equal(await valueOf("(async () => 5)()", js), "5");
  assert.equal(await valueOf("({ import() { return `import(1)`; } }).import()", js), "import(1)");
  assert.partialDeepStrictEqual((await sandbox.runCode("throw new TypeError('no')", js)).error, {
    name: "TypeError",
    value: "no",
  });

  await sh(
    sandbox,
    "mkdir -p node_modules/own; echo 'export default 7' >node_modules/own/index.js; echo '{\"type\":\"module\"}' >node_modules/own/package.json",
  );
  const ts = { language: "ts" };
  await run(
    "import seven from 'own'\nenum Kind { A = 1 }\nexport interface I {}\nexport const add = (n: number): number => n + seven",
    ts,
  );
  assert.equal(await valueOf("add(Kind.A)", ts), "8");
  assert.equal((await sandbox.runCode("let x: = 1", ts)).error.name, "SyntaxError");
});

test("bash keeps its variables, functions and folder", async () => {
  const bash = { language: "bash" };
  await run("x=1; declare -A map=([a]=b); f() { echo $x ${map[a]} $PWD; }; cd /tmp", bash);
  assert.equal(await printed("cat; f", bash), "1 b /tmp\n");
  assert.equal((await sandbox.runCode("false", bash)).error.value, "1");
  assert.equal((await sandbox.runCode("if", bash)).error.value, "2");
  assert.equal(await printed("echo $x", bash), "1\n");
});

const readers = {
  python: "import os; print(os.environ['A'])",
  javascript: "console.log(process.env.A)",
  bash: "printenv A",
};

test("a cell's variables last for that cell", async () => {
  for (const [language, code] of Object.entries(readers)) {
    assert.equal(await printed(code, { language, envs: { A: "it's own" } }), "it's own\n");
    assert.equal(await printed(code, { language }), "sandbox\n");
  }
});

test("a timeout interrupts a cell, and keeps the state", async () => {
  for (const [language, set, wait, get] of [
    ["python", "kept = 1", "while True: pass", "print(kept)"],
    ["javascript", "var kept = 1", "for (;;);", "console.log(kept)"],
    ["javascript", "kept = 1", "await new Promise(() => {})", "console.log(kept)"],
    ["bash", "kept=1", "while :; do sleep 10; done", "echo $kept"],
  ]) {
    await run(set, { language });
    await assert.rejects(sandbox.runCode(wait, { language, timeoutMs: 300 }), TimeoutError);
    assert.equal(await printed(get, { language }), "1\n", wait);
  }
});

test("contexts are apart, and can be listed, restarted and removed", async () => {
  const context = await sandbox.createCodeContext({ cwd: "/tmp" });
  assert.partialDeepStrictEqual(context, { language: "python", cwd: "/tmp" });
  assert.equal(await valueOf("import os; own = 1; os.getcwd()", { context }), "/tmp");
  assert.equal((await sandbox.runCode("own")).error.name, "NameError");
  const cells = ["import time; time.sleep(0.2); own += 1; own", "own += 1; own"];
  assert.deepEqual((await Promise.all(cells.map((code) => valueOf(code, { context })))).sort(), [
    "2",
    "3",
  ]);
  assert.partialDeepStrictEqual(await sandbox.listCodeContexts(), [
    { language: "python" },
    context,
  ]);

  await sandbox.restartCodeContext(context);
  assert.equal((await sandbox.runCode("own", { context })).error.name, "NameError");
  assert.equal(
    (await sandbox.runCode("import os; os._exit(3)", { context })).error.name,
    "KernelDied",
  );
  assert.equal(await valueOf("1", { context }), "1");
  await sandbox.removeCodeContext(context.id);
  await assert.rejects(sandbox.runCode("1", { context }), NotFoundError);
  await assert.rejects(sandbox.restartCodeContext(context), NotFoundError);
  await assert.rejects(sandbox.createCodeContext({ cwd: "/missing" }), /400/);
});

test("any other Jupyter kernel works by its language's name", async () => {
  await assert.rejects(sandbox.runCode("1", { language: "snake" }), /400.*no Jupyter kernel/);
  const spec = {
    language: "Snake",
    display_name: "s",
    argv: ["python3", "-m", "ipykernel", "-f", "{connection_file}"],
  };
  await sandbox.files.write("/usr/share/jupyter/kernels/other/kernel.json", JSON.stringify(spec));
  const snake = { language: "snake" };
  const { text, logs } = await run("y = 6; print('hi'); y * 7", snake);
  assert.deepEqual([text, logs.stdout.join("")], ["42", "hi\n"]);
  await assert.rejects(
    sandbox.runCode("while True: pass", { ...snake, timeoutMs: 300 }),
    TimeoutError,
  );
  assert.equal((await sandbox.runCode("y / 0", snake)).error.name, "ZeroDivisionError");
});

test("contexts come through a pause and into a fork", async (t) => {
  await run("var carried = 1", { language: "js" });
  await run("carried = 2");
  await sandbox.pause();
  const [fork] = await (await sandbox.connect()).fork();
  t.after(() => fork.kill());
  assert.equal(await valueOf("carried", { language: "js" }, fork), "1");
  assert.equal(
    await valueOf("import os; f'{carried} {os.environ[\"E2B_SANDBOX_ID\"]}'", {}, fork),
    `2 ${fork.sandboxId}`,
  );
});

test("a later sandbox begins with its kernel running, and with its own variables", async (t) => {
  await until(
    async () => (await gateway.rest("GET", "/images")).images.some(({ memory }) => memory),
    "the template",
  );
  const later = await created(t, Sandbox, { envs: { A: "later" } });
  assert.equal(await sh(later, "pgrep -xc python3"), "1");
  const { text, executionCount } = await run("import os; os.environ['A'] + os.getcwd()", {}, later);
  assert.deepEqual([text, executionCount], ["later/home/user", 1]);

  const running = later.runCode("import time; print(); time.sleep(100)", {
    onStdout: () => later.kill(),
  });
  await assert.rejects(running, /sandbox/i);
});

test("over REST, a cell's outputs come in the reply", async () => {
  const box = gateway.sandbox((await viewOf(gateway, sandbox)).name);
  const reply = await box.rest("POST", "/code", { language: "node", code: "console.log(1); [2]" });
  assert.partialDeepStrictEqual(reply, {
    stdout: "1\n",
    outputs: [{ kind: "value", data: { "application/json": [2] } }],
  });
});
