import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, expectFree, get, route } from "../api";
import { listOf } from "../format";
import { useLoad } from "../hooks";
import { Action, Answer, Ask, Check, Field, Pager, tell, type Values } from "../ui/controls";
import { Empty, Loaded, Moment, Output, Page, Section, Status, Table, Time } from "../ui/display";

interface Webhook {
  name: string;
  url: string;
  events?: string[];
  secret?: string;
}

interface Delivery {
  id: string;
  status: string;
  attempts: number;
  result?: string;
  next_attempt_at?: string;
  event: { type: string; timestamp: string; data: { sandbox?: { name: string } } };
}

function Editor({ webhook, types }: { webhook?: Webhook; types: string[] }): VNode {
  const save = async ({
    name = webhook?.name ?? "",
    events,
    ...values
  }: Values): Promise<Answer | undefined> => {
    if (!webhook) expectFree(name, (await get<{ webhooks: Webhook[] }>("/webhooks")).webhooks);
    const { secret } = await call<Webhook>("PUT", route`/webhooks/${name.trim()}`, {
      ...values,
      events: listOf(events),
    });
    if (!secret) return undefined;
    return new Answer(
      "Its secret",
      <Output
        label="The receiver checks signatures with this. It is not shown again."
        text={secret}
      />,
    );
  };
  return (
    <Ask
      label={webhook ? "Edit" : "New webhook"}
      title={webhook ? `Edit ${webhook.name}` : "New webhook"}
      confirm="Save"
      tone={webhook ? undefined : "primary"}
      run={save}
    >
      {!webhook && (
        <Field label="Name" name="name" required hint="Lowercase letters, digits and dashes." />
      )}
      <Field label="URL" name="url" value={webhook?.url} required />
      <fieldset>
        <legend>Only these events. With none chosen, it gets all.</legend>
        {types.map((type) => (
          <Check
            key={type}
            label={type}
            name="events"
            value={type}
            checked={webhook?.events?.includes(type)}
          />
        ))}
      </fieldset>
      {webhook && <Check label="Replace its secret" name="new_secret" />}
    </Ask>
  );
}

function Deliveries({ webhook: { name } }: { webhook: Webhook }): VNode {
  const path = route`/webhooks/${name}/deliveries`;
  const [trail, setTrail] = useState<string[]>([]);
  const page = useLoad(
    () =>
      get<{ deliveries: Delivery[]; next_cursor?: string }>(path, {
        cursor: trail.at(-1),
        limit: 20,
      }),
    [trail],
    2000,
  );
  const show = ({ id, event }: Delivery): void =>
    tell(new Answer(event.type, <Output label={id} text={JSON.stringify(event, null, 2)} />));
  return (
    <Section
      title={`Deliveries to ${name}`}
      actions={<Action label="Send a test" run={() => call("POST", path)} />}
    >
      <Loaded from={page}>
        {({ deliveries }) => (
          <Table
            rows={deliveries}
            keyOf={({ id }) => id}
            empty={<Empty title="Nothing has been sent">Events appear here as they happen.</Empty>}
            columns={{
              When: ({ event }) => <Moment at={event.timestamp} />,
              Event: ({ event }) => (
                <>
                  <code>{event.type}</code> <small>{event.data.sandbox?.name}</small>
                </>
              ),
              Status: ({ status }) => <Status>{status}</Status>,
              Attempts: ({ attempts, next_attempt_at }) => (
                <>
                  {attempts}{" "}
                  {next_attempt_at && (
                    <small>
                      next <Time at={next_attempt_at} />
                    </small>
                  )}
                </>
              ),
              Result: ({ result }) => <small class="wrap">{result}</small>,
              Actions: (delivery) => (
                <>
                  <button onClick={() => show(delivery)}>Show</button>
                  <Action
                    label="Send again"
                    run={() => call("POST", path, { delivery: delivery.id })}
                  />
                </>
              ),
            }}
          />
        )}
      </Loaded>
      <Pager trail={trail} next={page.data?.next_cursor} onChange={setTrail} />
    </Section>
  );
}

export function Webhooks(): VNode {
  const list = useLoad(() => get<{ webhooks: Webhook[]; events: string[] }>("/webhooks"), []);
  return (
    <Page
      title="Webhooks"
      about="Programs that are told what happens to sandboxes."
      actions={list.data && <Editor types={list.data.events} />}
    >
      <Loaded from={list}>
        {({ webhooks, events: types }) => (
          <>
            <Table
              rows={webhooks}
              keyOf={({ name }) => name}
              empty={
                <Empty title="No webhooks">
                  Each gets signed events, which are tried again if it is away.
                </Empty>
              }
              columns={{
                Name: ({ name }) => name,
                URL: ({ url }) => <code class="wrap anywhere">{url}</code>,
                Events: ({ events }) => <span class="wrap">{events?.join(", ") ?? "all"}</span>,
                Actions: (webhook) => (
                  <>
                    <Editor webhook={webhook} types={types} />
                    <Ask
                      label="Remove"
                      title={`Remove ${webhook.name}?`}
                      tone="danger"
                      run={() => call("DELETE", route`/webhooks/${webhook.name}`)}
                    >
                      <p>Deliveries that are pending are dropped.</p>
                    </Ask>
                  </>
                ),
              }}
            />
            {webhooks.map((webhook) => (
              <Deliveries key={webhook.name} webhook={webhook} />
            ))}
          </>
        )}
      </Loaded>
    </Page>
  );
}
