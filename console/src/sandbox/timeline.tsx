import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { get, route } from "../api";
import { bytes } from "../format";
import { useLoad } from "../hooks";
import { type Call, CallDetail, statusOf } from "../ui/call";
import { Answer, Choice, Pager, tell } from "../ui/controls";
import { Empty, Loaded, Moment, Section, Status, Table } from "../ui/display";
import { Plot } from "../ui/plot";

interface Sample {
  at: string;
  cpu_millis: number;
  memory_bytes: number;
  disk_bytes: number;
}

interface Samples {
  samples: Sample[];
  step_seconds: number;
  seconds: number;
}

export interface TimelinePage {
  name: string;
  entries: { at: string; event?: string; detail?: string; call?: Call }[];
  next_cursor?: string;
}

const periods: Record<string, number> = {
  "last hour": 3600,
  "last day": 86_400,
  "last week": 7 * 86_400,
  "last 30 days": 30 * 86_400,
};

function Plots({ samples, step_seconds, seconds, period }: Samples & { period: string }): VNode {
  const ageOf = ({ at }: Sample): number => (Date.now() - Date.parse(at)) / 1000;
  // A busy gateway takes fewer samples, and that is no gap.
  const distances = samples.slice(1).map((one, index) => ageOf(samples[index] ?? one) - ageOf(one));
  const usual = [...distances].sort((a, b) => a - b)[distances.length >> 1] ?? 0;
  const runs: Sample[][] = [];
  samples.forEach((one, index) => {
    if ((distances[index - 1] ?? Infinity) > 2.5 * Math.max(step_seconds, usual)) runs.push([]);
    runs.at(-1)?.push(one);
  });
  const plot = (
    title: string,
    field: Exclude<keyof Sample, "at">,
    least: number,
    format: (value: number) => string,
  ): VNode => (
    <Plot
      title={title}
      figure={`at most ${format(Math.max(...samples.map((one) => one[field])))}`}
      period={period}
      runs={runs.map((run) =>
        run.map((one) => ({ x: Math.min(1, 1 - ageOf(one) / seconds), y: one[field] })),
      )}
      least={least}
    />
  );
  return (
    <div class="pair">
      {plot("CPUs", "cpu_millis", 250, (millis) => (millis / 1000).toFixed(2))}
      {plot("Memory", "memory_bytes", 2 ** 25, bytes)}
      {plot("Disk", "disk_bytes", 2 ** 25, bytes)}
    </div>
  );
}

function Use({ id }: { id: string }): VNode {
  const [chosen, setChosen] = useState<string>();
  const loading = useLoad(
    async () => {
      const load = async (period: string): Promise<Samples & { period: string }> => {
        const seconds = periods[period] ?? 0;
        return {
          ...(await get<Samples>(route`/sandboxes/${id}/samples`, { seconds })),
          seconds,
          period,
        };
      };
      const data = await load(chosen ?? "last day");
      // A short life would be a speck in a day.
      const isYoung = Date.parse(data.samples[0]?.at ?? "") > Date.now() - 3_600_000;
      return !chosen && isYoung ? load("last hour") : data;
    },
    [chosen],
    5000,
  );
  return (
    <Section
      title="What it used"
      actions={
        loading.data && (
          <Choice
            label="Period"
            name="period"
            value={loading.data.period}
            options={Object.keys(periods)}
            onChange={setChosen}
          />
        )
      }
    >
      <Loaded from={loading}>
        {(data) =>
          data.samples.length > 0 ? (
            <Plots {...data} />
          ) : (
            <Empty title="Nothing was measured in this period">
              A sandbox is measured once it has run for a few seconds.
            </Empty>
          )
        }
      </Loaded>
    </Section>
  );
}

function Entries({ id }: { id: string }): VNode {
  const [shown, setShown] = useState("calls and events");
  const [trail, setTrail] = useState<string[]>([]);
  const page = useLoad(
    () =>
      get<TimelinePage>(route`/sandboxes/${id}/timeline`, {
        cursor: trail.at(-1),
        events_only: shown === "only events",
      }),
    [shown, trail],
    2000,
  );
  const choose = (choice: string): void => {
    setShown(choice);
    setTrail([]);
  };
  return (
    <Section
      title="What happened"
      actions={
        <Choice
          label="Show"
          name="shown"
          options={["calls and events", "only events"]}
          onChange={choose}
        />
      }
    >
      <Loaded from={page}>
        {({ entries }) => (
          <Table
            rows={entries}
            keyOf={({ at, event, detail, call }) => call?.id ?? [at, event, detail].join()}
            empty={
              <Empty title="Nothing is recorded">
                Entries are removed after the history's retention.
              </Empty>
            }
            columns={{
              When: ({ at }) => <Moment at={at} />,
              What: ({ event = "", call }) =>
                call ? (
                  <button
                    class="link"
                    onClick={() => tell(new Answer("A call", <CallDetail {...call} />))}
                  >
                    {call.operation}
                  </button>
                ) : (
                  <Status>{event}</Status>
                ),
              Detail: ({ detail, call }) =>
                call ? (
                  <code class="line">{call.gist}</code>
                ) : (
                  <span class="wrap anywhere">{detail}</span>
                ),
              Outcome: ({ call }) => call && <Status>{statusOf(call)}</Status>,
              By: ({ call }) => call?.person,
            }}
          />
        )}
      </Loaded>
      <Pager trail={trail} next={page.data?.next_cursor} onChange={setTrail} />
    </Section>
  );
}

export function Timeline({ sandbox: { id } }: { sandbox: { id: string } }): VNode {
  return (
    <>
      <Use id={id} />
      <Entries id={id} />
    </>
  );
}
