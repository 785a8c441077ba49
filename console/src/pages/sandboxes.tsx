import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, messageOf, route } from "../api";
import { useLoad } from "../hooks";
import { loadFleet, type Sandbox } from "../model";
import { Action, Answer, Ask, Search } from "../ui/controls";
import { Empty, Loaded, Output, Page, Status, Table, Time } from "../ui/display";
import { NewSandbox } from "./new-sandbox";

/** A few at a time. A failure does not stop the rest. */
async function forEach(
  chosen: Sandbox[],
  act: (id: string) => Promise<unknown>,
): Promise<Answer | undefined> {
  const [waiting, failures] = [[...chosen], [] as string[]];
  const work = async (): Promise<void> => {
    for (let one = waiting.shift(); one; one = waiting.shift()) {
      const { id, name } = one;
      await act(id).catch((error: unknown) => failures.push(`${name}: ${messageOf(error)}`));
    }
  };
  await Promise.all([work(), work(), work()]);
  if (failures.length === 0) return undefined;
  return new Answer(
    `${failures.length} of ${chosen.length} failed`,
    <Output label="The others were done." text={failures.join("\n")} />,
  );
}

function BulkActions({ chosen }: { chosen: Sandbox[] }): VNode {
  const names = chosen.slice(0, 20).map(({ name }) => name);
  return (
    <div class="actions">
      <Action
        label="Start"
        run={() => forEach(chosen, (id) => call("POST", route`/sandboxes/${id}/start`))}
      />
      <Action
        label="Sleep"
        run={() => forEach(chosen, (id) => call("POST", route`/sandboxes/${id}/sleep`))}
      />
      <Action
        label="Stop"
        run={() => forEach(chosen, (id) => call("POST", route`/sandboxes/${id}/stop`))}
      />
      <Ask
        label="Delete"
        title={`Delete ${chosen.length === 1 ? "this sandbox" : `these ${chosen.length} sandboxes`}?`}
        tone="danger"
        run={() => forEach(chosen, (id) => call("DELETE", route`/sandboxes/${id}`))}
      >
        <p class="anywhere">
          {names.join(", ")}
          {chosen.length > names.length && ` and ${chosen.length - names.length} more`}
        </p>
        <p>Their processes, files and checkpoints go for good.</p>
      </Ask>
    </div>
  );
}

function List({ sandboxes, filter }: { sandboxes: Sandbox[]; filter: string }): VNode {
  const [selected, select] = useState(new Set<string>());
  const names = new Map(sandboxes.map(({ id, name }) => [id, name]));
  const fits = ({ name, status, profile, owner, labels = {} }: Sandbox): boolean =>
    [name, status, profile, owner, ...Object.entries(labels).map((pair) => pair.join("="))]
      .join(" ")
      .toLowerCase()
      .includes(filter.toLowerCase());
  const rows = sandboxes.filter(fits).reverse();
  // One that the filter hides is not acted on.
  const chosen = rows.filter(({ id }) => selected.has(id));
  const toggle = (id: string): void => {
    const next = new Set(selected);
    if (!next.delete(id)) next.add(id);
    select(next);
  };
  return (
    <>
      {rows.length > 0 && (
        <div class="heading bulk">
          <label class="check">
            <input
              type="checkbox"
              checked={chosen.length === rows.length}
              onChange={() =>
                select(new Set(chosen.length === rows.length ? [] : rows.map(({ id }) => id)))
              }
            />{" "}
            Select all {rows.length.toLocaleString("en")}{" "}
            {chosen.length > 0 && <small>{chosen.length.toLocaleString("en")} selected</small>}
          </label>
          {chosen.length > 0 && <BulkActions chosen={chosen} />}
        </div>
      )}
      <Table
        rows={rows}
        keyOf={({ id }) => id}
        empty={
          filter ? (
            <Empty title="No sandbox matches">
              Names, statuses, profiles, owners and labels are searched.
            </Empty>
          ) : (
            <Empty title="No sandboxes yet">
              Agents make their own. To try one yourself, choose New sandbox.
            </Empty>
          )
        }
        columns={{
          Select: ({ id, name }) => (
            <input
              type="checkbox"
              aria-label={`Select ${name}`}
              checked={selected.has(id)}
              onChange={() => toggle(id)}
            />
          ),
          Name: ({ id, name }) => <a href={`#/sandboxes/${id}`}>{name}</a>,
          Status: ({ status, hold }) => (
            <>
              <Status>{status}</Status> {hold && <Status>held</Status>}
            </>
          ),
          "Fork of": ({ parent }) => parent && (names.get(parent) ?? <small>a deleted one</small>),
          Profile: ({ profile }) => profile,
          Host: ({ host }) => host,
          Owner: ({ owner }) => owner,
          Created: ({ created_at }) => <Time at={created_at} />,
        }}
      />
    </>
  );
}

export function Sandboxes(): VNode {
  const [filter, setFilter] = useState("");
  const fleet = useLoad(loadFleet, [], 3000);
  const all = fleet.data?.sandboxes ?? [];
  const running = all.filter(({ status }) => status === "running").length;
  const actions = (
    <>
      <Search label="Filter sandboxes" value={filter} onInput={setFilter} />
      <NewSandbox />
    </>
  );
  return (
    <Page
      title="Sandboxes"
      about={`${all.length.toLocaleString("en")} in all, ${running.toLocaleString("en")} running.`}
      actions={actions}
    >
      <Loaded from={fleet}>
        {({ sandboxes }) => <List sandboxes={sandboxes} filter={filter} />}
      </Loaded>
    </Page>
  );
}
