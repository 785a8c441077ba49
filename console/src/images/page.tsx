import type { VNode } from "preact";
import { call, get, route } from "../api";
import { bytes } from "../format";
import { useLoad } from "../hooks";
import { type Image, loadImages } from "../model";
import { type AuditEntry, Outcome } from "../pages/audit";
import { Answer, Ask, Check, Field } from "../ui/controls";
import { Empty, Loaded, Moment, Page, Section, Table, Time } from "../ui/display";
import { BuildLog, buildRecipe, DockerfileBuild, NewImage } from "./building";

function ImageActions({ image: { name, source, id } }: { image: Image }): VNode {
  if (source === "built in") {
    return (
      <Ask
        label={id ? "Build again" : "Build"}
        title={`Build ${name}?`}
        confirm="Build"
        run={() => buildRecipe(name, { force: Boolean(id) })}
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
      actions={
        <>
          <DockerfileBuild />
          <NewImage images={images.data ?? []} />
        </>
      }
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
