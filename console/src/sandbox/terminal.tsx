import { FitAddon } from "@xterm/addon-fit";
import { Terminal as Screen } from "@xterm/xterm";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { bytesOf, call, eventsOf, messageOf, route, send } from "../api";
import type { Sandbox } from "../model";
import { Problem } from "../ui/display";

/** Runs a shell until it ends. Hanging up ends it too. */
async function converse(id: string, screen: Screen, signal: AbortSignal): Promise<void> {
  const size = (): object => ({ rows: screen.rows, columns: screen.cols });
  let job = "";
  let typed = "";
  let sending = Promise.resolve();
  // One request at a time, so that keys arrive in order.
  const feed = (keys: string): void => {
    typed += keys;
    sending = sending.then(async () => {
      if (!job || (keys && !typed)) return;
      const content = typed;
      typed = "";
      await call(
        "POST",
        route`/sandboxes/${id}/jobs/${job}/stdin`,
        { content, terminal: size() },
        signal,
      ).catch(() => undefined);
    });
  };
  screen.onData(feed);
  screen.onResize(() => feed(""));

  const body = JSON.stringify({
    command: "command -v bash >/dev/null && exec bash -l; exec sh -l",
    terminal: size(),
    stream_output: true,
    keep_stdin_open: true,
  });
  const response = await send(
    route`/sandboxes/${id}/exec`,
    { method: "POST", body, signal },
    "application/x-ndjson",
  );
  for await (const { event, data = "" } of eventsOf(response)) {
    if (event === "started") {
      job = atob(data);
      feed("");
    } else if (event === "stdout" || event === "stderr") {
      await new Promise<void>((written) => screen.write(bytesOf(data), written));
    }
  }
}

export function Terminal({ sandbox: { id } }: { sandbox: Sandbox }): VNode {
  const [box, way] = [useRef<HTMLDivElement>(null), useRef<HTMLButtonElement>(null)];
  const [session, setSession] = useState(0);
  const [error, setError] = useState("");
  useEffect(() => {
    if (!box.current) return;
    const screen = new Screen({
      fontSize: 13,
      fontFamily: getComputedStyle(box.current).fontFamily,
      theme: { background: "#151917", foreground: "#dfe5e1" },
    });
    const fit = new FitAddon();
    screen.loadAddon(fit);
    screen.open(box.current);
    screen.attachCustomKeyEventHandler(({ key, shiftKey }) => {
      if (key === "Escape" && shiftKey) way.current?.focus();
      return !(key === "Escape" && shiftKey);
    });
    fit.fit();
    screen.focus();
    const watcher = new ResizeObserver(() => fit.fit());
    watcher.observe(box.current);
    const stop = new AbortController();
    setError("");
    converse(id, screen, stop.signal).then(
      () => screen.write("\r\n[The shell has ended.]\r\n"),
      (failure: unknown) => !stop.signal.aborted && setError(messageOf(failure)),
    );
    return () => {
      stop.abort();
      watcher.disconnect();
      screen.dispose();
    };
  }, [session]);
  return (
    <>
      <Problem>{error}</Problem>
      <div class="screen">
        <div ref={box} />
      </div>
      <div class="heading">
        <small>Shift+Esc moves the focus out. Leaving this tab ends the shell.</small>
        <button ref={way} onClick={() => setSession(session + 1)}>
          New shell
        </button>
      </div>
    </>
  );
}
