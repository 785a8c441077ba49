import type { VNode } from "preact";
import { call, get, route } from "../api";
import { useLoad } from "../hooks";
import { Action } from "../ui/controls";
import { Empty, Loaded, Page, Table } from "../ui/display";

interface Confirmation {
  id: string;
  url: string;
  person: string;
}

export async function loadFetches(signal?: AbortSignal): Promise<Confirmation[]> {
  return (await get<{ confirmations: Confirmation[] }>("/confirmations", {}, signal)).confirmations;
}

export function Fetches(): VNode {
  const waiting = useLoad(() => loadFetches(), [], 2000);
  const answer = (id: string, allow: boolean) => () =>
    call("PUT", route`/confirmations/${id}`, { allow });
  return (
    <Page title="Fetches" about="Pages that an agent wants to read, and that need your word first.">
      <Loaded from={waiting}>
        {(rows) => (
          <Table
            rows={rows}
            keyOf={({ id }) => id}
            empty={
              <Empty title="Nothing is waiting">
                Pages appear here if their host is under <code>confirm</code> in the settings.
              </Empty>
            }
            columns={{
              URL: ({ url }) => <code class="wrap anywhere">{url}</code>,
              "Asked by": ({ person }) => person,
              Actions: ({ id }) => (
                <>
                  <Action label="Refuse" run={answer(id, false)} />
                  <Action label="Allow" tone="primary" run={answer(id, true)} />
                </>
              ),
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}
