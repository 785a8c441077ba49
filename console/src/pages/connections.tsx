import type { VNode } from "preact";
import { call, get, route } from "../api";
import { useLoad } from "../hooks";
import type { Me } from "../model";
import { Action, Answer, Ask, Check, Field, tell, type Values } from "../ui/controls";
import { Empty, Loaded, Output, Outward, Page, Section, Status, Table } from "../ui/display";
import { type Connection, ConnectionEditor } from "./connection-editor";

const pendingName = "paddock-connection";

/** Takes up what a server's sign-in page has put in the query. */
export async function finishConnectionSignIn(): Promise<void> {
  const name = sessionStorage.getItem(pendingName);
  const query = new URLSearchParams(location.search);
  if (!name || !query.has("state")) return;
  sessionStorage.removeItem(pendingName);
  history.replaceState(null, "", "/#/connections");
  const answer = ["state", "code", "iss", "error"].map(
    (key) => [key, query.get(key) ?? ""] as const,
  );
  await call("PUT", route`/connections/${name}/login`, Object.fromEntries(answer));
}

async function beginOAuth(name: string, byDevice: boolean): Promise<void> {
  const path = route`/connections/${name}/login`;
  const { url, user_code, state } = await call<{ url: string; user_code?: string; state: string }>(
    "POST",
    path,
    byDevice ? {} : { redirect_uri: `${location.origin}/` },
  );
  if (!byDevice) {
    sessionStorage.setItem(pendingName, name);
    return location.assign(url);
  }
  tell(
    new Answer(
      `Sign in to ${name}`,
      <p>
        Open <Outward url={url} /> and enter <code>{user_code}</code>.
      </p>,
    ),
  );
  await call("PUT", path, { state }).finally(() => tell(undefined));
}

function SignIn({
  connection: { name, auth = "none", signed_in },
}: {
  connection: Connection;
}): VNode | null {
  const path = route`/connections/${name}/login`;
  if (auth === "none") return null;
  if (signed_in) return <Action label="Sign out" run={() => call("DELETE", path)} />;
  const run = (values: Values): Promise<unknown> =>
    auth === "browser-oauth"
      ? beginOAuth(name, Boolean(values.device))
      : call("POST", path, values);
  return (
    <Ask label="Sign in" title={`Sign in to ${name}`} run={run}>
      {auth === "browser-oauth" ? (
        <Check label="Use a device code, instead of going there now" name="device" />
      ) : (
        <Field
          label="Token"
          name="token"
          kind="secret"
          required
          hint="It is kept in the vault, and never enters a sandbox."
        />
      )}
    </Ask>
  );
}

async function test(name: string): Promise<Answer> {
  const { version, tools } = await call<{ version: string; tools: string[] }>(
    "POST",
    route`/connections/${name}/test`,
  );
  return new Answer(
    `${name} answers`,
    <Output label={`Its tools, in protocol ${version}`} text={tools.join("\n") || "(none)"} />,
  );
}

export function Connections({ me }: { me: Me }): VNode {
  const list = useLoad(
    () =>
      get<{ connections: Connection[]; catalogue: Record<string, { url: string; auth: string }> }>(
        "/connections",
      ),
    [],
  );
  const isAdmin = me.scope === "admin";
  const actions = (connection: Connection): VNode => (
    <>
      <SignIn connection={connection} />
      <Action label="Test" run={() => test(connection.name)} />
      {isAdmin && <ConnectionEditor label="Edit" draft={connection} />}
      {isAdmin && (
        <Ask
          label="Remove"
          title={`Remove ${connection.name}?`}
          tone="danger"
          run={() => call("DELETE", route`/connections/${connection.name}`)}
        >
          <p>Its sign-ins go with it.</p>
        </Ask>
      )}
    </>
  );
  return (
    <Page
      title="Connections"
      about="Other MCP servers, whose tools agents can use without holding their credentials."
      actions={
        isAdmin && <ConnectionEditor label="New connection" tone="primary" draft={{ name: "" }} />
      }
    >
      <Loaded from={list}>
        {({ connections, catalogue }) => (
          <>
            <Table
              rows={connections}
              keyOf={({ name }) => name}
              empty={
                <Empty title="Nothing is connected">
                  An administrator can add a server from the catalogue, or any other by its URL or
                  command.
                </Empty>
              }
              columns={{
                Name: ({ name }) => name,
                Transport: ({ transport }) => transport,
                Server: ({ url, command }) => <code class="line">{url ?? command}</code>,
                "Sign-in": ({ auth = "none", signed_in }) =>
                  auth === "none" ? (
                    <small>none</small>
                  ) : (
                    <Status>{signed_in ? "signed in" : "not signed in"}</Status>
                  ),
                Tools: ({ tools }) => tools?.length ?? "all",
                Actions: actions,
              }}
            />
            <Section title="Catalogue">
              <Table
                rows={Object.entries(catalogue)
                  .map(([name, entry]) => ({ name, ...entry }))
                  .filter((entry) => !connections.some(({ name }) => name === entry.name))}
                keyOf={({ name }) => name}
                columns={{
                  Name: ({ name }) => name,
                  URL: ({ url }) => <code>{url}</code>,
                  "Sign-in": ({ auth }) => auth,
                  Actions: (entry) => isAdmin && <ConnectionEditor label="Add" draft={entry} />,
                }}
              />
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}
