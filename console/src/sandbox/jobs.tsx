import type { VNode } from "preact";
import { call, get, route } from "../api";
import { duration } from "../format";
import { useLoad } from "../hooks";
import type { Sandbox } from "../model";
import { Action, Answer, Ask } from "../ui/controls";
import { Empty, Loaded, Output, Status, Table, Time } from "../ui/display";

interface Job {
  job: string;
  command: string;
  running: boolean;
  exit_code?: number;
  timed_out?: boolean;
  started_at: string;
  duration_ms: number;
}

function statusOf({ running, timed_out, exit_code }: Job): string {
  if (running) return "running";
  if (timed_out) return "timed out";
  return exit_code ? `exit ${exit_code}` : "ok";
}

async function outputOf(id: string, { job, command }: Job): Promise<Answer> {
  const { stdout, stderr, note } = await get<{ stdout: string; stderr: string; note?: string }>(
    route`/sandboxes/${id}/jobs/${job}`,
  );
  return new Answer(
    "What it has printed",
    <>
      <Output label="Command" text={command} />
      <Output label="Output" text={stdout} follow />
      <Output label="Errors" text={stderr} follow />
      <Output label="Note" text={note} />
    </>,
  );
}

function List({ id }: { id: string }): VNode {
  const list = useLoad(() => get<{ jobs: Job[] }>(route`/sandboxes/${id}/jobs`), [], 2000);
  return (
    <Loaded from={list}>
      {({ jobs }) => (
        <Table
          rows={[...jobs].reverse().sort((a, b) => Number(b.running) - Number(a.running))}
          keyOf={({ job }) => job}
          empty={
            <Empty title="No commands">
              Those that run, and the last 200 that have ended, appear here.
            </Empty>
          }
          columns={{
            Command: ({ command }) => <code class="line">{command}</code>,
            Status: (job) => <Status>{statusOf(job)}</Status>,
            Began: ({ started_at }) => <Time at={started_at} />,
            Took: ({ duration_ms }) => duration(duration_ms),
            Actions: (job) => (
              <>
                <Action label="Output" run={() => outputOf(id, job)} />
                {job.running && (
                  <Ask
                    label="Kill"
                    title="Kill this command?"
                    tone="danger"
                    run={() => call("POST", route`/sandboxes/${id}/jobs/${job.job}/kill`)}
                  >
                    <Output label="It ends with all that it has started." text={job.command} />
                  </Ask>
                )}
              </>
            ),
          }}
        />
      )}
    </Loaded>
  );
}

/** Listing them would wake the sandbox. */
export function Commands({ sandbox: { id, status } }: { sandbox: Sandbox }): VNode {
  if (status === "running") return <List id={id} />;
  return (
    <Empty title={`It is ${status}`}>
      Its commands are listed while it runs. The timeline has those of the past.
    </Empty>
  );
}
