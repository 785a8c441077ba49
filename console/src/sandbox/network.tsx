import type { VNode } from "preact";
import { call, get, route } from "../api";
import { useLoad } from "../hooks";
import type { Sandbox } from "../model";
import { Action } from "../ui/controls";
import { Empty, Loaded, Status, Table, Time } from "../ui/display";

interface Destination {
  address: string;
  outcome: string;
  reason?: string;
  count: number;
  last_at: string;
}

/** No name opens an address that is not public, so the rule for such a one has the address. */
function ruleFor({ address, reason = "" }: Destination): string {
  const special = /: (\S+) is an? [^:]+ address$/.exec(reason)?.[1];
  if (!special) return address;
  const port = address.slice(address.lastIndexOf(":"));
  return special.includes(":") ? `[${special}]${port}` : special + port;
}

function Allow({ sandbox, rule }: { sandbox: Sandbox; rule: string }): VNode {
  if (sandbox.allow?.includes(rule)) return <small>Allowed now</small>;
  const allow = (): Promise<unknown> =>
    call("PATCH", route`/sandboxes/${sandbox.id}`, { allow: [rule] });
  return <Action label={`Allow ${rule}`} run={allow} />;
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
            Rule: (destination) =>
              destination.outcome === "blocked" && (
                <Allow sandbox={sandbox} rule={ruleFor(destination)} />
              ),
          }}
        />
      )}
    </Loaded>
  );
}
