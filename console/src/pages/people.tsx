import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, expectFree, get, route } from "../api";
import { bytes, listOf, scaled } from "../format";
import { useLoad } from "../hooks";
import { type Me, runsGateway, scopes } from "../model";
import { Ask, Check, Choice, Field, type Values } from "../ui/controls";
import { Empty, Loaded, Page, Section, Table } from "../ui/display";
import { createKey } from "./keys";

interface Quota {
  running?: number;
  total?: number;
  disk_bytes?: number;
  keep_seconds?: number;
  features?: string[];
}

interface Person {
  name: string;
  scope: string;
  limits: Quota;
}

interface Workspace {
  name: string;
  limits: Quota;
  person_limits: Quota;
}

const day = 86_400;

function quotaInWords({ running, total, disk_bytes, keep_seconds, features }: Quota): string {
  return (
    [
      running !== undefined && `${running} running`,
      total !== undefined && `${total} in all`,
      disk_bytes !== undefined && bytes(disk_bytes),
      keep_seconds !== undefined && `kept for ${Number((keep_seconds / day).toPrecision(3))} days`,
      features && `features: ${features.join(" ") || "none"}`,
    ]
      .filter(Boolean)
      .join(", ") || "none"
  );
}

function QuotaFields({
  legend,
  prefix,
  quota = {},
}: {
  legend: string;
  prefix: string;
  quota?: Quota;
}): VNode {
  const field = (label: string, name: keyof Quota, value?: number): VNode => (
    <Field label={label} name={prefix + name} kind="number" value={value?.toString()} />
  );
  return (
    <fieldset class="pair">
      <legend>{legend}. An empty field sets none.</legend>
      {field("Running sandboxes", "running", quota.running)}
      {field("All sandboxes", "total", quota.total)}
      {field("Disk in GB", "disk_bytes", quota.disk_bytes && quota.disk_bytes / 1e9)}
      {field(
        "Days until an unused sandbox is deleted",
        "keep_seconds",
        quota.keep_seconds && quota.keep_seconds / day,
      )}
      <Field
        label="Features"
        name={`${prefix}features`}
        value={quota.features && (quota.features.join(", ") || "none")}
        hint="Of desktop, custom-connections and own-hosts, or none."
      />
    </fieldset>
  );
}

function quotaIn(values: Values, prefix: string): Quota {
  return {
    running: scaled(values[`${prefix}running`], 1),
    total: scaled(values[`${prefix}total`], 1),
    disk_bytes: scaled(values[`${prefix}disk_bytes`], 1e9),
    keep_seconds: scaled(values[`${prefix}keep_seconds`], day),
    features: listOf(values[`${prefix}features`])?.filter((name) => name !== "none"),
  };
}

function PersonEditor({ workspace, person }: { workspace: string; person?: Person }): VNode {
  const save = async ({
    name = person?.name ?? "",
    scope,
    reset_sign_in,
    ...values
  }: Values): Promise<unknown> => {
    if (!person) expectFree(name, (await get<{ users: Person[] }>("/users", { workspace })).users);
    return call("PUT", route`/users/${name.trim()}`, {
      workspace,
      scope,
      reset_sign_in,
      limits: quotaIn(values, ""),
    });
  };
  return (
    <Ask
      label={person ? "Edit" : "New person"}
      title={person ? `Edit ${person.name}` : `New person in ${workspace}`}
      confirm="Save"
      tone={person ? undefined : "primary"}
      run={save}
    >
      {!person && (
        <Field
          label="Name"
          name="name"
          required
          hint="A login, or the email address that they sign in with."
        />
      )}
      <Choice label="Scope" name="scope" value={person?.scope ?? "full"} options={scopes} />
      <QuotaFields legend="Their own limits" prefix="" quota={person?.limits} />
      {person && (
        <Check label="Forget their account at the sign-in provider" name="reset_sign_in" />
      )}
    </Ask>
  );
}

