import type { VNode } from "preact";
import { call, get, route } from "../api";
import { bytes } from "../format";
import { useLoad } from "../hooks";
import type { Me } from "../model";
import { Action, Answer, Ask, Check, Choice, Field } from "../ui/controls";
import { Loaded, Output, Page, Status, Table } from "../ui/display";

interface Host {
  name: string;
  kind: string;
  status: string;
  draining?: boolean;
  sandboxes: number;
  running: number;
  cpus?: number;
  memory_bytes?: number;
  command?: string;
}

async function joining(made: Promise<Host>): Promise<Answer> {
  const { name, command } = await made;
  return new Answer(
    `Join ${name}`,
    <Output label="Run this there. Its token is shown only now." text={command} />,
  );
}

function Actions({ host: { name, draining } }: { host: Host }): VNode {
  const path = route`/hosts/${name}`;
  return (
    <>
      <Action
        label={draining ? "Reopen" : "Drain"}
        run={() => call("PATCH", path, { draining: !draining })}
      />
      <Ask
        label="New token"
        title={`Replace the token of ${name}?`}
        run={() => joining(call("PATCH", path, { token: "renew" }))}
      >
        <p>Its operator is cut off until it has the new one.</p>
      </Ask>
      <Ask
        label="Remove"
        title={`Remove ${name}?`}
        tone="danger"
        run={() => call("DELETE", path)}
      />
    </>
  );
}

export function Hosts({ me }: { me: Me }): VNode {
  const list = useLoad(() => get<{ hosts: Host[] }>("/hosts"), [], 3000);
  const isAdmin = me.scope === "admin";
  const add = (
    <Ask
      label="New host"
      title="New host"
      confirm="Add"
      tone="primary"
      run={(values) => joining(call("POST", "/hosts", values))}
    >
      <Field label="Name" name="name" required />
      <Choice
        label="Kind"
        name="kind"
        options={["machine", "local-docker-operator", "kubernetes-operator"]}
      />
      <Check label="Its sandboxes never sleep" name="never_sleep" />
    </Ask>
  );
  return (
    <Page
      title="Hosts"
      about="Where sandboxes run: this machine, and any Docker Engine, cluster or machine that you bring."
      actions={isAdmin && add}
    >
      <Loaded from={list}>
        {({ hosts }) => (
          <Table
            rows={hosts}
            keyOf={({ name }) => name}
            columns={{
              Name: ({ name }) => name,
              Kind: ({ kind }) => kind,
              Status: ({ status, draining }) => (
                <>
                  <Status>{status}</Status> {draining && <Status>draining</Status>}
                </>
              ),
              Sandboxes: ({ sandboxes, running }) => `${running} of ${sandboxes} running`,
              Capacity: ({ cpus, memory_bytes = 0 }) =>
                cpus ? `${cpus} CPUs, ${bytes(memory_bytes)}` : "",
              Actions: (host) => isAdmin && host.name !== "local" && <Actions host={host} />,
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}
