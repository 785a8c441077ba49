import type { VNode } from "preact";
import { get, route } from "../api";
import { useLoad } from "../hooks";
import type { Sandbox } from "../model";
import { Empty, Loaded, Output } from "../ui/display";

interface Log {
  output: string;
  next_since: number;
  workspace: string;
  note?: string;
}

function Following({ sandbox: { id, status } }: { sandbox: Sandbox }): VNode {
  const log = useLoad(
    async (last?: Log) => {
      const news = await get<Log>(route`/sandboxes/${id}/logs`, { since: last?.next_since });
      return { ...news, output: ((last?.output ?? "") + news.output).slice(-200_000) };
    },
    [status],
    1000,
  );
  return (
    <Loaded from={log}>
      {({ output, workspace, note }) =>
        output ? (
          <div class="card sheet tall">
            <Output label={`This boot: ${workspace}`} text={output} follow />
          </div>
        ) : (
          <Empty title="No set-up output">
            {note ?? "What a profile's hooks and services print appears here."}
          </Empty>
        )
      }
    </Loaded>
  );
}

/** Reading them would wake the sandbox. */
export function Logs({ sandbox }: { sandbox: Sandbox }): VNode {
  if (sandbox.status !== "sleeping" && sandbox.status !== "stopped")
    return <Following sandbox={sandbox} />;
  return <Empty title={`It is ${sandbox.status}`}>Its logs can be read while it runs.</Empty>;
}
