import type { VNode } from "preact";
import { call, get, route } from "../api";
import { bytes, scaled } from "../format";
import { useLoad } from "../hooks";
import { Ask, Field, type Values } from "../ui/controls";
import { Empty, Loaded, Page, Table, Time } from "../ui/display";

interface Volume {
  name: string;
  host: string;
  size_bytes: number;
  used_bytes?: number;
  sandboxes: number;
  owner: string;
  created_at: string;
}

const create = ({ size, ...values }: Values): Promise<unknown> =>
  call("POST", "/volumes", { ...values, size_bytes: scaled(size, 1e9) });

export function Volumes(): VNode {
  const list = useLoad(() => get<{ volumes: Volume[] }>("/volumes"), [], 10_000);
  const add = (
    <Ask label="New volume" title="New volume" confirm="Create" tone="primary" run={create}>
      <Field label="Name" name="name" required />
      <Field label="Size in GB" name="size" kind="number" value="10" />
      <Field label="Host" name="host" value="local" hint="Only sandboxes there can mount it." />
    </Ask>
  );
  return (
    <Page
      title="Volumes"
      about="Folders that outlive sandboxes, and that several can mount."
      actions={add}
    >
      <Loaded from={list}>
        {({ volumes }) => (
          <Table
            rows={volumes}
            keyOf={({ name }) => name}
            empty={
              <Empty title="No volumes">A package cache or a data set is a good use for one.</Empty>
            }
            columns={{
              Name: ({ name }) => name,
              Size: ({ used_bytes, size_bytes }) =>
                `${used_bytes === undefined ? "" : `${bytes(used_bytes)} of `}${bytes(size_bytes)}`,
              Sandboxes: ({ sandboxes }) => sandboxes,
              Host: ({ host }) => host,
              Owner: ({ owner }) => owner,
              Created: ({ created_at }) => <Time at={created_at} />,
              Actions: ({ name }) => (
                <Ask
                  label="Delete"
                  title={`Delete ${name}?`}
                  tone="danger"
                  run={() => call("DELETE", route`/volumes/${name}`)}
                >
                  <p>Its files go for good.</p>
                </Ask>
              ),
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}
