import type { VNode } from "preact";
import { call, get, messageOf, route } from "../api";
import { listOf } from "../format";
import { useLoad } from "../hooks";
import { loadEnvironments, loadImages, loadProfileNames, type Sandbox } from "../model";
import { Ask, Check, Choice, Field, type Values } from "../ui/controls";

// Into a folder of its name, if the image or a hook has put files where commands run.
async function clone({ id }: Sandbox, repository: string, branch: string): Promise<void> {
  const { entries } = await get<{ entries: unknown[] }>(route`/sandboxes/${id}/files`);
  const { exit_code, stderr, note } = await call<{
    exit_code: number;
    stderr: string;
    note?: string;
  }>("POST", route`/sandboxes/${id}/command`, {
    argv: [
      "git",
      "clone",
      "--quiet",
      "--recurse-submodules",
      ...(branch ? [`--branch=${branch}`] : []),
      "--",
      repository,
      ...(entries.length > 0 ? [] : ["."]),
    ],
    timeout_seconds: 3600,
  });
  if (exit_code !== 0) throw new Error(`${stderr.trim().slice(-500)} ${note ?? ""}`);
}

async function create(
  { repository = "", branch = "", volumes, ...values }: Values,
  closed: AbortSignal,
): Promise<void> {
  const url = repository.trim();
  if (/^\w+:\/\/[^/]*:[^/]*@/.test(url))
    throw new Error(
      "The repository's URL has a password. Store that as the secret GIT_TOKEN instead.",
    );
  const labels = url ? { git_repo: url, git_branch: branch.trim(), wait: true } : {};
  const sandbox = await call<Sandbox>("POST", "/sandboxes", {
    ...values,
    ...labels,
    volumes: listOf(volumes),
  });
  try {
    if (url) await clone(sandbox, url, branch.trim());
  } catch (error) {
    // So that the form can be sent again as it is. Once that is closed, the sandbox may be in use.
    if (!closed.aborted) await call("DELETE", route`/sandboxes/${sandbox.id}`);
    throw new Error(`The repository could not be cloned. ${messageOf(error)}`);
  }
  if (!closed.aborted) location.hash = `#/sandboxes/${sandbox.id}`;
}

function Fields(): VNode {
  const namesOf = (items: { name: string }[] = []): string[] => [
    "",
    ...items.map(({ name }) => name),
  ];
  const profiles = useLoad(loadProfileNames, []).data ?? ["default"];
  const images = useLoad(loadImages, []).data;
  const environments = useLoad(loadEnvironments, []).data;
  const hosts = useLoad(() => get<{ hosts: { name: string }[] }>("/hosts"), []).data?.hosts;
  return (
    <>
      <Field label="Name" name="name" hint="Made up if you leave it empty." />
      <div class="pair">
        <Field
          label="Repository"
          name="repository"
          hint="A git URL to clone, with the workspace's token for it."
        />
        <Field label="Branch" name="branch" />
        <Choice label="Profile" name="profile" value="default" options={profiles} />
        <Choice label="Image" name="image" options={namesOf(images)} />
        <Choice label="Size" name="size" options={["", "small", "medium", "large", "xlarge"]} />
        <Choice label="Host" name="host" options={namesOf(hosts)} />
        <Choice label="Environment" name="environment" options={namesOf(environments)} />
        <Field label="Volumes" name="volumes" hint="Each as NAME:/path, with commas." />
      </div>
      <Check label="With a browser" name="browser" />
      <Check label="With a desktop" name="desktop" />
    </>
  );
}

export function NewSandbox(): VNode {
  return (
    <Ask label="New sandbox" title="New sandbox" confirm="Create" tone="primary" run={create}>
      <Fields />
    </Ask>
  );
}
