export function bytes(count: number): string {
  const units = ["B", "KB", "MB", "GB", "TB"];
  const power = Math.min(4, Math.floor(Math.log10(Math.max(count, 1)) / 3));
  return `${Number((count / 1000 ** power).toFixed(1))} ${units[power] ?? ""}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${ms} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(ms / 60_000)} min ${Math.floor(ms / 1000) % 60} s`;
}

const relative = new Intl.RelativeTimeFormat("en");

export function ago(time: string): string {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  for (const [unit, size] of [
    ["day", 86_400],
    ["hour", 3600],
    ["minute", 60],
  ] as const) {
    if (Math.abs(seconds) >= size) return relative.format(Math.round(seconds / size), unit);
  }
  return seconds > 5 ? "in a moment" : "just now";
}

export function linesOf(text = ""): string[] {
  return text.split(/\r?\n/).filter((line) => line.trim());
}

/** Lines of NAME=VALUE. */
export function variablesOf(text?: string): Record<string, string> {
  return Object.fromEntries(
    linesOf(text).map((line) => {
      const [, name, value = ""] = /^\s*([^=\s]+)\s*=(.*)$/.exec(line) ?? [];
      if (!name) throw new Error(`"${line}" is not a line like NAME=VALUE.`);
      return [name, value];
    }),
  );
}

/** A number that was typed, in a smaller unit. Nothing if it is empty. */
export function scaled(text: string | undefined, unit: number): number | undefined {
  return text ? Math.round(Number(text) * unit) : undefined;
}

/** A list that was typed with commas or spaces. Nothing if it is empty. */
export function listOf(text = ""): string[] | undefined {
  const items = text.split(/[\s,]+/).filter(Boolean);
  return items.length > 0 ? items : undefined;
}
