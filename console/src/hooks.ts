import { useEffect, useState } from "preact/hooks";
import { messageOf, unreachable } from "./api";

const changes = new EventTarget();

/** Makes all that is on the page load again. */
export function announceChange(): void {
  changes.dispatchEvent(new Event("change"));
}

function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      changes.removeEventListener("change", end);
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = ms < Infinity ? setTimeout(end, ms) : undefined;
    changes.addEventListener("change", end);
    signal.addEventListener("abort", end);
  });
}

export interface Loading<Data> {
  data?: Data;
  error?: string;
}

/**
 * Loads, and again after each change and each `every` milliseconds, but never twice at once nor in a
 * hidden tab. `load` is given what it gave last, until `keys` change.
 */
export function useLoad<Data>(
  load: (last: Data | undefined, signal: AbortSignal) => Promise<Data>,
  keys: unknown[],
  every = Infinity,
): Loading<Data> {
  const [state, setState] = useState<Loading<Data>>({});
  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    let stale = false;
    changes.addEventListener("change", () => (stale = true), { signal });
    const repeat = async (data?: Data): Promise<void> => {
      stale = false;
      const next: Loading<Data> =
        document.hidden && data !== undefined
          ? { data }
          : await load(data, signal).then(
              (loaded) => ({ data: loaded }),
              (error: unknown) => ({ data, error: messageOf(error) }),
            );
      if (signal.aborted) return;
      setState(next);
      if (!stale)
        await pause(
          next.error === unreachable ? 2000 : next.error ? Math.max(every, 2000) : every,
          signal,
        );
      if (!stop.signal.aborted) void repeat(next.data);
    };
    void repeat();
    return () => stop.abort();
  }, keys);
  return state;
}

/** The segments after "#/". */
export function usePath(): string[] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return hash.slice(2).split("/").filter(Boolean);
}

/** Follows `value` once it has stopped changing. */
export function useSettled<Value>(value: Value): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 200);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
