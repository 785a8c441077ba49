// The ways to build an image, and the log of a build.
import { packTar } from "modern-tar";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { bytesOf, eventsOf, route, send } from "../api";
import { bytes, linesOf, variablesOf } from "../format";
import { announceChange, useLoad } from "../hooks";
import { type Image, loadProfileNames } from "../model";
import { Ask, Choice, Field, Lines, type Values } from "../ui/controls";
import { Output } from "../ui/display";

// The browser holds the whole archive in memory.
const maxContextBytes = 1e9;

const progress = "application/x-ndjson";

// The end of what the latest build of this tab has printed. It outlasts the page.
let log = { image: "", text: "" };

async function follow(image: string, answer: Promise<Response>): Promise<void> {
  const own = (log = { image, text: "" });
  const response = await answer;
  announceChange();
  for await (const { event, data = "" } of eventsOf(response)) {
    if (event === "progress")
      own.text = `${own.text}${new TextDecoder().decode(bytesOf(data))}\n`.slice(-100_000);
  }
}

export function buildRecipe(image: string, recipe: object): Promise<void> {
  const body = JSON.stringify(recipe);
  return follow(image, send(route`/images/${image}/build`, { method: "POST", body }, progress));
}

export function BuildLog(): VNode | null {
  const { data } = useLoad(() => Promise.resolve({ ...log }), [], 300);
  return <Output label={`The build of ${data?.image ?? ""}`} text={data?.text} follow />;
}

function Name(): VNode {
  return (
    <Field label="Name" name="name" required hint="An earlier image of this name is replaced." />
  );
}

function Profile(): VNode {
  return (
    <Choice
      label="Profile"
      name="profile"
      value="default"
      options={useLoad(loadProfileNames, []).data ?? ["default"]}
      hint="The build has its limits and network rules."
    />
  );
}

export function NewImage({ images }: { images: Image[] }): VNode {
  const run = ({ name = "", commands, ...values }: Values): Promise<void> =>
    buildRecipe(name.trim(), {
      ...values,
      steps: linesOf(commands).map((line) => ({ run: line })),
    });
  return (
    <Ask label="New image" title="New image" confirm="Build" tone="primary" run={run}>
      <Name />
      <Choice
        label="Begin with"
        name="base"
        value="base"
        options={images.map(({ name }) => name)}
      />
      <Lines label="Commands" name="commands" required hint="One on each line. They run as root." />
      <Profile />
      <BuildLog />
    </Ask>
  );
}

const sizeOf = (files: File[]): number => files.reduce((sum, { size }) => sum + size, 0);

/** The path of a chosen file begins with the name of its folder. */
const atTop = (files: File[], name: string): File | undefined =>
  files.find(({ webkitRelativePath }) => webkitRelativePath.replace(/^[^/]*\//, "") === name);

/** WebKit does not hand over hidden files, so what .dockerignore excludes would enter the image. */
const lacksHiddenFiles = (files: File[]): boolean =>
  navigator.vendor.startsWith("Apple") &&
  files.length > 0 &&
  !files.some(({ name }) => name.startsWith("."));

async function archiveOf(typed: string, files: File[]): Promise<Blob> {
  if (lacksHiddenFiles(files))
    throw new Error(
      "This browser leaves out a folder's hidden files, such as .dockerignore. Use Chrome, Edge or Firefox on a computer.",
    );
  const dockerfile = typed.trim() ? new Blob([typed]) : atTop(files, "Dockerfile");
  if (!dockerfile) throw new Error("Type a Dockerfile, or choose a folder that has one.");
  if (sizeOf(files) > maxContextBytes)
    throw new Error(
      `The folder has ${bytes(sizeOf(files))}, and the console sends up to ${bytes(maxContextBytes)}. Choose a smaller one, or use paddock image build.`,
    );
  // A browser does not say which files are executable. Docker on Windows makes them all so too.
  const entry = (name: string, body: Blob) => ({
    header: { name, size: body.size, mode: 0o755 },
    body,
  });
  const ownRules = typed.trim() ? undefined : atTop(files, "Dockerfile.dockerignore");
  return new Blob([
    await packTar([
      entry("Dockerfile", dockerfile),
      ...(ownRules ? [entry("Dockerfile.dockerignore", ownRules)] : []),
      ...files.map((file) => entry(`context/${file.webkitRelativePath}`, file)),
    ]),
  ]);
}

function Context({ files, choose }: { files: File[]; choose: (files: File[]) => void }): VNode {
  useEffect(() => () => choose([]), [choose]);
  const rules = atTop(files, ".dockerignore") ? "its .dockerignore" : "no .dockerignore";
  return (
    <label class="field">
      Folder
      <input
        type="file"
        ref={(input) => input?.setAttribute("webkitdirectory", "")}
        onChange={({ currentTarget }) => choose([...(currentTarget.files ?? [])])}
      />
      <small>
        {files.length > 0
          ? `The browser sends ${files.length} files of ${bytes(sizeOf(files))} in all, with ${rules}.`
          : "What COPY takes its files from, if anything."}
      </small>
    </label>
  );
}

export function DockerfileBuild(): VNode {
  const [files, setFiles] = useState<File[]>([]);
  const run = async ({ name = "", dockerfile = "", args, ...values }: Values): Promise<void> => {
    const image = name.trim();
    const query = new URLSearchParams({
      ...values,
      build_args: JSON.stringify(variablesOf(args)),
    }).toString();
    const body = await archiveOf(dockerfile, files);
    await follow(
      image,
      send(`${route`/images/${image}/project`}?${query}`, { method: "PUT", body }, progress),
    );
  };
  return (
    <Ask label="Build a Dockerfile" title="Build a Dockerfile" confirm="Build" run={run}>
      <Name />
      <Lines
        label="Dockerfile"
        name="dockerfile"
        hint="Leave it empty for the folder's own. A line like FROM python:3.13 alone brings in an image from a registry."
      />
      <Context files={files} choose={setFiles} />
      <Lines label="Arguments" name="args" hint="Values for ARG, as NAME=VALUE on each line." />
      <Field label="Stage" name="target" hint="The last one, if this is empty." />
      <Profile />
      <BuildLog />
    </Ask>
  );
}
