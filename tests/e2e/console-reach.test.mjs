// Which operations the console has a place for.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import ts from "typescript";
import { root, sharedGateway } from "./support/gateway.mjs";

const gateway = sharedGateway();

const notReached = {};

// The text of a route, with a star for each part that varies.
function routeIn(node, checker) {
  if (ts.isStringLiteralLike(node)) return node.text;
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
