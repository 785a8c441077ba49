import type { VNode } from "preact";
import { call, expectFree, route } from "../api";
import { listOf, variablesOf } from "../format";
import { useLoad } from "../hooks";
import { type Environment, loadEnvironments } from "../model";
import { Ask, Field, Lines, type Values } from "../ui/controls";
import { Empty, Loaded, Page, Table } from "../ui/display";

function Editor({ environment }: { environment?: Environment }): VNode {
  const variables = Object.entries(environment?.env ?? {});
  // A line cannot hold these, so they stay as they are.
  const long = variables.filter(([, value]) => /[\r\n]/.test(value));
  const save = async ({
    name = environment?.name ?? "",
    env,
    secrets,
  }: Values): Promise<unknown> => {
    if (!environment) expectFree(name, await loadEnvironments());
    return call("PUT", route`/environments/${name.trim()}`, {
      env: { ...Object.fromEntries(long), ...variablesOf(env) },
      secrets: listOf(secrets),
    });
  };
  return (
    <Ask
      label={environment ? "Edit" : "New environment"}
      title={environment ? `Edit ${environment.name}` : "New environment"}
      confirm="Save"
      tone={environment ? undefined : "primary"}
      run={save}
    >
      {!environment && (
        <Field label="Name" name="name" required hint="Lowercase letters, digits and dashes." />
      )}
      <Lines
        label="Variables"
        name="env"
        value={variables
          .filter((pair) => !long.includes(pair))
          .map((pair) => pair.join("="))
          .join("\n")}
        hint={`One NAME=VALUE on each line, without quotes.${long.map(([name]) => ` ${name} has several lines, and is kept.`).join("")}`}
      />
      <Field
        label="Secrets"
        name="secrets"
        value={environment?.secrets?.join(", ")}
        hint="Their names, with commas. Each command gets them."
      />
    </Ask>
  );
}

export function Environments(): VNode {
  return (
    <Page
      title="Environments"
      about="Named sets of variables and secrets, for new sandboxes."
      actions={<Editor />}
    >
      <Loaded from={useLoad(loadEnvironments, [])}>
        {(rows) => (
          <Table
            rows={rows}
            keyOf={({ name }) => name}
            empty={
              <Empty title="No environments">
                One for staging and one for tests would be a start.
              </Empty>
            }
            columns={{
              Name: ({ name }) => name,
              Variables: ({ env = {} }) => <code class="wrap">{Object.keys(env).join(", ")}</code>,
              Secrets: ({ secrets }) => <code>{secrets?.join(", ")}</code>,
              Actions: (environment) => (
                <>
                  <Editor environment={environment} />
                  <Ask
                    label="Delete"
                    title={`Delete ${environment.name}?`}
                    tone="danger"
                    run={() => call("DELETE", route`/environments/${environment.name}`)}
                  >
                    <p>Sandboxes that have it keep it.</p>
                  </Ask>
                </>
              ),
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}
