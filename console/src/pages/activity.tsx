import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { get } from "../api";
import { duration } from "../format";
import { useLoad, useSettled } from "../hooks";
import { type Call, CallDetail, statusOf } from "../ui/call";
import { Pager, Search } from "../ui/controls";
import { Empty, Loaded, Page, Status } from "../ui/display";
import { Connect } from "./connect";

interface Feed {
  calls: Call[];
  next_since: number;
  isWhole: boolean;
  isStale?: boolean;
}

const callsOnAPage = 500;

async function loadFeed(
  query: string,
  cursor: string | undefined,
  last: Feed | undefined,
  signal: AbortSignal,
): Promise<Feed> {
  if (!last || last.isStale)
    return {
      ...(await get<Feed>("/activity", { query, cursor }, signal)),
      isWhole: !query && !cursor,
    };
  if (cursor) return last;
  const news = await get<Feed>(
    "/activity",
    { query, since: last.next_since, wait_seconds: 5 },
    signal,
  ).catch((error: unknown) => {
    // A gateway that has restarted has no news of the calls that it cut off.
    last.isStale = true;
    throw error;
  });
  const calls = new Map([...last.calls, ...news.calls].map((call) => [call.id, call]));
  return { ...last, calls: [...calls.values()].slice(-callsOnAPage), next_since: news.next_since };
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
      {shown && <CallDetail {...shown} />}
    </div>
  );
}

export function Activity(): VNode {
  const [filter, setFilter] = useState("");
  const [trail, setTrail] = useState<string[]>([]);
  const [query, cursor] = [useSettled(filter), trail.at(-1)];
  const feed = useLoad(
    (last: Feed | undefined, signal) => loadFeed(query, cursor, last, signal),
    [query, cursor],
    250,
  );
  const isNew = feed.data?.isWhole && feed.data.calls.length === 0;
  const wasNew = useRef(false);
  wasNew.current ||= Boolean(isNew);
  const search = (text: string): void => {
    setFilter(text);
    setTrail([]);
  };
  return (
    <Page
      title="Activity"
      about="Every call, as it happens. Choose one to keep it in view."
      actions={
        <>
          <Search label="Filter calls" value={filter} onInput={search} />
          <Pager trail={trail} next={feed.data?.calls.at(-callsOnAPage)?.id} onChange={setTrail} />
        </>
      }
    >
      <p role="status" class={wasNew.current ? "notice" : "unseen"}>
        {isNew
          ? "Waiting for the first call. Connect an agent, and ask it to list its sandboxes."
          : wasNew.current && "The first call has arrived."}
      </p>
      <Loaded from={feed}>
        {({ calls }) =>
          isNew ? (
            <Connect />
          ) : calls.length > 0 ? (
            <Calls calls={[...calls].reverse()} />
          ) : (
            <Empty title="No call matches">
              The <a href="#/history">history</a> also searches the output of commands.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
