import type { VNode } from "preact";
import { call, get, route } from "../api";
import { useLoad } from "../hooks";
import type { Sandbox } from "../model";
import { Action, Ask, Check, Field } from "../ui/controls";
import { Loaded, Page, Problem, Status } from "../ui/display";
import { Desktop } from "./desktop";
import { Files } from "./files";
import { ForkButton, Forks } from "./forks";
import { Commands } from "./jobs";
import { Logs } from "./logs";
import { Network } from "./network";
import { Overview } from "./overview";
import { Sharing } from "./sharing";
import { Terminal } from "./terminal";
import { Timeline, type TimelinePage } from "./timeline";

const tabs: Record<string, (props: { sandbox: Sandbox }) => VNode> = {
  Overview,
  Timeline,
  Commands,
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
      <Ask
        label="Save as image"
        title={`Save ${name} as an image`}
        confirm="Save"
        run={(values) => call("POST", `${base}/save`, values)}
      >
        <Field
          label="Name"
          name="image"
          required
          hint="An earlier image of this name is replaced."
        />
        <Check label="With its running processes" name="memory" />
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

/** Of one that was deleted, only its timeline is left. */
async function load(reference: string): Promise<Sandbox | { id: string; deleted: string }> {
  try {
    return await get<Sandbox>(route`/sandboxes/${reference}`);
  } catch (error) {
    const past = await get<TimelinePage>(route`/sandboxes/${reference}/timeline`, {
      limit: 1,
      events_only: true,
    }).catch(() => undefined);
    if (past?.entries[0]?.event !== "deleted") throw error;
    return { id: reference, deleted: past.name };
  }
}

export function SandboxPage({
  reference,
  tab = "overview",
}: {
  reference: string;
  tab?: string;
}): VNode {
  const loading = useLoad(
    (last?: Awaited<ReturnType<typeof load>>) => load(last?.id ?? reference),
    [],
    2000,
  );
  const Current =
    Object.entries(tabs).find(([name]) => name.toLowerCase() === tab)?.[1] ?? Overview;
  return (
    <Loaded from={loading}>
      {(sandbox) =>
        "deleted" in sandbox ? (
          <Page title={sandbox.deleted} about="It has been deleted.">
            <Timeline sandbox={sandbox} />
          </Page>
        ) : (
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
        )
      }
    </Loaded>
  );
}
