import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, route } from "../api";
import { listOf } from "../format";
import { Ask, Choice, Field, type Values } from "../ui/controls";

export interface Connection {
  name: string;
  transport?: string;
  url?: string;
  command?: string;
  profile?: string;
  secrets?: string[];
  auth?: string;
  header?: string;
  secret?: string;
  credentials?: string;
  client_id?: string;
  scope?: string;
  tools?: string[];
  signed_in?: boolean;
}

const signIns: Record<string, string> = {
  none: "The server asks for nothing.",
  "browser-oauth": "Each person signs in with their browser.",
  "cli-session": "A token from the service's own command-line tool.",
  "env-bearer": "A token, sent as a bearer token.",
  "custom-header": "A token, sent in a header that you name.",
  "github-token": "A GitHub token.",
};

function Remote({ draft }: { draft: Connection }): VNode {
  const [auth, setAuth] = useState(draft.auth ?? "none");
  return (
    <>
      <Field label="URL" name="url" value={draft.url} required />
      <Choice
        label="Sign-in"
        name="auth"
        value={auth}
        options={Object.keys(signIns)}
        onChange={setAuth}
        hint={signIns[auth]}
      />
      {auth === "custom-header" && (
        <Field label="Header" name="header" value={draft.header} required />
      )}
      {auth === "browser-oauth" && (
        <div class="pair">
          <Field
            label="Client id"
            name="client_id"
            value={draft.client_id}
            hint="If the server registers no clients."
          />
          <Field
            label="Scope"
            name="scope"
            value={draft.scope}
            hint="Default: what the server asks for."
          />
        </div>
      )}
      {auth !== "none" && (
        <div class="pair">
          <Field
            label="Secret"
            name="secret"
            value={draft.secret}
            hint={
              auth === "browser-oauth"
                ? "The name of the client's secret."
                : "Its name, or sign in later."
            }
          />
          <Choice
            label="Credentials are kept for each"
            name="credentials"
            value={draft.credentials ?? ""}
            options={["", "person", "workspace"]}
          />
        </div>
      )}
    </>
  );
}

function Fields({ draft, fixedName }: { draft: Connection; fixedName: boolean }): VNode {
  const [transport, setTransport] = useState(draft.transport ?? "http");
  return (
    <>
      <div class="pair">
        {!fixedName && <Field label="Name" name="name" value={draft.name} required />}
        <Choice
          label="Transport"
          name="transport"
          value={transport}
          options={["http", "sse", "stdio"]}
          onChange={setTransport}
        />
      </div>
      {transport === "stdio" ? (
        <>
          <Field
            label="Command"
            name="command"
            value={draft.command}
            required
            hint="It runs in a sandbox of its own."
          />
          <div class="pair">
            <Field label="Profile" name="profile" value={draft.profile} />
            <Field
              label="Secrets"
              name="secrets"
              value={draft.secrets?.join(", ")}
              hint="NAME or NAME:MODE, with commas."
            />
          </div>
        </>
      ) : (
        <Remote draft={draft} />
      )}
      <Field
        label="Allowed tools"
        name="tools"
        value={draft.tools?.join(", ")}
        hint="With commas. Agents get all if this is empty."
      />
    </>
  );
}

export function ConnectionEditor({
  label,
  draft,
  tone,
}: {
  label: string;
  draft: Connection;
  tone?: "primary";
}): VNode {
  const exists = draft.transport !== undefined;
  const save = ({ name = draft.name, tools, secrets, ...values }: Values): Promise<unknown> =>
    call("PUT", route`/connections/${name}`, {
      ...values,
      tools: listOf(tools),
      secrets: listOf(secrets),
    });
  return (
    <Ask
      label={label}
      title={exists ? `Edit ${draft.name}` : "New connection"}
      confirm="Save"
      tone={tone}
      run={save}
    >
      <Fields draft={draft} fixedName={exists} />
    </Ask>
  );
}
