import type { VNode } from "preact";
import { call, get, route } from "../api";
import { bytes } from "../format";
import { useLoad } from "../hooks";
import type { Sandbox } from "../model";
import { Action, Ask, Field } from "../ui/controls";
import { Facts, Loaded, Time } from "../ui/display";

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

function Plot({
  title,
  now,
  values,
  least,
}: {
  title: string;
  now: string;
  values: number[];
  least: number;
}): VNode {
  const top = Math.max(least, ...values) * 1.15;
  const points = values.length > 1 ? values : [...values, ...values];
  const line = points.map((value, index) => `${index},${99 - (98 * value) / top}`).join(" ");
  return (
    <figure class="card plot">
      <figcaption>
        {title} <b>{now}</b>
      </figcaption>
      <svg
        role="img"
        aria-label={`${title} over the last minute`}
        viewBox={`0 0 ${points.length - 1} 100`}
        preserveAspectRatio="none"
      >
        <polygon points={`0,100 ${line} ${points.length - 1},100`} />
        <polyline points={line} />
      </svg>
    </figure>
  );
}

function Plots({ samples }: { samples: Sample[] }): VNode | null {
  const now = samples.at(-1);
  if (!now) return null;
  return (
    <div class="pair">
      <Plot
        title="CPU"
        now={`${now.cores.toFixed(2)} of ${now.limits.cpu_millis / 1000}`}
        values={samples.map(({ cores }) => cores)}
        least={0.25}
      />
      <Plot
        title="Memory"
        now={`${bytes(now.memory_bytes)} of ${bytes(now.limits.memory_bytes)}`}
        values={samples.map(({ memory_bytes }) => memory_bytes)}
        least={2 ** 25}
      />
    </div>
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
    Limits: sandbox.resources,
    "In use": now && `${bytes(now.disk_bytes)} of disk, ${now.processes} processes`,
    "Made from": `The profile ${sandbox.profile} and the image ${sandbox.image}, on the host ${sandbox.host}`,
    Created: (
      <>
        <Time at={sandbox.created_at} />, by {sandbox.owner}
      </>
    ),
    Expires: sandbox.expires_at && <Time at={sandbox.expires_at} />,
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