function PersonActions({ workspace, person }: { workspace: string; person: Person }): VNode {
  const { name, scope } = person;
  return (
    <>
      <PersonEditor workspace={workspace} person={person} />
      <Ask
        label="New key"
        title={`New key for ${name}`}
        confirm="Create"
        run={(values) => createKey({ ...values, workspace, person: name })}
      >
        <Field label="What it is for" name="label" />
        <Choice
          label="Scope"
          name="scope"
          value={scope}
          options={scopes.slice(0, scopes.indexOf(scope) + 1)}
        />
      </Ask>
      <Ask
        label="Remove"
        title={`Remove ${name}?`}
        tone="danger"
        run={() => call("DELETE", route`/users/${name}`, { workspace })}
      >
        <p>Their keys, secrets and logins end at once. Their sandboxes stay.</p>
      </Ask>
    </>
  );
}

function WorkspaceEditor({ workspace }: { workspace?: Workspace }): VNode {
  const save = async ({ name = workspace?.name ?? "", ...values }: Values): Promise<unknown> => {
    if (!workspace)
      expectFree(name, (await get<{ workspaces: Workspace[] }>("/workspaces")).workspaces);
    return call("PUT", route`/workspaces/${name.trim()}`, {
      limits: quotaIn(values, "all."),
      person_limits: quotaIn(values, "each."),
    });
  };
  return (
    <Ask
      label={workspace ? "Edit" : "New workspace"}
      title={workspace ? `Edit ${workspace.name}` : "New workspace"}
      confirm="Save"
      run={save}
    >
      {!workspace && (
        <Field label="Name" name="name" required hint="Lowercase letters, digits and dashes." />
      )}
      <QuotaFields legend="Limits for all of it" prefix="all." quota={workspace?.limits} />
      <QuotaFields
        legend="Limits for each person"
        prefix="each."
        quota={workspace?.person_limits}
      />
    </Ask>
  );
}

function Workspaces({ me, rows }: { me: Me; rows: Workspace[] }): VNode {
  return (
    <Section title="Workspaces" actions={runsGateway(me) && <WorkspaceEditor />}>
      <Table
        rows={rows}
        keyOf={({ name }) => name}
        columns={{
          Name: ({ name }) => name,
          Limits: ({ limits }) => quotaInWords(limits),
          "For each person": ({ person_limits }) => quotaInWords(person_limits),
          Actions: (workspace) =>
            runsGateway(me) && (
              <>
                <WorkspaceEditor workspace={workspace} />
                {workspace.name !== me.workspace && (
                  <Ask
                    label="Remove"
                    title={`Remove ${workspace.name}?`}
                    tone="danger"
                    run={() => call("DELETE", route`/workspaces/${workspace.name}`)}
                  >
                    <p>
                      Its people, keys and secrets go with it, and its name cannot be used again.
                    </p>
                  </Ask>
                )}
              </>
            ),
        }}
      />
    </Section>
  );
}

export function People({ me }: { me: Me }): VNode {
  const [chosen, choose] = useState(me.workspace);
  const workspaces = useLoad(() => get<{ workspaces: Workspace[] }>("/workspaces"), []);
  const names = workspaces.data?.workspaces.map(({ name }) => name) ?? [];
  const workspace = names.includes(chosen) ? chosen : me.workspace;
  const people = useLoad(() => get<{ users: Person[] }>("/users", { workspace }), [workspace]);
  const isAdmin = me.scope === "admin";
  const actions = (
    <>
      {names.length > 1 && (
        <Choice
          key={names.join()}
          label="Workspace"
          name="workspace"
          value={workspace}
          options={names}
          onChange={choose}
        />
      )}
      {isAdmin && <PersonEditor workspace={workspace} />}
    </>
  );
  return (
    <Page title="People" about="Who may use the gateway, and how much of it." actions={actions}>
      <Loaded from={people}>
        {({ users }) => (
          <Table
            rows={users}
            keyOf={({ name }) => name}
            empty={<Empty title="Nobody is in this workspace">Add its administrator first.</Empty>}
            columns={{
              Name: ({ name }) => name,
              Scope: ({ scope }) => scope,
              Limits: ({ limits }) => quotaInWords(limits),
              Actions: (person) =>
                isAdmin && <PersonActions workspace={workspace} person={person} />,
            }}
          />
        )}
      </Loaded>
      <Loaded from={workspaces}>{(data) => <Workspaces me={me} rows={data.workspaces} />}</Loaded>
    </Page>
  );
}
