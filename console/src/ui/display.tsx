// Things to look at.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { unreachable } from "../api";
import { ago } from "../format";
import type { Loading } from "../hooks";
import type { Picture } from "../model";

interface Parent {
  children?: ComponentChildren;
}

export function Page({
  title,
  about,
  actions,
  children,
}: Parent & { title: string; about?: ComponentChildren; actions?: ComponentChildren }): VNode {
  useEffect(() => {
    document.title = `${title} · Paddock`;
  }, [title]);
  return (
    <>
      <header class="heading">
        <div>
          <h1>{title}</h1>
          <p>{about}</p>
        </div>
        <div class="actions">{actions}</div>
      </header>
      {children}
    </>
  );
}

export function Section({
  title,
  actions,
  children,
}: Parent & { title: string; actions?: ComponentChildren }): VNode {
  return (
    <section aria-label={title}>
      <header class="heading">
        <h2>{title}</h2>
        <div class="actions">{actions}</div>
      </header>
      {children}
    </section>
  );
}

export function Empty({ title, children }: Parent & { title: string }): VNode {
  return (
    <div class="card empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Problem({ children }: Parent): VNode | null {
  return children ? (
    <p class="problem" role="alert">
      {children}
    </p>
  ) : null;
}

export function Loaded<Data>({
  from,
  children,
}: {
  from: Loading<Data>;
  children: (data: Data) => ComponentChildren;
}): VNode {
  return (
    <>
      {/* The frame says that for the whole page. */}
      <Problem>{from.error === unreachable && from.data !== undefined ? "" : from.error}</Problem>
      {from.data !== undefined
        ? children(from.data)
        : !from.error && <p class="loading">Loading…</p>}
    </>
  );
}

const tones: [RegExp, string][] = [
  [
    /^(running|ok|delivered|created|ready|woke|online|connected|stable|added|signed in|passed|promoted.*)$/,
    "good",
  ],
  [
    /^(starting|creating|pending|expiring|forked|checkpointed|restored|working|canary|modified|draining|evaluating|held)$/,
    "busy",
  ],
  [/^(sleeping|slept|stopped|stop_hook|draft|inactive|not signed in)$/, "quiet"],
];

export function Status({ children }: { children: string }): VNode {
  const tone = tones.find(([pattern]) => pattern.test(children))?.[1] ?? "bad";
  return <span class={`status ${tone}`}>{children.replaceAll("_", " ")}</span>;
}

export function Time({ at }: { at: string }): VNode {
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {ago(at)}
    </time>
  );
}

/** To the second, for what happened at night. */
export function Moment({ at }: { at: string }): VNode {
  return <time dateTime={at}>{moments.format(new Date(at))}</time>;
}

const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "short", timeStyle: "medium" });

export function Outward({ url, children }: Parent & { url: string }): VNode {
  return (
    <a href={/^https?:/.test(url) ? url : undefined} target="_blank" rel="noopener noreferrer">
      {children ?? url}
    </a>
  );
}

// eslint-disable-next-line no-control-regex
const escapes = /\x1b\[[0-?]*[ -/]*[@-~]/g;

/** Anyone's text. With `follow` it keeps to its end, unless the reader has scrolled up. */
export function Output({
  text,
  label,
  follow,
}: {
  text?: string;
  label: string;
  follow?: boolean;
}): VNode | null {
  const element = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (follow && atEnd.current) element.current?.scrollTo(0, element.current.scrollHeight);
  }, [text]);
  if (!text) return null;
  return (
    <figure>
      <figcaption>{label}</figcaption>
      <pre
        ref={element}
        tabIndex={0}
        onScroll={({ currentTarget: box }) =>
          (atEnd.current = box.scrollHeight - box.scrollTop - box.clientHeight < 8)
        }
      >
        {text.replace(escapes, "")}
      </pre>
    </figure>
  );
}

export function Pictures({ images = [], label }: { images?: Picture[]; label: string }): VNode {
  return (
    <>
      {images.map(({ mime_type, data }, index) => (
        <img key={index} class="picture" alt={label} src={`data:${mime_type};base64,${data}`} />
      ))}
    </>
  );
}

export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  return (
    <dl>
      {Object.entries(facts)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

const rowsAtOnce = 100;

/** The columns named "Actions" and "Select" have no visible heading. */
export function Table<Row>({
  rows,
  columns,
  empty,
  keyOf,
}: {
  rows: Row[];
  columns: Record<string, (row: Row) => ComponentChildren>;
  empty?: VNode;
  keyOf?: (row: Row) => string;
}): VNode {
  const [shown, setShown] = useState(rowsAtOnce);
  if (rows.length === 0) return <>{empty}</>;
  return (
    // It scrolls sideways on a phone, so the keyboard must reach it.
    <div class="card table" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {Object.keys(columns).map((name) => (
              <th key={name} scope="col">
                <span class={name === "Actions" || name === "Select" ? "unseen" : ""}>{name}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, shown).map((row, index) => (
            <tr key={keyOf?.(row) ?? index}>
              {Object.entries(columns).map(([name, cell]) => (
                <td key={name}>
                  {name === "Actions" ? <div class="actions">{cell(row)}</div> : cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > shown && (
        <button class="more" onClick={() => setShown(shown + rowsAtOnce)}>
          Show more of {rows.length.toLocaleString("en")}
        </button>
      )}
    </div>
  );
}
