import type { VNode } from "preact";
import { get, route } from "../api";
import { useLoad } from "../hooks";
import type { Sandbox } from "../model";
import { Empty, Loaded, Section, Status, Table } from "../ui/display";

interface Changes {
  changes: { path: string; change: string }[];
  patch?: string;
  truncated?: boolean;
}

function kindOf(line: string): string | undefined {
  if (line.startsWith("diff ")) return "file";
  if (/^(@@|--- |\+\+\+ |index |new file|deleted file)/.test(line)) return "place";
  return line.startsWith("+") ? "added" : line.startsWith("-") ? "removed" : undefined;
}

export function Diff({ sandbox, against }: { sandbox: Sandbox; against?: string }): VNode {
  const diff = useLoad(
    () => get<Changes>(route`/sandboxes/${sandbox.id}/diff`, { against, patch: true }),
    [],
  );
  return (
    <Section
      title={
        against
          ? `From ${against} to ${sandbox.name}`
          : `Changes since it was ${sandbox.parent ? "forked" : "created"}`
      }
    >
      <Loaded from={diff}>
        {({ changes, patch, truncated }) => (
          <>
            <Table
              rows={changes}
              empty={
                <Empty title="No differences">
                  Workspaces are compared, without ignored files.
                </Empty>
              }
              columns={{
                File: ({ path }) => <code>{path}</code>,
                Change: ({ change }) => <Status>{change}</Status>,
              }}
            />
            {patch && (
              <pre class="card patch" tabIndex={0}>
                {patch
                  .trimEnd()
                  .split("\n")
                  .map((line, index) => (
                    <span key={index} class={kindOf(line)}>
                      {line || " "}
                    </span>
                  ))}
              </pre>
            )}
            {truncated && <small>There is more than can be shown.</small>}
          </>
        )}
      </Loaded>
    </Section>
  );
}
