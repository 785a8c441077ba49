import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { call, get, route, send } from "../api";
import { bytes } from "../format";
import { useLoad } from "../hooks";
import type { Sandbox } from "../model";
import { Action, Answer, Ask, attempt, Field } from "../ui/controls";
import { Empty, Loaded, Output, Pictures, Table, Time } from "../ui/display";

interface Entry {
  name: string;
  type: string;
  size: number;
  modified: string;
}

async function preview(base: string, path: string): Promise<Answer> {
  const file = await get<{
    stdout: string;
    encoding: string;
    mime_type?: string;
    truncated?: boolean;
  }>(`${base}/file`, { path });
  if (file.mime_type?.startsWith("image/") && file.encoding === "base64")
    return new Answer(
      path,
      <Pictures label={path} images={[{ mime_type: file.mime_type, data: file.stdout }]} />,
    );
  if (file.encoding === "base64")
    return new Answer(path, <p>This is not text. Download it instead.</p>);
  return new Answer(
    path,
    <Output label={file.truncated ? "Its beginning" : "Content"} text={file.stdout || " "} />,
  );
}

/** By a signed URL, so that the browser streams it to disk. */
async function download(base: string, path: string, { name, type }: Entry): Promise<void> {
  const { url } = await call<{ url: string }>("POST", `${base}/download`, {
    path,
    local_path: name,
  });
  Object.assign(document.createElement("a"), {
    href: new URL(url).pathname,
    download: type === "directory" ? `${name}.tar` : name,
  }).click();
}

function Upload({ base, folder }: { base: string; folder: string }): VNode {
  const chooser = useRef<HTMLInputElement>(null);
  const [busy, setBusy] = useState(false);
  const upload = async (input: HTMLInputElement): Promise<void> => {
    setBusy(true);
    await attempt(async () => {
      for (const file of [...(input.files ?? [])])
        await send(`${base}/content?path=${encodeURIComponent(`${folder}/${file.name}`)}`, {
          method: "PUT",
          body: file,
        });
    });
    input.value = "";
    setBusy(false);
  };
  return (
    <>
      <input
        ref={chooser}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => void upload(currentTarget)}
      />
      <button aria-busy={busy} onClick={() => chooser.current?.click()}>
        {busy ? "Uploading…" : "Upload"}
      </button>
    </>
  );
}

function EntryActions({ base, path, entry }: { base: string; path: string; entry: Entry }): VNode {
  return (
    <>
      <Action label="Download" run={() => download(base, path, entry)} />
      <Ask
        label="Delete"
        title={`Delete ${entry.name}?`}
        tone="danger"
        run={() => call("DELETE", `${base}/file`, { path })}
      >
        {entry.type === "directory" && <p>All that is in this folder goes with it.</p>}
      </Ask>
    </>
  );
}

function Listing({
  base,
  folder,
  enter,
}: {
  base: string;
  folder: string;
  enter: (name: string) => void;
}): VNode {
  const listing = useLoad(
    () =>
      get<{ entries: Entry[]; truncated?: boolean }>(`${base}/files`, {
        path: folder || "/",
        depth: 1,
      }),
    [],
  );
  const isFolder = ({ type }: Entry): boolean => type === "directory";
  const open = async (name: string): Promise<Answer | undefined> => {
    const path = `${folder}/${name}`;
    if ((await get<Entry>(`${base}/stat`, { path })).type !== "directory")
      return preview(base, path);
    enter(name);
  };
  return (
    <Loaded from={listing}>
      {({ entries, truncated }) => (
        <>
          <Table
            rows={entries.toSorted((a, b) => Number(isFolder(b)) - Number(isFolder(a)))}
            keyOf={({ name }) => name}
            empty={
              <Empty title="This folder is empty">
                Upload a file, or make one in the terminal.
              </Empty>
            }
            columns={{
              Name: (entry) => (
                <button class="link" onClick={() => void attempt(() => open(entry.name))}>
                  {entry.name}
                  {isFolder(entry) && "/"}
                </button>
              ),
              Size: (entry) => entry.type === "file" && bytes(entry.size),
              Modified: ({ modified }) => <Time at={modified} />,
              Actions: (entry) => (
                <EntryActions base={base} path={`${folder}/${entry.name}`} entry={entry} />
              ),
            }}
          />
          {truncated && <small>There is more than can be listed.</small>}
        </>
      )}
    </Loaded>
  );
}

export function Files({ sandbox }: { sandbox: Sandbox }): VNode {
  const [names, setNames] = useState(["workspace"]);
  const [base, folder] = [
    route`/sandboxes/${sandbox.id}`,
    names.map((name) => `/${name}`).join(""),
  ];
  return (
    <>
      <div class="heading">
        <nav class="crumbs" aria-label="Folder">
          {["", ...names].map((name, depth) => (
            <button key={depth} class="link" onClick={() => setNames(names.slice(0, depth))}>
              {name}/
            </button>
          ))}
        </nav>
        <div class="actions">
          <Ask
            label="New folder"
            title="New folder"
            confirm="Create"
            run={({ name = "" }) =>
              call("POST", `${base}/folder`, { path: `${folder}/${name.trim()}` })
            }
          >
            <Field label="Name" name="name" required />
          </Ask>
          <Upload base={base} folder={folder} />
        </div>
      </div>
      <Listing
        key={folder}
        base={base}
        folder={folder}
        enter={(name) => setNames([...names, name])}
      />
    </>
  );
}
