import type { VNode } from "preact";
import { call, get, route } from "../api";
import { bytes } from "../format";
import { useLoad } from "../hooks";
import type { Sandbox } from "../model";
import { Action, Answer, Ask, Check, Choice, Field, type Values } from "../ui/controls";
import { Empty, Loaded, Outward, Section, Table, Time } from "../ui/display";

interface Artifact {
  id: string;
  name: string;
  sandbox: string;
  size: number;
  expires_at: string;
}

function Shares({ sandbox: { id, shares = [] } }: { sandbox: Sandbox }): VNode {
  const share = (args: object): Promise<{ sign_in_url: string }> =>
    call("POST", route`/sandboxes/${id}/shares`, { ...args });
  const signIn = async (port: number): Promise<Answer> =>
    new Answer(
      "This link signs a browser in",
      <Outward url={(await share({ port })).sign_in_url}>Open port {port}</Outward>,
    );
  const add = (
    <Ask label="Share a port" title="Share a port" confirm="Share" run={share}>
      <Field label="Port" name="port" kind="number" required />
      <Choice
        label="Access"
        name="access"
        options={["private", "public"]}
        hint="Anyone who has a public share's URL can use it."
      />
    </Ask>
  );
  return (
    <Section title="Shares" actions={add}>
      <Table
        rows={shares}
        empty={
          <Empty title="No port is shared">
            A share gives a server in the sandbox its own URL.
          </Empty>
        }
        columns={{
          Port: ({ port }) => port,
          URL: ({ url }) => <Outward url={url} />,
          Access: ({ access }) => access,
          Actions: ({ port, access }) => (
            <>
              {access === "private" && <Action label="Sign in" run={() => signIn(port)} />}
              <Action label="Close" run={() => share({ port, close: true })} />
            </>
          ),
        }}
      />
    </Section>
  );
}

function Links({ sandbox }: { sandbox: Sandbox }): VNode {
  const path = route`/sandboxes/${sandbox.id}/links`;
  const all = useLoad(() => get<{ artifacts: Artifact[] }>("/artifacts"), [], 5000);
  const link = async ({ hours, ...values }: Values): Promise<Answer> => {
    const { url } = await call<{ url: string }>("POST", path, {
      ...values,
      ttl_seconds: 3600 * Number(hours),
    });
    return new Answer(
      "Your link",
      <p class="anywhere">
        <Outward url={url} />
      </p>,
    );
  };
  const actions = (
    <>
      <Ask label="Link a file" title="Link a file" confirm="Make the link" run={link}>
        <Field label="Path in the workspace" name="path" required />
        <Field label="Hours that it works" name="hours" kind="number" value="1" required />
        <Check label="Keep a copy, as an artifact that outlives the sandbox" name="keep" />
      </Ask>
      <Ask
        label="Revoke links"
        title="Revoke all its links?"
        tone="danger"
        run={() => call("POST", path, { revoke: true })}
      >
        <p>They stop working at once.</p>
      </Ask>
    </>
  );
  return (
    <Section title="Links and artifacts" actions={actions}>
      <Loaded from={all}>
        {({ artifacts }) => (
          <Table
            rows={artifacts.filter((one) => [sandbox.id, sandbox.name].includes(one.sandbox))}
            empty={
              <Empty title="No artifacts">
                A link is signed, not stored, so only those that keep a copy are listed.
              </Empty>
            }
            columns={{
              File: ({ name }) => name,
              Size: ({ size }) => bytes(size),
              Expires: ({ expires_at }) => <Time at={expires_at} />,
              Actions: ({ id, name }) => (
                <Ask
                  label="Delete"
                  title={`Delete ${name}?`}
                  tone="danger"
                  run={() => call("DELETE", route`/artifacts/${id}`)}
                />
              ),
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}

export function Sharing({ sandbox }: { sandbox: Sandbox }): VNode {
  return (
    <>
      <Shares sandbox={sandbox} />
      <Links sandbox={sandbox} />
    </>
  );
}
