// The public REST API. The key is sent as a bearer token, never as a cookie.

type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
export type Arguments = Record<string, unknown>;

interface Failure {
  error: { cause: string; remedy?: string };
}

const keyName = "paddock-key";

export const savedKey = (): string | null => localStorage.getItem(keyName);

export function saveKey(key: string): void {
  localStorage.setItem(keyName, key);
}

export function forgetKey(): void {
  localStorage.removeItem(keyName);
  location.reload();
}

/** A route whose variable parts stay one segment each. */
export function route(fixed: TemplateStringsArray, ...parts: string[]): string {
  return String.raw(fixed, ...parts.map(encodeURIComponent));
}

function explain({ error: { cause, remedy } }: Failure): string {
  return `${cause.charAt(0).toUpperCase()}${cause.slice(1)}. ${remedy ?? ""}`.trim();
}

export const unreachable = "The gateway does not answer.";

export async function checked(answer: Promise<Response>): Promise<Response> {
  const response = await answer.catch(() => undefined);
  // A reverse proxy answers in its place, and not with JSON.
  const isOwn = response?.headers.get("Content-Type")?.includes("json");
  if (!response || (response.status >= 502 && !isOwn)) throw new Error(unreachable);
  if (response.ok) return response;
  if (response.status === 401 && savedKey()) forgetKey();
  throw new Error(
    await response.json().then(explain, () => `The gateway answered ${response.status}.`),
  );
}

export function send(
  path: string,
  init: RequestInit,
  accept = "application/json",
): Promise<Response> {
  const headers = {
    Authorization: `Bearer ${savedKey() ?? ""}`,
    Accept: accept,
    "Paddock-Quiet": "true",
  };
  return checked(fetch(`/v1${path}`, { ...init, headers, credentials: "omit" }));
}

/** Arguments that are empty are left out. */
export async function call<Reply>(
  method: Method,
  path: string,
  args: Arguments = {},
  signal?: AbortSignal,
): Promise<Reply> {
  const given = Object.entries(args).filter(([, value]) => value !== undefined && value !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const response = await (method === "GET" || method === "DELETE"
    ? send(`${path}?${query.toString()}`, { method, signal })
    : send(path, { method, signal, body: JSON.stringify(Object.fromEntries(given)) }));
  return (await response.json()) as Reply;
}

export const get = <Reply>(path: string, args?: Arguments, signal?: AbortSignal): Promise<Reply> =>
  call<Reply>("GET", path, args, signal);

/** A PUT would replace what has that name already. */
export function expectFree(name: string, taken: { name: string }[]): void {
  if (taken.some((item) => item.name === name.trim().toLowerCase()))
    throw new Error(`${name.trim()} exists already. Edit it, or choose another name.`);
}

/** A line of an answer that was asked for as application/x-ndjson. */
interface Line {
  event?: string;
  data?: string;
  error?: { cause: string };
}

/** Its events. An error at its end is thrown. */
export async function* eventsOf(response: Response): AsyncGenerator<Line> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  const read = (): Promise<string | undefined> | undefined =>
    reader?.read().then(
      ({ value }) => value,
      () => Promise.reject(new Error("The connection to the gateway was lost.")),
    );
  let rest = "";
  for (let piece = await read(); piece; piece = await read()) {
    const texts = (rest + piece).split("\n");
    rest = texts.pop() ?? "";
    for (const line of texts.map((text) => JSON.parse(text) as Line)) {
      if (line.error) throw new Error(explain({ error: line.error }));
      yield line;
    }
  }
}

export const bytesOf = (base64: string): Uint8Array =>
  Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);
