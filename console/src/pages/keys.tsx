import type { VNode } from "preact";
import { call, get, route } from "../api";
import { useLoad } from "../hooks";
import { type Me, scopes } from "../model";
import { Answer, Ask, Choice, Field, type Values } from "../ui/controls";
import { Empty, Loaded, Output, Page, Table, Time } from "../ui/display";
import { Connect } from "./connect";

interface Key {
  id: string;
  person: string;
  scope: string;
  label?: string;
  client?: string;
  created_at: string;
  expires_at?: string;
}

export async function createKey({ days, ...values }: Values): Promise<Answer> {
  const { key } = await call<{ key: string }>("POST", "/keys", {
    ...values,
    ttl_seconds: days && 86_400 * Number(days),
  });
  return new Answer(
    "Your new key",
    <Output label="Copy it now. It is not shown again." text={key} />,
  );
}

export function Keys({ me }: { me: Me }): VNode {
  const list = useLoad(() => get<{ keys: Key[] }>("/keys"), []);
  const add = (
    <Ask label="New key" title="New key" confirm="Create" tone="primary" run={createKey}>
      <Field label="What it is for" name="label" />
      {me.scope === "admin" && <Field label="Person" name="person" value={me.person} />}
      <Choice
        label="Scope"
        name="scope"
        value="sandboxes"
        options={scopes}
        hint="An agent needs only sandboxes."
      />
      <Field
        label="Days that it lasts"
        name="days"
        kind="number"
        hint="For ever if you leave it empty."
      />
    </Ask>
  );
  return (
    <Page title="Keys" about="What agents and programs sign in with." actions={add}>
      <Loaded from={list}>
        {({ keys }) => (
          <Table
            rows={keys}
            keyOf={({ id }) => id}
            empty={
              <Empty title="No keys">
                Give each agent its own, so that you can revoke it alone.
              </Empty>
            }
            columns={{
              Key: ({ id, label, client }) => (
                <>
                  {label} <small>{client ? `OAuth client, ${id}` : id}</small>
                </>
              ),
              Person: ({ person }) => person,
              Scope: ({ scope }) => scope,
              Created: ({ created_at }) => <Time at={created_at} />,
              Expires: ({ expires_at }) => (expires_at ? <Time at={expires_at} /> : "never"),
              Actions: ({ id, label }) => (
                <Ask
                  label="Revoke"
                  title={`Revoke ${label ?? id}?`}
                  tone="danger"
                  run={() => call("DELETE", route`/keys/${id}`)}
                >
                  <p>Its calls end at once.</p>
                </Ask>
              ),
            }}
          />
        )}
      </Loaded>
      <Connect />
    </Page>
  );
}
