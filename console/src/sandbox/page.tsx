import type { VNode } from "preact";
import { call, get, route } from "../api";
import { useLoad } from "../hooks";
import type { Sandbox } from "../model";
import { Action, Ask, Field } from "../ui/controls";
import { Loaded, Page, Problem, Status } from "../ui/display";
import { Desktop } from "./desktop";
import { Files } from "./files";
import { ForkButton, Forks } from "./forks";
import { Logs } from "./logs";
import { Network } from "./network";
import { Overview } from "./overview";
import { Sharing } from "./sharing";
import { Terminal } from "./terminal";

const tabs: Record<string, (props: { sandbox: Sandbox }) => VNode> = {
  Overview,
  Forks,
  Terminal,
  Files,
  Logs,
  Desktop,
  Sharing,
  Network,
};

function Actions({ sandbox }: { sandbox: Sandbox }): VNode {
  const { id, name, status } = sandbox;
  const base = route`/sandboxes/${id}`;
  const remove = async (): Promise<void> => {
    await call("DELETE", base);
    location.hash = "#/sandboxes";
  };
  return (
    <>
      <ForkButton sandbox={sandbox} />
      <Ask
        label="Checkpoint"
        title={`Checkpoint ${name}`}
        run={(values) => call("POST", `${base}/checkpoints`, values)}
      >
        <Field label="Name" name="name" hint="Made up if you leave it empty." />
      </Ask>
      {status === "running" ? (
        <Action label="Stop" run={() => call("POST", `${base}/stop`)} />
      ) : (
        <Action
          label={status === "sleeping" ? "Wake" : "Start"}
          run={() => call("POST", `${base}/start`)}
        />
      )}
      <Ask label="Delete" title={`Delete ${name}?`} tone="danger" run={remove}>
        <p>Its processes, files and checkpoints go for good. Its forks live on.</p>
      </Ask>
    </>
  );
}

export function SandboxPage({
  reference,
  tab = "overview",
}: {
  reference: string;
  tab?: string;
}): VNode {
  const loading = useLoad(
    (last?: Sandbox) => get<Sandbox>(route`/sandboxes/${last?.id ?? reference}`),
    [],
    2000,
  );
  const Current =
    Object.entries(tabs).find(([name]) => name.toLowerCase() === tab)?.[1] ?? Overview;
  return (
    <Loaded from={loading}>
      {(sandbox) => (
        <Page
          title={sandbox.name}
          about={
            <>
              <Status>{sandbox.status}</Status> {sandbox.note}
            </>
          }
          actions={<Actions sandbox={sandbox} />}
        >
          <Problem>{sandbox.problem}</Problem>
          <nav class="tabs" aria-label="This sandbox">
            {Object.entries(tabs).map(([name, view]) => (
              <a
                key={name}
                href={`#/sandboxes/${reference}/${name.toLowerCase()}`}
                aria-current={view === Current ? "page" : undefined}
              >
                {name}
              </a>
            ))}
          </nav>
          <Current sandbox={sandbox} />
        </Page>
      )}
    </Loaded>
  );
}
