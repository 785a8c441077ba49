import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call } from "../api";
import { useLoad } from "../hooks";
import { loadFleet, type Sandbox } from "../model";
import { Ask, Check, Choice, Field, Search, type Values } from "../ui/controls";
import { Empty, Loaded, Page, Status, Table, Time } from "../ui/display";

async function create(values: Values): Promise<void> {
  const { id } = await call<Sandbox>("POST", "/sandboxes", values);
  location.hash = `#/sandboxes/${id}`;
}

function List({ sandboxes, filter }: { sandboxes: Sandbox[]; filter: string }): VNode {
  const names = new Map(sandboxes.map(({ id, name }) => [id, name]));
  const fits = ({ name, status, profile, owner, labels = {} }: Sandbox): boolean =>
    [name, status, profile, owner, ...Object.entries(labels).map((pair) => pair.join("="))]
      .join(" ")
      .toLowerCase()
      .includes(filter.toLowerCase());
  return (
    <Table
      rows={sandboxes.filter(fits).reverse()}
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
      <Ask label="New sandbox" title="New sandbox" confirm="Create" tone="primary" run={create}>
        <Field label="Name" name="name" hint="Made up if you leave it empty." />
        <Choice
          label="Profile"
          name="profile"
          value="default"
          options={fleet.data?.profiles.map(({ name }) => name) ?? []}
        />
        <Choice label="Size" name="size" options={["", "small", "medium", "large", "xlarge"]} />
        <Check label="With a browser" name="browser" />
        <Check label="With a desktop" name="desktop" />
      </Ask>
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
