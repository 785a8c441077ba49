import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { get } from "../api";
import { bytes } from "../format";
import { useLoad } from "../hooks";
import { Choice } from "../ui/controls";
import { Empty, Loaded, Page, Section, Table } from "../ui/display";

interface Row {
  key: string;
  repo?: string;
  cpu_seconds: number;
  cost?: number;
}

interface Report {
  rows: Row[];
  storage: { kind: string; count: number; bytes: number }[];
  largest: { kind: string; name: string; person?: string; bytes: number }[];
}

function Stored({ storage, largest }: Report): VNode {
  const empty = <Empty title="Nothing is stored">A sandbox's files will count here.</Empty>;
  return (
    <>
      <Section title="Stored now">
        <Table
          rows={storage}
          empty={empty}
          columns={{
            Kind: ({ kind }) => kind,
            Count: ({ count }) => count.toLocaleString("en"),
            Size: (total) => bytes(total.bytes),
          }}
        />
      </Section>
      <Section title="The largest">
        <Table
          rows={largest.slice(0, 20)}
          empty={empty}
          columns={{
            Name: ({ name }) => name,
            Kind: ({ kind }) => kind,
            Person: ({ person }) => person,
            Size: (item) => bytes(item.bytes),
          }}
        />
      </Section>
    </>
  );
}

const periods: Record<string, number> = {
  "last 30 days": 30,
  "last 7 days": 7,
  today: 1,
  "all time": 0,
};

function firstDay(days = 0): string | undefined {
  return days
    ? new Date(Date.now() - (days - 1) * 86_400_000).toISOString().slice(0, 10)
    : undefined;
}

export function Usage(): VNode {
  const [by, setBy] = useState("sandbox");
  const [period, setPeriod] = useState("last 30 days");
  const usage = useLoad(
    () => get<Report>("/usage", { by, since: firstDay(periods[period]) }),
    [by, period],
    10_000,
  );
  const actions = (
    <>
      <Choice
        label="By"
        name="by"
        options={["sandbox", "person", "repo", "branch", "pr"]}
        onChange={setBy}
      />
      <Choice label="Period" name="period" options={Object.keys(periods)} onChange={setPeriod} />
    </>
  );
  return (
    <Page
      title="Usage"
      about="A sandbox's CPUs count by its size, and only while it runs on this machine."
      actions={actions}
    >
      <Loaded from={usage}>
        {({ rows }) => (
          <Table
            rows={rows}
            empty={
              <Empty title="No usage in this period">It appears once a sandbox has run.</Empty>
            }
            columns={{
              Name: ({ key, repo }) => (
                <>
                  {key || <small>(none)</small>} <small>{repo}</small>
                </>
              ),
              "CPU-seconds": ({ cpu_seconds }) => Math.round(cpu_seconds).toLocaleString("en"),
              Cost: ({ cost = 0 }) => cost.toFixed(2),
              Share: ({ cpu_seconds }) => (
                <progress
                  aria-label="Beside the largest"
                  value={cpu_seconds}
                  max={rows[0]?.cpu_seconds}
                />
              ),
            }}
          />
        )}
      </Loaded>
      {usage.data && <Stored {...usage.data} />}
    </Page>
  );
}
