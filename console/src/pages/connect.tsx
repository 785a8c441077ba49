// What to paste into each client.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { checked } from "../api";
import { useLoad } from "../hooks";
import { Loaded, Output, Section } from "../ui/display";

const json = (value: object): string => JSON.stringify(value, null, 2);
const inTerminal = "Run this in a terminal";

function snippetsFor(url: string): Record<string, { label: string; text: string }> {
  return {
    "Claude Code": {
      label: `${inTerminal}, and then /mcp in Claude Code`,
      text: `claude mcp add --scope user --transport http paddock ${url}`,
    },
    Codex: {
      label: inTerminal,
      text: `codex mcp add paddock --url ${url}\ncodex mcp login paddock`,
    },
    Cursor: {
      label: "Add this to ~/.cursor/mcp.json",
      text: json({ mcpServers: { paddock: { url } } }),
    },
    "VS Code": {
      label: "Add this to the file that MCP: Open User Configuration opens",
      text: json({ servers: { paddock: { type: "http", url } } }),
    },
    "Gemini CLI": {
      label: `${inTerminal}, and then /mcp auth paddock in Gemini`,
      text: `gemini mcp add --scope user --transport http paddock ${url}`,
    },
    "Any other client": { label: "Give it this URL", text: url },
  };
}

async function loadMcpUrl(): Promise<string> {
  const response = await checked(fetch("/.well-known/oauth-protected-resource/mcp"));
  return ((await response.json()) as { resource: string }).resource;
}

function Copy({ name, text }: { name: string; text: string }): VNode | null {
  const [copied, setCopied] = useState(false);
  if (!isSecureContext) return null; // It has no clipboard.
  const copy = (): void => void navigator.clipboard.writeText(text).then(() => setCopied(true));
  return (
    <button onClick={copy} onBlur={() => setCopied(false)}>
      {copied ? "Copied" : "Copy"}
      <span class="unseen"> for {name}</span>
    </button>
  );
}

export function Connect(): VNode {
  return (
    <Section title="Connect an agent">
      <p>
        The client opens this console, where you agree to what it may do. Where the command{" "}
        <code>paddock</code> is installed, <code>paddock setup claude</code> is enough.
      </p>
      <Loaded from={useLoad(loadMcpUrl, [])}>
        {(url) => (
          <div class="snippets">
            {Object.entries(snippetsFor(url)).map(([name, { label, text }]) => (
              <div key={name} class="card sheet">
                <div class="heading">
                  <h3>{name}</h3>
                  <Copy name={name} text={text} />
                </div>
                <Output label={label} text={text} />
              </div>
            ))}
          </div>
        )}
      </Loaded>
    </Section>
  );
}
