// Which operations the console has a place for.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import ts from "typescript";
import { root, sharedGateway } from "./support/gateway.mjs";

const gateway = sharedGateway();

const notReached = {
  "An agent's way to work. A person has the terminal, the files and the desktop.":
    "browser_cdp code_run connection_call connection_tools context_create context_delete context_list context_restart sandbox_browser sandbox_edit_file sandbox_python sandbox_search skill_run web_fetch web_search",
  "The terminal does it, and the page of files uploads, downloads and deletes.":
    "content_get file_describe file_move file_permissions sandbox_write_file",
  "It keeps a checkout on the caller's machine in step, which needs git there.":
    "archive_get archive_put changes_get changes_put changes_taken commits_get patch_get sandbox_upload",
  "It moves an image's raw layers, for skopeo or another host. A Dockerfile brings one in.":
    "image_export image_import",
  "A program's form of what the console does by another operation.":
    "checkpoint_list host_get job_follow job_signal job_start job_wait sandbox_delete_all sandbox_ensure watch_end watch_read watch_start",
  "Agents write skills and tidy them up. A person reviews, promotes and rolls back.":
    "execution_annotate execution_last skill_candidate_create skill_candidate_delete skill_payload_create skill_payload_get skill_release_delete",
  "It gives a credential to a program, or leads to the console.":
    "console_link sandbox_token ssh_connect ssh_keys",
  "It goes with a change at the services that trust the key, and is done from a script.":
    "identity_rotate",
};

// The text of a route, with a star for each part that varies. `base` is always a sandbox's.
function routeIn(node, checker) {
  if (ts.isStringLiteralLike(node)) return node.text;
  if (node.getText() === "base") return "/sandboxes/*";
  if (ts.isTaggedTemplateExpression(node)) return routeIn(node.template, checker);
  if (ts.isTemplateExpression(node))
    return node.templateSpans.reduce(
      (text, span) =>
        text + (routeIn(span.expression, checker).match(/^\/.*/)?.[0] ?? "*") + span.literal.text,
      node.head.text,
    );
  const declaration = ts.isIdentifier(node) && checker.getSymbolAtLocation(node)?.valueDeclaration;
  return declaration?.initializer ? routeIn(declaration.initializer, checker) : "*";
}

// Each as its method and its route.
function requestsOfTheConsole() {
  const folder = `${root}/console/src`;
  const files = fs
    .readdirSync(folder, { recursive: true })
    .filter((name) => /(?<!^api)\.tsx?$/.test(name))
    .map((name) => `${folder}/${name}`);
  const program = ts.createProgram(files, {
    noResolve: true,
    noLib: true,
    jsx: ts.JsxEmit.Preserve,
  });
  const checker = program.getTypeChecker();
  const requests = new Set();
  const visit = (node) => {
    const [first, second] = node.arguments ?? [];
    const [method, route] = {
      get: () => ["GET", first],
      call: () => [first.text, second],
      send: () => [/method: "(\w+)"/.exec(second.getText())[1], first],
      none: () => [],
    }[
      (ts.isCallExpression(node) && /^(get|call|send)$/.exec(node.expression.getText())?.[0]) ||
        "none"
    ]();
    if (method) requests.add(`${method} ${routeIn(route, checker).split("?")[0]}`);
    ts.forEachChild(node, visit);
  };
  for (const file of files) visit(program.getSourceFile(file));
  return requests;
}

test("every operation has a place in the console, or a reason to have none", async () => {
  const { paths } = await gateway.rest("GET", "/openapi.json");
  const operations = new Map(
    Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, { operationId }]) => [
        `${method.toUpperCase()} ${path.slice(3).replace(/{\w+}/g, "*")}`,
        operationId,
      ]),
    ),
  );
  const requests = requestsOfTheConsole();
  assert.deepEqual(
    [...requests].filter((request) => !operations.has(request)),
    [],
  );
  assert.deepEqual(
    [...operations]
      .filter(([request]) => !requests.has(request))
      .map(([, name]) => name)
      .sort(),
    Object.values(notReached)
      .flatMap((names) => names.split(" "))
      .sort(),
  );
});
