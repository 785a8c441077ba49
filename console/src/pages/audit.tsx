import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { get } from "../api";
import { useLoad, useSettled } from "../hooks";
import type { Me } from "../model";
import { Pager, Search } from "../ui/controls";
import { Empty, Loaded, Moment, Page, Status, Table } from "../ui/display";

export interface AuditEntry {
  at: string;
  person: string;
  key?: string;
  action: string;
  subject: string;
  detail: string;
  result: string;
}

export function Outcome({ result }: AuditEntry): VNode {
  const [status = "", ...why] = result.split(": ");
  return (
    <>
      <Status>{status === "granted" ? "ok" : status}</Status>
      {why.length > 0 && <small class="wrap anywhere">{why.join(": ")}</small>}
    </>
  );
}

export function Audit({ me }: { me: Me }): VNode {
  const [filter, setFilter] = useState({ person: "", action: "" });
  const [trail, setTrail] = useState<string[]>([]);
  const [{ person, action }, cursor] = [useSettled(filter), trail.at(-1)];
  const page = useLoad(
    () =>
      get<{ entries: AuditEntry[]; next_cursor?: string }>("/audit", {
        person: person.trim(),
        action: action.trim(),
        cursor,
        limit: 100,
      }),
    [person, action, cursor],
    5000,
  );
  const narrow = (change: Partial<typeof filter>): void => {
    setFilter({ ...filter, ...change });
    setTrail([]);
  };
  const actions = (
    <>
      {me.scope === "admin" && (
        <Search label="Person" value={filter.person} onInput={(text) => narrow({ person: text })} />
      )}
      <Search
        label="Action, or its beginning"
        value={filter.action}
        onInput={(text) => narrow({ action: text })}
      />
    </>
  );
  return (
    <Page
      title="Audit"
      about="Every call that changed something, ran code or was refused."
      actions={actions}
    >
      <Loaded from={page}>
        {({ entries }) => (
          <Table
            rows={entries}
            empty={<Empty title="No entries">A person's name must be given whole.</Empty>}
            columns={{
              When: ({ at }) => <Moment at={at} />,
              Who: (entry) => (
                <>
                  {entry.person} <small>{entry.key}</small>
                </>
              ),
              Action: (entry) => <code>{entry.action}</code>,
              On: ({ subject, detail }) => (
                <span class="wrap anywhere">
                  {subject} <code>{detail}</code>
                </span>
              ),
              Result: Outcome,
            }}
          />
        )}
      </Loaded>
      <Pager trail={trail} next={page.data?.next_cursor} onChange={setTrail} />
    </Page>
  );
}
