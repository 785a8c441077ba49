// What programs rely on: every tool, route and command, as a schema of its input and its output.
import { connect } from "../e2e/support/mcp.mjs";

const toolsets = ["sandbox", "env", "shipyard", "skills", "agent", "web", "connections"];
const schemaIn = (content) => content && Object.values(content)[0].schema;

function describeRoute({ parameters, requestBody, responses }) {
  const input = { properties: {}, required: [] };
  for (const { in: place, name, required, schema, content } of parameters) {
    input.properties[`${place} ${name}`] = schema ?? schemaIn(content);
    if (required) input.required.push(`${place} ${name}`);
  }
  const body = schemaIn(requestBody?.content);
  if (body) input.properties.body = body;
  if (body?.required?.length) input.required.push("body");
  return { input, output: schemaIn(responses[200].content) };
}

function describeCommand(section) {
  const input = { properties: {}, required: [] };
  let position = 0;
  for (const [, words] of section.matchAll(/^- `(.*?)`:/gm)) {
    const names = words.match(/(?<![\w[])--?[\w-]+/g) ?? [`argument ${++position}`];
    for (const name of names)
      input.properties[name] = { type: /^-(?!.*VALUE)/.test(words) ? "boolean" : "string" };
    if (/^\w/.test(words)) input.required.push(...names);
  }
  return { input };
}

export async function surfaceOf(gateway) {
  const surface = {};
  for (const tools of toolsets) {
    const { client, close } = await connect(gateway, { era: "legacy", transport: "http", tools });
    for (const { name, inputSchema, outputSchema } of (await client.listTools()).tools)
      surface[`${tools}: ${name}`] = { input: inputSchema, output: outputSchema };
    await close();
  }
  const { paths } = await gateway.rest("GET", "/openapi.json");
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, route] of Object.entries(methods))
      surface[`${method.toUpperCase()} ${path}`] = describeRoute(route);
  }
  const commands = await gateway.paddock("reference", "--commands");
  for (const section of commands.split("\n### ").slice(1))
    surface[`paddock ${section.split("\n")[0]}`] = describeCommand(section);
  const withoutProse = (key, value) =>
    key === "description" && typeof value === "string" ? undefined : value;
  return JSON.parse(JSON.stringify(surface, withoutProse));
}

// An empty place for a list allows anything.
const within = (narrow, wide) =>
  wide === undefined ||
  (narrow !== undefined && [narrow].flat().every((one) => [wide].flat().includes(one)));

// An input may only come to allow more, and an output only to promise more.
function* compare(place, old, now, isInput) {
  if (!old) return;
  if (!now) return yield `${place} is gone`;
  const [narrow, wide] = isInput ? [old, now] : [now, old];
  for (const key of ["type", "enum"])
    if (!within(narrow[key], wide[key])) yield `${place} has another ${key}`;
  if (!within(wide.required ?? [], narrow.required ?? [])) yield `${place} requires other fields`;
  if (isInput) {
    for (const key of Object.keys(now)) {
      if (key.startsWith("max") && !(now[key] >= old[key])) yield `${place} has a lower ${key}`;
      if (key.startsWith("min") && !(now[key] <= old[key])) yield `${place} has a higher ${key}`;
    }
    if (JSON.stringify(old.default) !== JSON.stringify(now.default))
      yield `${place} has another default`;
  }
  yield* compare(`${place}[]`, old.items, now.items, isInput);
  for (const [name, schema] of Object.entries(old.properties ?? {}))
    yield* compare(`${place}.${name}`, schema, now.properties?.[name], isInput);
}

// What a program that was written against `old` would stumble on.
export function breaks(old, now) {
  return Object.entries(old).flatMap(([name, { input, output }]) => [
    ...compare(`${name} input`, input, now[name]?.input, true),
    ...compare(`${name} output`, output, now[name]?.output, false),
  ]);
}
