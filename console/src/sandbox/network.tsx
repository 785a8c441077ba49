import type { VNode } from "preact";
import { get, route } from "../api";
import { useLoad } from "../hooks";
import type { Sandbox } from "../model";
import { Empty, Loaded, Status, Table, Time } from "../ui/display";

interface Destination {
  address: string;
  outcome: string;
  reason?: string;
  count: number;
  last_at: string;
}

export function Network({ sandbox }: { sandbox: Sandbox }): VNode {
  const log = useLoad(
    () => get<{ destinations: Destination[] }>(route`/sandboxes/${sandbox.id}/network`),
    [],
    2000,
  );
  return (
    <Loaded from={log}>
      {({ destinations }) => (
        <Table
          rows={destinations}
          empty={
            <Empty title="No connections">
              Each place that the sandbox dials appears here, whether it was let through or not.
            </Empty>
          }
          columns={{
            Address: ({ address }) => <code>{address}</code>,
            Outcome: ({ outcome }) => <Status>{outcome}</Status>,
            Times: ({ count }) => count,
            Last: ({ last_at }) => <Time at={last_at} />,
            Why: ({ reason }) => <small class="wrap">{reason}</small>,
          }}
        />
      )}
    </Loaded>
  );
}
