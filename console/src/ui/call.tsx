// One call, with its arguments and its result.
import type { VNode } from "preact";
import { call, get, route } from "../api";
import { duration } from "../format";
import { useLoad } from "../hooks";
import type { Picture } from "../model";
import { Action } from "./controls";
import { Facts, Loaded, Moment, Output, Pictures, Status } from "./display";

export interface Call {
  id: string;
  operation: string;
  person: string;
  sandbox?: string;
  sandbox_id?: string;
  gist?: string;
  started_at: string;
  duration_ms: number;
  outcome?: string;
}

type Content = Record<string, unknown>;

interface WholeCall extends Call {
  arguments: Content;
  result?: Content;
  images?: Picture[];
}

export const statusOf = ({ outcome = "working" }: Call): string => outcome.split(":")[0] ?? "";

const texts: Record<string, string> = {
  command: "Command",
  code: "Code",
  content: "Content",
  stdout: "Output",
  stderr: "Errors",
  result: "Value",
  error: "Error",
  patch: "Patch",
  text: "Text",
  note: "Note",
};

/** Long texts stand alone, and the rest as JSON. */
function Parts({
  content = {},
  label,
  follow,
}: {
  content?: Content;
  label: string;
  follow?: boolean;
}): VNode {
  const entries = Object.entries(content).filter(
    ([name]) => !["sandbox", "duration_ms"].includes(name),
  );
  const rest = entries.filter(([name, value]) => !(name in texts && typeof value === "string"));
  return (
    <>
      {Object.entries(texts).map(([name, heading]) => {
        const text = content[name];
        return (
          typeof text === "string" && (
            <Output key={name} label={heading} text={text} follow={follow} />
          )
        );
      })}
      {rest.length > 0 && (
        <details open={rest.length === entries.length}>
          <summary>{label}</summary>
          <pre tabIndex={0}>{JSON.stringify(Object.fromEntries(rest), null, 2)}</pre>
        </details>
      )}
    </>
  );
}

export function CallDetail({ id, outcome }: Call): VNode {
  const loading = useLoad(
    (_: WholeCall | undefined, signal) => get<WholeCall>(route`/activity/${id}`, {}, signal),
    [id, outcome],
    outcome ? Infinity : 400,
  );
  return (
    <article class="card detail" aria-label="The call" tabIndex={0}>
      <Loaded from={loading}>
        {(shown) => (
          <>
            <header class="heading">
              <h2>
                <code>{shown.operation}</code>
              </h2>
              <div class="actions">
                <Status>{statusOf(shown)}</Status>
                {!shown.outcome && (
                  <Action
                    label="Stop the call"
                    tone="danger"
                    run={() => call("POST", route`/activity/${shown.id}/cancel`)}
                  />
                )}
              </div>
            </header>
            <Facts
              facts={{
                Sandbox: shown.sandbox_id ? (
                  <a href={`#/sandboxes/${shown.sandbox_id}`}>{shown.sandbox}</a>
                ) : (
                  shown.sandbox
                ),
                By: shown.person,
                Began: <Moment at={shown.started_at} />,
                Took: duration(shown.duration_ms),
              }}
            />
            <Parts content={shown.arguments} label="Arguments" />
            <Pictures images={shown.images} label="A picture that the call gave" />
            <Parts content={shown.result} label="Result" follow={!shown.outcome} />
          </>
        )}
      </Loaded>
    </article>
  );
}
