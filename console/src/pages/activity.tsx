import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { get, route } from "../api";
import { duration } from "../format";
import { useLoad } from "../hooks";
import type { Picture } from "../model";
import { Search } from "../ui/controls";
import { Empty, Facts, Loaded, Output, Page, Pictures, Status, Time } from "../ui/display";

interface Call {
  id: string;
  operation: string;
  person: string;
  sandbox?: string;
  gist?: string;
  started_at: string;
  duration_ms: number;
  outcome?: string;
}

type Content = Record<string, unknown>;

interface WholeCall extends Call {
  arguments: Content;
  result?: Content;
  images?: Picture[];
}

interface Feed {
  calls: Call[];
  next_since: number;
}

async function loadFeed(last: Feed | undefined, signal: AbortSignal): Promise<Feed> {
  const news = await get<Feed>(
    "/activity",
    last && { since: last.next_since, wait_seconds: 5 },
    signal,
  );
  const calls = new Map([...(last?.calls ?? []), ...news.calls].map((call) => [call.id, call]));
  return { calls: [...calls.values()].slice(-500), next_since: news.next_since };
}

const statusOf = ({ outcome = "working" }: Call): string => outcome.split(":")[0] ?? "";

const texts: Record<string, string> = {
  command: "Command",
  code: "Code",
  content: "Content",
  stdout: "Output",
  stderr: "Errors",
  result: "Value",
  error: "Error",
  patch: "Patch",
  text: "Text",
  note: "Note",
};

/** Long texts stand alone, and the rest as JSON. */
function Parts({
  content = {},
  label,
  follow,
}: {
  content?: Content;
  label: string;
  follow?: boolean;
}): VNode {
  const entries = Object.entries(content).filter(
    ([name]) => !["sandbox", "duration_ms"].includes(name),
  );
  const rest = entries.filter(([name, value]) => !(name in texts && typeof value === "string"));
  return (
    <>
      {Object.entries(texts).map(([name, heading]) => {
        const text = content[name];
        return (
          typeof text === "string" && (
            <Output key={name} label={heading} text={text} follow={follow} />
          )
        );
      })}
      {rest.length > 0 && (
        <details open={rest.length === entries.length}>
          <summary>{label}</summary>
          <pre tabIndex={0}>{JSON.stringify(Object.fromEntries(rest), null, 2)}</pre>
        </details>
      )}
    </>
  );
}

function Detail({ id, outcome }: Call): VNode {
  const loading = useLoad(
    (_: WholeCall | undefined, signal) => get<WholeCall>(route`/activity/${id}`, {}, signal),
    [id, outcome],
    outcome ? Infinity : 400,
  );
  return (
    <article class="card detail" aria-label="The call">
      <Loaded from={loading}>
        {(call) => (
          <>
            <header class="heading">
              <h2>
                <code>{call.operation}</code>
              </h2>
              <Status>{statusOf(call)}</Status>
            </header>
            <Facts
              facts={{
                Sandbox: call.sandbox && (
                  <a href={`#/sandboxes/${encodeURIComponent(call.sandbox)}`}>{call.sandbox}</a>
                ),
                By: call.person,
                Began: <Time at={call.started_at} />,
                Took: duration(call.duration_ms),
              }}
            />
            <Parts content={call.arguments} label="Arguments" />
            <Pictures images={call.images} label="A picture that the call gave" />
            <Parts content={call.result} label="Result" follow={!call.outcome} />
          </>
        )}
      </Loaded>
    </article>
  );
}

function Calls({ calls }: { calls: Call[] }): VNode {
  const [pinned, setPinned] = useState<Call>();
  const shown = pinned ? (calls.find(({ id }) => id === pinned.id) ?? pinned) : calls[0];
  return (
    <div class="split">
      <ol class="card calls" aria-label="Calls">
        {calls.map((call) => (
          <li key={call.id}>
            <button
              aria-current={call.id === shown?.id}
              aria-pressed={call.id === pinned?.id}
              onClick={() => setPinned(call.id === pinned?.id ? undefined : call)}
            >
              <span>
                <b>{call.operation}</b> <small>{call.sandbox}</small>
              </span>
              <Status>{statusOf(call)}</Status>
              <code>{call.gist}</code>
              <small>{call.outcome && duration(call.duration_ms)}</small>
            </button>
          </li>
        ))}
      </ol>
      {shown && <Detail {...shown} />}
    </div>
  );
}

export function Activity(): VNode {
  const [filter, setFilter] = useState("");
  const feed = useLoad(loadFeed, [], 250);
  const fits = (call: Call): boolean =>
    [call.operation, call.sandbox, call.gist, call.person, call.outcome]
      .join(" ")
      .toLowerCase()
      .includes(filter.toLowerCase());
  return (
    <Page
      title="Activity"
      about="Every call, as it happens. Choose one to keep it in view."
      actions={<Search label="Filter calls" value={filter} onInput={setFilter} />}
    >
      <Loaded from={feed}>
        {({ calls }) =>
          calls.some(fits) ? (
            <Calls calls={calls.filter(fits).reverse()} />
          ) : calls.length > 0 ? (
            <Empty title="No call matches">
              Older commands are in the <a href="#/history">history</a>.
            </Empty>
          ) : (
            <Empty title="Waiting for the first call">
              Connect an agent with <code>paddock setup claude</code>, or try{" "}
              <code>paddock run -- uname -a</code>.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
