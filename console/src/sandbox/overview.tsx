import type { VNode } from "preact";
import { call, get, route } from "../api";
import { bytes, scaled } from "../format";
import { useLoad } from "../hooks";
import type { Sandbox } from "../model";
import { Action, Ask, Field, type Values } from "../ui/controls";
import { Facts, Loaded, Time } from "../ui/display";
import { Plot } from "../ui/plot";

interface Statistics {
  cpu_ms: number;
  memory_bytes: number;
  disk_bytes: number;
  processes: number;
  limits: { cpu_millis: number; memory_bytes: number };
}

interface Sample extends Statistics {
  at: number;
  cores: number;
}

const samplesShown = 60;

async function sample(id: string, samples: Sample[] = []): Promise<Sample[]> {
  const now = await get<Statistics>(route`/sandboxes/${id}/stats`);
  const [at, last] = [performance.now(), samples.at(-1)];
  const cores = last?.cpu_ms ? Math.max(0, now.cpu_ms - last.cpu_ms) / (at - last.at) : 0;
  return [...samples.slice(1 - samplesShown), { ...now, at, cores }];
}

function Plots({ samples }: { samples: Sample[] }): VNode | null {
  const now = samples.at(-1);
  if (!now) return null;
  const points = samples.length > 1 ? samples : [now, now];
  const runs = (value: (one: Sample) => number): { x: number; y: number }[][] => [
    points.map((one, index) => ({ x: index / (points.length - 1), y: value(one) })),
  ];
  return (
    <div class="pair">
      <Plot
        title="CPU"
        figure={`${now.cores.toFixed(2)} of ${now.limits.cpu_millis / 1000}`}
        period="last minute"
        runs={runs(({ cores }) => cores)}
        least={0.25}
      />
      <Plot
        title="Memory"
        figure={`${bytes(now.memory_bytes)} of ${bytes(now.limits.memory_bytes)}`}
        period="last minute"
        runs={runs(({ memory_bytes }) => memory_bytes)}
        least={2 ** 25}
      />
    </div>
  );
}

function Resize({ sandbox: { id, name } }: { sandbox: Sandbox }): VNode {
  const resize = ({ cpus, memory, disk }: Values): Promise<unknown> =>
    call("PATCH", route`/sandboxes/${id}`, {
      cpus,
      memory_bytes: scaled(memory, 1e9),
      disk_bytes: scaled(disk, 1e9),
    });
  return (
    <Ask label="Resize" title={`Resize ${name}`} run={resize}>
      <p>What you leave empty stays as it is.</p>
      <Field label="CPUs" name="cpus" kind="number" />
      <Field label="Memory in GB" name="memory" kind="number" />
      <Field label="Disk in GB" name="disk" kind="number" />
    </Ask>
  );
}

function Expiry({ sandbox: { id, expires_at } }: { sandbox: Sandbox }): VNode {
  const move = ({ hours }: Values): Promise<unknown> =>
    call("PUT", route`/sandboxes/${id}/expiry`, { ttl_seconds: scaled(hours, 3600) ?? 0 });
  return (
    <>
      {expires_at ? <Time at={expires_at} /> : "Never"}{" "}
      <Ask label="Change expiry" title="When it expires" confirm="Change" run={move}>
        <Field
          label="Hours from now"
          name="hours"
          kind="number"
          hint="Never, if you leave it empty."
        />
      </Ask>
    </>
  );
}

function Hold({ sandbox: { id, hold } }: { sandbox: Sandbox }): VNode {
  const path = route`/sandboxes/${id}/hold`;
  if (hold)
    return (
      <>
        Ends <Time at={hold.expires_at} />. {hold.reason}{" "}
        <Action label="Release" run={() => call("POST", path, { seconds: 0 })} />
      </>
    );
  return (
    <Ask
      label="Keep awake"
      title="Keep it awake"
      run={({ minutes, reason }) => call("POST", path, { seconds: 60 * Number(minutes), reason })}
    >
      <Field label="Minutes" name="minutes" kind="number" value="60" required />
      <Field label="Reason" name="reason" />
    </Ask>
  );
}

export function Overview({ sandbox }: { sandbox: Sandbox }): VNode {
  const samples = useLoad((last?: Sample[]) => sample(sandbox.id, last), [], 1000);
  const now = samples.data?.at(-1);
  const facts = {
    "What survives": sandbox.persistence,
    Hold: <Hold sandbox={sandbox} />,
    "Set-up": sandbox.workspace,
    Limits: (
      <>
        {sandbox.resources} <Resize sandbox={sandbox} />
      </>
    ),
    "Who may use it": (
      <>
        {sandbox.shared ? "Everyone in the workspace" : "Its owner and administrators"}{" "}
        <Action
          label={sandbox.shared ? "Make private" : "Open to the workspace"}
          run={() => call("PATCH", route`/sandboxes/${sandbox.id}`, { shared: !sandbox.shared })}
        />
      </>
    ),
    Mounts: sandbox.mounts?.join(", "),
    "In use": now && `${bytes(now.disk_bytes)} of disk, ${now.processes} processes`,
    "Made from": `The profile ${sandbox.profile} and the image ${sandbox.image}, on the host ${sandbox.host}`,
    Created: (
      <>
        <Time at={sandbox.created_at} />, by {sandbox.owner}
      </>
    ),
    Expires: <Expiry sandbox={sandbox} />,
    Labels: Object.entries(sandbox.labels ?? {})
      .map((pair) => pair.join("="))
      .join(", "),
    ssh: <code>paddock ssh {sandbox.name}</code>,
  };
  return (
    <>
      <Loaded from={samples}>{(data) => <Plots samples={data} />}</Loaded>
      <div class="card sheet">
        <Facts facts={facts} />
      </div>
    </>
  );
}
