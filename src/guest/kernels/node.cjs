// Runs cells of JavaScript or TypeScript for paddock-guest, which starts it with a socket as its
// standard input. It takes requests and answers as the Python kernel does.
{
  const { spawnSync } = require("node:child_process");
  const inspector = require("node:inspector");
  const net = require("node:net");
  const { createInterface } = require("node:readline");
  const util = require("node:util");
  const vm = require("node:vm");

  const maxOutputBytes = 20_000_000;
  const language = process.argv[1];
  const socket = new net.Socket({ fd: 0 });
  const session = new inspector.Session();
  const hooks = (globalThis[Symbol.for("paddock")] = {});
  const hook = (name) => `globalThis[Symbol.for("paddock")].${name}`;
  let interrupt = () => {};

  hooks.load = (name, options) => import(name, options);
  hooks.keep = (value) => (hooks.kept = value);

  function sendOutput(fields) {
    const line = JSON.stringify(fields, (_, one) => (typeof one === "bigint" ? `${one}` : one));
    if (Buffer.byteLength(line) <= maxOutputBytes) return socket.write(`+${line}\n`);
    const data = { "text/plain": "[A result of over 20 MB was left out. Save it to a file.]" };
    return sendOutput({ kind: "display", data });
  }

  function sendValue(value) {
    const data = { "text/plain": util.inspect(value) };
    const isData = Array.isArray(value) || value?.constructor === Object;
    try {
      sendOutput({ kind: "value", data: isData ? { ...data, "application/json": value } : data });
    } catch {
      sendOutput({ kind: "value", data }); // It refers to itself.
    }
  }

  function sendError(thrown) {
    const { name, message, stack } = util.types.isNativeError(thrown)
      ? thrown
      : { name: "Error", message: util.format(thrown) };
    const traceback = `${stack ?? message}`.replace(/\n\s+at .*(node:|\[eval]|evalmachine).*/g, "");
    sendOutput({ kind: "error", name: `${name}`, value: `${message}`, traceback });
  }

  function withoutTypes(code) {
    const settings = '--tsconfig-raw={"compilerOptions":{"verbatimModuleSyntax":true}}';
    const { error, status, stdout, stderr } = spawnSync(
      "esbuild",
      ["--loader=ts", `--target=node${process.versions.node}`, "--log-level=error", settings],
      { input: code, encoding: "utf8", maxBuffer: Infinity },
    );
    if (error) throw new Error("TypeScript needs the program esbuild in the image");
    if (status !== 0) throw new SyntaxError(stderr.trim());
    return stdout;
  }

  // What does the same as the import or export statement that `text` begins with.
  function asScript(text) {
    const [whole, clause = "", name, attributes] =
      /^import\s*(?:([\w$*{][^"']*?)\s*from\s*)?("[^"]*"|'[^']*')(?:\s*(?:with|assert)\s*(\{[^}]*}))?/.exec(
        text,
      ) ?? [];
    if (!whole) return text.replace(/^export\s*(\{[^}]*}|default\b)?/, "");
    const loaded = `await ${hook("load")}(${name}${attributes ? `, { with: ${attributes} }` : ""})`;
    const named = /\{([^}]*)}/.exec(clause)?.[1].replace(/\s+as\s+/g, ": ");
    const namespace = /\*\s*as\s+([\w$]+)/.exec(clause)?.[1];
    const main = /^[\w$]+/.exec(clause)?.[0];
    const targets = [main && `{ default: ${main} }`, namespace, named && `{ ${named} }`];
    const statements = targets.filter(Boolean).map((target) => `const ${target} = ${loaded};`);
    return (statements.join(" ") || `void (${loaded});`) + text.slice(whole.length);
  }

  function parses(code) {
    try {
      new vm.Script(`async () => {${code}\n}`);
      return true;
    } catch {
      return false;
    }
  }

  // Node gives import() no loader in code that the inspector runs. An "@" in its place still parses
  // in a string or a comment, which is how those are told apart.
  function withOwnLoader(code) {
    return code.replace(/\bimport(?=\s*\()/g, (word, at) => {
      const parsesWith = (other) =>
        parses(code.slice(0, at) + other + code.slice(at + word.length));
      return !parsesWith("@") && parsesWith(hook("load")) && code[at - 1] !== "."
        ? hook("load")
        : word;
    });
  }

  function post(method, parameters) {
    return new Promise((resolve, reject) =>
      session.post(method, parameters, (error, reply) => (error ? reject(error) : resolve(reply))),
    );
  }

  // The inspector describes an object, and this gets the object itself.
  async function valueOf({ objectId, value, unserializableValue }) {
    if (unserializableValue) return vm.runInThisContext(unserializableValue);
    if (!objectId) return value;
    const functionDeclaration = `function () { "use strict"; ${hook("keep")}(this); }`;
    await post("Runtime.callFunctionOn", { objectId, functionDeclaration });
    return hooks.kept;
  }

  // As in a browser's console, a name can be declared again and `await` works at the top level.
  async function evaluate(code) {
    hooks.begin = () =>
      post("Runtime.evaluate", {
        expression: withOwnLoader(code),
        replMode: true,
        awaitPromise: true,
        objectGroup: "cell",
      });
    const { result, exceptionDetails } = await vm.runInThisContext(`${hook("begin")}()`, {
      breakOnSigint: true,
    });
    if (!exceptionDetails) return valueOf(result);

    // The parser itself says where a statement stands that only a module may have.
    const { exception, lineNumber, columnNumber } = exceptionDetails;
    const at = code
      .split("\n", lineNumber)
      .reduce((sum, line) => sum + line.length + 1, columnNumber);
    const rest = code.slice(at);
    const isModule = /^SyntaxError: (Cannot use import statement|Unexpected token 'export')/;
    if (!isModule.test(exception.description) || asScript(rest) === rest)
      throw await valueOf(exception);
    return evaluate(code.slice(0, at) + asScript(rest));
  }

  async function runCell({ code, env = {} }) {
    const before = Object.keys(env).map((name) => [name, process.env[name]]);
    Object.assign(process.env, env);
    try {
      const interrupted = new Promise((_, reject) => (interrupt = reject));
      const running = evaluate(language === "typescript" ? withoutTypes(code) : code);
      const value = await Promise.race([running, interrupted]);
      if (value !== undefined) sendValue(value);
    } catch (error) {
      sendError(error);
    }
    interrupt = () => {};
    for (const [name, value] of before) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
    await post("Runtime.releaseObjectGroup", { objectGroup: "cell" });
  }

  async function serve() {
    delete process.env.PADDOCK_KERNEL;
    session.connect();
    for (const stream of [process.stdout, process.stderr]) stream._handle.setBlocking(true);
    process.on("SIGINT", () => interrupt(new Error("The cell was interrupted")));
    process.on("uncaughtException", (error) => console.error(error));
    socket.write(`${process.pid}\n`);
    let known = {};
    for await (const line of createInterface({ input: socket })) {
      const request = JSON.parse(line);
      const { sandbox_env, sandbox_name, sandbox_id } = request;
      const now = { ...sandbox_env, PADDOCK_SANDBOX: sandbox_name, PADDOCK_SANDBOX_ID: sandbox_id };
      for (const [name, value] of Object.entries(now)) {
        if (known[name] !== value) process.env[name] = value;
      }
      known = now;
      await runCell(request);
      socket.write("{}\n");
    }
  }

  serve();
}
