// Where a person lets an MCP client act for them.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { call, get } from "./api";
import { useLoad } from "./hooks";
import { scopes } from "./model";
import { signOut } from "./sign-in";
import { Action, Answers, Choice } from "./ui/controls";
import { Facts, Loaded, Time } from "./ui/display";

interface Authorization {
  client_name: string;
  client_url?: string;
  redirect_uri: string;
  redirects_locally?: boolean;
  scope: string;
  workspaces: { name: string; person: string; most_scope: string }[];
  expires_at: string;
}

const meanings: Record<string, string> = {
  "read-only": "It can list your sandboxes, and read their files and history.",
  sandboxes:
    "It can make and use your sandboxes, with the secrets and connections that they may have.",
  full: "It can also save and delete images.",
  admin: "It can also use the sandboxes of everyone in the workspace.",
};

function Question({ request, asked }: { request: string; asked: Authorization }): VNode {
  const [name, setName] = useState(asked.workspaces[0]?.name);
  const [wanted, setWanted] = useState(asked.scope);
  const [answered, setAnswered] = useState(false);
  const workspace = asked.workspaces.find((one) => one.name === name);
  const allowed = scopes.slice(0, scopes.indexOf(workspace?.most_scope ?? "") + 1);
  const scope = allowed.includes(wanted)
    ? wanted
    : allowed.includes(asked.scope)
      ? asked.scope
      : "read-only";
  const answer = (allow: boolean) => async (): Promise<void> => {
    const { url } = await call<{ url: string }>("POST", "/authorization", {
      request,
      allow,
      workspace: name,
      scope,
    });
    setAnswered(true);
    location.assign(url);
  };
  if (answered)
    return <p role="status">Your answer has gone to the client. You can close this page.</p>;
  return (
    <>
      <h2>
        Let <bdi>{asked.client_name}</bdi> use Paddock as {workspace?.person}?
      </h2>
      <Facts
        facts={{
          "Who says so": asked.client_url
            ? new URL(asked.client_url).host
            : "The client chose this name itself.",
          "Its access goes to": <code class="anywhere">{asked.redirect_uri}</code>,
          "It ends": <Time at={asked.expires_at} />,
        }}
      />
      <p>
        {asked.redirects_locally &&
          "That is a program on this computer, and any program can use any name. "}
        Allow it only if you have just begun to connect this client. You can revoke it under Keys.
      </p>
      <Choice
        label="Workspace"
        name="workspace"
        options={asked.workspaces.map((one) => one.name)}
        onChange={setName}
      />
      <Choice
        key={name}
        label="Scope"
        name="scope"
        value={scope}
        options={allowed}
        hint={meanings[scope]}
        onChange={setWanted}
      />
      <div class="actions">
        <Action label="Sign out" run={signOut} />
        <Action label="Refuse" run={answer(false)} />
        <Action label="Allow" tone="primary" run={answer(true)} />
      </div>
    </>
  );
}

export function Consent({ request }: { request: string }): VNode {
  const asked = useLoad(
    (last?: Authorization) =>
      last ? Promise.resolve(last) : get<Authorization>("/authorization", { request }),
    [],
  );
  useEffect(() => {
    document.title = "Connect a client · Paddock";
  }, []);
  return (
    <main class="card gate">
      <h1 class="brand">
        <img src="/console/icon.svg" alt="" /> Paddock
      </h1>
      <Loaded from={asked}>{(data) => <Question request={request} asked={data} />}</Loaded>
      <Answers />
    </main>
  );
}
