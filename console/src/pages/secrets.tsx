import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, get, route } from "../api";
import { listOf } from "../format";
import { useLoad } from "../hooks";
import { loadProfileNames } from "../model";
import { Ask, Check, Choice, Field, type Values } from "../ui/controls";
import { Empty, Loaded, Page, Section, Table } from "../ui/display";

interface Secret {
  name: string;
  hosts?: string[];
  modes?: string[];
  personal?: boolean;
}

interface Phase {
  phase: string;
  allowed?: string[];
}

const vaultModes = ["proxy", "process-env", "temp-file", "stdin", "git-askpass", "package-config"];
const modes = [...vaultModes, "host-exec"];

function Editor({ secret }: { secret?: Secret }): VNode {
  const save = ({
    name = secret?.name ?? "",
    hosts,
    modes: chosen,
    ...values
  }: Values): Promise<unknown> =>
    call("PUT", route`/secrets/${name}`, {
      personal: secret?.personal,
      ...values,
      hosts: listOf(hosts),
      modes: listOf(chosen),
    });
  return (
    <Ask
      label={secret ? "Replace" : "New secret"}
      title={secret ? `Replace ${secret.name}` : "New secret"}
      confirm="Save"
      tone={secret ? undefined : "primary"}
      run={save}
    >
      {!secret && <Field label="Name" name="name" required />}
      <Field label="Value" name="value" kind="secret" required hint="It can never be read back." />
      <Field
        label="Hosts"
        name="hosts"
        value={secret?.hosts?.join(", ")}
        hint="Where it may be sent, with commas, such as api.example.com."
      />
      <fieldset>
        <legend>How it may be delivered</legend>
        {vaultModes.map((mode) => (
          <Check
            key={mode}
            label={mode}
            name="modes"
            value={mode}
            checked={(secret?.modes ?? ["proxy"]).includes(mode)}
          />
        ))}
      </fieldset>
      {!secret && <Check label="Only for me" name="personal" />}
    </Ask>
  );
}

function Matrix(): VNode {
  const [profile, setProfile] = useState("default");
  const profiles = useLoad(loadProfileNames, []).data ?? [profile];
  const policy = useLoad(() => get<{ phases: Phase[] }>("/secret-policy", { profile }), [profile]);
  const cell = (mode: string) => (row: Phase) =>
    row.allowed?.includes(mode) ? (
      <span class="yes" role="img" aria-label="allowed">
        ✓
      </span>
    ) : (
      <small role="img" aria-label="forbidden">
        –
      </small>
    );
  return (
    <Section
      title="What each phase allows"
      actions={
        <Choice
          label="Profile"
          name="profile"
          value={profile}
          options={profiles}
          onChange={setProfile}
        />
      }
    >
      <Loaded from={policy}>
        {({ phases }) => (
          <Table
            rows={phases}
            columns={{
              Phase: ({ phase }) => phase,
              ...Object.fromEntries(modes.map((mode) => [mode, cell(mode)])),
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}

export function Secrets(): VNode {
  const list = useLoad(() => get<{ secrets: Secret[] }>("/secrets"), []);
  return (
    <Page
      title="Secrets"
      about="Lent to one command at a time. By default a sandbox holds only a placeholder."
      actions={<Editor />}
    >
      <Loaded from={list}>
        {({ secrets }) => (
          <Table
            rows={secrets}
            keyOf={({ name, personal }) => `${name} ${String(personal)}`}
            empty={
              <Empty title="The vault is empty">Add a token, and agents can use it by name.</Empty>
            }
            columns={{
              Name: ({ name }) => <code>{name}</code>,
              For: ({ personal }) => (personal ? "you" : "the workspace"),
              Hosts: ({ hosts }) => hosts?.join(", "),
              Delivery: (secret) => secret.modes?.join(", "),
              Actions: (secret) => (
                <>
                  <Editor secret={secret} />
                  <Ask
                    label="Delete"
                    title={`Delete ${secret.name}?`}
                    tone="danger"
                    run={() =>
                      call("DELETE", route`/secrets/${secret.name}`, { personal: secret.personal })
                    }
                  />
                </>
              ),
            }}
          />
        )}
      </Loaded>
      <Matrix />
    </Page>
  );
}
