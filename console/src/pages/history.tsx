import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { get, route } from "../api";
import { duration } from "../format";
import { useLoad, useSettled } from "../hooks";
import { Action, Answer, Search } from "../ui/controls";
import { Empty, Loaded, Output, Page, Status, Table, Time } from "../ui/display";

interface Execution {
  execution_id: string;
  exec_type: string;
  code: string;
  sandbox: string;
  success: boolean;
  duration_ms: number;
  output: string;
  error: string;
  created_at: string;
}

async function open(id: string): Promise<Answer> {
  const { sandbox, code, output, error } = await get<Execution>(route`/executions/${id}`);
  return new Answer(
    `In ${sandbox}`,
    <>
      <Output label="Code" text={code} />
      <Output label="Output" text={output} />
      <Output label="Errors" text={error} />
    </>,
  );
}

function Results({ query }: { query: string }): VNode {
  const [cursors, setCursors] = useState<string[]>([]);
  const page = useLoad(
    () =>
      get<{ executions: Execution[]; next_cursor?: string }>("/executions", {
        query,
        cursor: cursors.at(-1),
      }),
    [cursors],
  );
  return (
    <Loaded from={page}>
      {({ executions, next_cursor }) => (
        <>
          <Table
            rows={executions}
            empty={
              query ? (
                <Empty title="Nothing matches">
                  Code and output are searched, in the latest 10,000 executions.
                </Empty>
              ) : (
                <Empty title="Nothing has run yet">
                  Commands, Python cells and browser steps are kept here, even after their sandbox
                  is gone.
                </Empty>
              )
            }
            columns={{
              Code: ({ code }) => <code class="line">{code}</code>,
              Sandbox: ({ sandbox }) => sandbox,
              Kind: ({ exec_type }) => exec_type,
              Result: ({ success }) => <Status>{success ? "ok" : "failed"}</Status>,
              Took: ({ duration_ms }) => duration(duration_ms),
              When: ({ created_at }) => <Time at={created_at} />,
              Actions: ({ execution_id }) => <Action label="Open" run={() => open(execution_id)} />,
            }}
          />
          <div class="actions">
            {cursors.length > 0 && (
              <button onClick={() => setCursors(cursors.slice(0, -1))}>Newer</button>
            )}
            {next_cursor && (
              <button onClick={() => setCursors([...cursors, next_cursor])}>Older</button>
            )}
          </div>
        </>
      )}
    </Loaded>
  );
}

export function History(): VNode {
  const [typed, setTyped] = useState("");
  const query = useSettled(typed);
  return (
    <Page
      title="History"
      about="What has been run, in any sandbox."
      actions={<Search label="Search code and output" value={typed} onInput={setTyped} />}
    >
      <Results key={query} query={query} />
    </Page>
  );
}
