// What several pages read.
import { get } from "./api";

export interface Me {
  workspace: string;
  person: string;
  scope: "read-only" | "sandboxes" | "full" | "admin";
}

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

export async function loadProfileNames(): Promise<string[]> {
  const { profiles } = await get<Fleet>("/sandboxes", { limit: 1 });
  return profiles.map(({ name }) => name);
}
