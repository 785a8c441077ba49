// What several pages read.
import { get } from "./api";

export interface Me {
  workspace: string;
  person: string;
  scope: "read-only" | "sandboxes" | "full" | "admin";
}

export const scopes = ["read-only", "sandboxes", "full", "admin"];

export const runsGateway = ({ scope, workspace }: Me): boolean =>
  scope === "admin" && workspace === "default";

export interface Picture {
  mime_type: string;
  data: string;
}

export interface Sandbox {
  id: string;
  name: string;
  status: "starting" | "running" | "sleeping" | "stopped" | "failed";
  workspace: string;
  problem?: string;
  note?: string;
  profile: string;
  image: string;
  host: string;
  owner: string;
  resources: string;
  persistence: string;
  created_at: string;
  expires_at?: string;
  labels?: Record<string, string>;
  hold?: { expires_at: string; reason?: string };
  parent?: string;
  parent_checkpoint?: string;
  checkpoints?: string[];
  shares?: { port: number; url: string; access: string }[];
  ssh_command?: string;
  allow?: string[];
  deny?: string[];
  shared?: boolean;
  mounts?: string[];
}

export interface Fleet {
  sandboxes: Sandbox[];
  profiles: { name: string }[];
  next_cursor?: string;
}

export async function loadFleet(): Promise<Fleet> {
  const fleet = await get<Fleet>("/sandboxes");
  for (let cursor = fleet.next_cursor; cursor;) {
    const page = await get<Fleet>("/sandboxes", { cursor });
    fleet.sandboxes.push(...page.sandboxes);
    cursor = page.next_cursor;
  }
  return fleet;
}

export interface Image {
  name: string;
  id?: string;
  source: string;
  sandboxes: number;
  created_at?: string;
  memory: boolean;
}

export async function loadImages(): Promise<Image[]> {
  return (await get<{ images: Image[] }>("/images")).images;
}

export interface Environment {
  name: string;
  env?: Record<string, string>;
  secrets?: string[];
}

export async function loadEnvironments(): Promise<Environment[]> {
  return (await get<{ environments: Environment[] }>("/environments")).environments;
}

export async function loadProfileNames(): Promise<string[]> {
  const { profiles } = await get<Fleet>("/sandboxes", { limit: 1 });
  return profiles.map(({ name }) => name);
}
