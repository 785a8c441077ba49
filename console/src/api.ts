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

export function explain({ error: { cause, remedy } }: Failure): string {
  return `${cause.charAt(0).toUpperCase()}${cause.slice(1)}. ${remedy ?? ""}`.trim();
}

export async function checked(answer: Promise<Response>): Promise<Response> {
  const response = await answer.catch(() => {
    throw new Error("The gateway does not answer.");
  });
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

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);
