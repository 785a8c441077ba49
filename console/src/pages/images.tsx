import type { VNode } from "preact";
import { bytesOf, call, eventsOf, get, route, send } from "../api";
import { bytes, linesOf } from "../format";
import { announceChange, useLoad } from "../hooks";
import { type Image, loadImages, loadProfileNames } from "../model";
import { Answer, Ask, Check, Choice, Field, Lines, type Values } from "../ui/controls";
import { Empty, Loaded, Moment, Output, Page, Section, Table, Time } from "../ui/display";
import { type AuditEntry, Outcome } from "./audit";

// The end of what the latest build of this tab has printed. It outlasts the page.
let log = { image: "", text: "" };

async function build(image: string, recipe: object): Promise<void> {
  const own = (log = { image, text: "" });
  const response = await send(
    route`/images/${image}/build`,
    { method: "POST", body: JSON.stringify(recipe) },
    "application/x-ndjson",
  );
  announceChange();
  for await (const { event, data = "" } of eventsOf(response)) {
    if (event === "progress")
      own.text = `${own.text}${new TextDecoder().decode(bytesOf(data))}\n`.slice(-100_000);
  }
}

function BuildLog(): VNode | null {
  const { data } = useLoad(() => Promise.resolve({ ...log }), [], 300);
  return <Output label={`The build of ${data?.image ?? ""}`} text={data?.text} follow />;
}

function NewImage({ images }: { images: Image[] }): VNode {
  const profiles = useLoad(loadProfileNames, []).data ?? [];
  const run = ({ name = "", commands, ...values }: Values): Promise<void> =>
    build(name.trim(), { ...values, steps: linesOf(commands).map((line) => ({ run: line })) });
  return (
    <Ask label="New image" title="New image" confirm="Build" tone="primary" run={run}>
      <Field label="Name" name="name" required hint="An earlier image of this name is replaced." />
      <Choice
        label="Begin with"
        name="base"
        value="base"
        options={images.map(({ name }) => name)}
      />
      <Lines label="Commands" name="commands" required hint="One on each line. They run as root." />
      <Choice
        label="Profile"
        name="profile"
        value="default"
        options={profiles}
        hint="The build has its limits and network rules."
      />
      <BuildLog />
    </Ask>
  );
}

function ImageActions({ image: { name, source, id } }: { image: Image }): VNode {
  if (source === "built in") {
    return (
      <Ask
        label={id ? "Build again" : "Build"}
        title={`Build ${name}?`}
        confirm="Build"
        run={() => build(name, { force: Boolean(id) })}
      >
        <p>That takes a few minutes. It gets today's packages.</p>
        <BuildLog />
      </Ask>
    );
  }
  return (
    <>
      <Ask
        label="Add a name"
        title={`A further name for ${name}`}
        run={(values) => call("POST", route`/images/${name}/tags`, values)}
      >
        <Field label="Name" name="name" required />
      </Ask>
      <Ask
        label="Delete"
        title={`Delete ${name}?`}
        tone="danger"
        run={(values) => call("DELETE", route`/images/${name}`, values)}
      >
        <Check label="Even if sandboxes use it. They keep its files." name="force" />
      </Ask>
    </>
  );
}

async function prune(): Promise<Answer> {
  const { freed_bytes } = await call<{ freed_bytes: number }>("DELETE", "/build-cache");
  return new Answer("The cache is empty", <p>It took {bytes(freed_bytes)}.</p>);
}

function Builds(): VNode {
  const builds = useLoad(
    () => get<{ entries: AuditEntry[] }>("/audit", { action: "image_build", limit: 20 }),
    [],
    10_000,
  );
  const clear = (
    <Ask
      label="Clear the cache"
      title="Clear the cache of Dockerfile builds?"
      tone="danger"
      run={prune}
    >
      <p>The next builds run every step again.</p>
    </Ask>
  );
  return (
    <Section title="Builds" actions={clear}>
      <Loaded from={builds}>
        {({ entries }) => (
          <Table
            rows={entries}
            empty={<Empty title="No builds">Those of the command line appear here too.</Empty>}
            columns={{
              Image: ({ subject }) => subject,
              Began: ({ at }) => <Moment at={at} />,
              By: ({ person }) => person,
              Result: Outcome,
            }}
          />
        )}
      </Loaded>
      <BuildLog />
    </Section>
  );
}

export function Images(): VNode {
  const images = useLoad(loadImages, [], 10_000);
  return (
    <Page
      title="Images"
      about="The files that sandboxes begin with. A sandbox's page can save it as one."
      actions={<NewImage images={images.data ?? []} />}
    >
      <Loaded from={images}>
        {(rows) => (
          <Table
            rows={rows}
            keyOf={({ name }) => name}
            columns={{
              Name: ({ name, memory }) => (
                <>
                  {name} {memory && <small>with memory</small>}
                </>
              ),
              From: ({ source }) => <span class="wrap anywhere">{source}</span>,
              Made: ({ created_at, id }) =>
                created_at ? <Time at={created_at} /> : !id && "at its first use",
              Sandboxes: ({ sandboxes }) => sandboxes,
              Actions: (image) => <ImageActions image={image} />,
            }}
          />
        )}
      </Loaded>
      <Builds />
    </Page>
  );
}
