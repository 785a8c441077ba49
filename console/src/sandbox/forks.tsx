// The tree of a sandbox's forks and checkpoints.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, route } from "../api";
import { useLoad } from "../hooks";
import { loadFleet, type Sandbox } from "../model";
import { Ask, Field } from "../ui/controls";
import { Loaded, Status } from "../ui/display";
import { Diff } from "./diff";

export function ForkButton({
  sandbox,
  checkpoint,
}: {
  sandbox: Sandbox;
  checkpoint?: string;
}): VNode {
  return (
    <Ask
      label="Fork"
      title={`Fork ${sandbox.name}${checkpoint ? ` at ${checkpoint}` : ""}`}
      run={async (values) => {
        await call("POST", route`/sandboxes/${sandbox.id}/fork`, { ...values, checkpoint });
        location.hash = `#/sandboxes/${sandbox.id}/forks`;
      }}
    >
      <Field label="Name" name="name" hint="Made up if you leave it empty." />
      <Field label="How many" name="count" kind="number" value="1" />
    </Ask>
  );
}

interface Family {
  all: Sandbox[];
  here: Sandbox;
  against?: string;
  compare: (against?: string) => void;
}

function Compare({ family, against }: { family: Family; against: string }): VNode {
  const chosen = family.against === against;
  return (
    <button aria-pressed={chosen} onClick={() => family.compare(chosen ? undefined : against)}>
      Compare
    </button>
  );
}

function Branches({
  family,
  parent,
  checkpoint,
}: {
  family: Family;
  parent: string;
  checkpoint?: string;
}): VNode {
  const [shown, setShown] = useState(30);
  const forks = family.all.filter(
    (one) => one.parent === parent && one.parent_checkpoint === checkpoint,
  );
  const visible = forks.filter(({ id }, index) => index < shown || id === family.here.id);
  return (
    <>
      {visible.map((fork) => (
        <Member key={fork.id} family={family} sandbox={fork} />
      ))}
      {forks.length > visible.length && (
        <li>
          <div>
            <button onClick={() => setShown(shown + 100)}>
              {forks.length - visible.length} more
            </button>
          </div>
        </li>
      )}
    </>
  );
}

function Checkpoint({
  family,
  sandbox,
  name,
}: {
  family: Family;
  sandbox: Sandbox;
  name: string;
}): VNode {
  const path = route`/sandboxes/${sandbox.id}/checkpoints/${name}`;
  return (
    <li>
      <div class="checkpoint" role="group" aria-label={`Checkpoint ${name}`}>
        <span>
          {name} <small>checkpoint</small>
        </span>
        {sandbox.id === family.here.id && (
          <span class="actions">
            <Compare family={family} against={name} />
            <ForkButton sandbox={sandbox} checkpoint={name} />
            <Ask
              label="Restore"
              title={`Go back to ${name}?`}
              run={() => call("POST", `${path}/restore`)}
            >
              <p>All that {sandbox.name} has done since is lost.</p>
            </Ask>
            <Ask
              label="Delete"
              title={`Delete the checkpoint ${name}?`}
              tone="danger"
              run={() => call("DELETE", path)}
            >
              <p>Forks of it live on.</p>
            </Ask>
          </span>
        )}
      </div>
      <ul>
        <Branches family={family} parent={sandbox.id} checkpoint={name} />
      </ul>
    </li>
  );
}

function Member({ family, sandbox }: { family: Family; sandbox: Sandbox }): VNode {
  const isHere = sandbox.id === family.here.id;
  return (
    <li>
      <div role="group" aria-label={sandbox.name} aria-current={isHere}>
        <span>
          <a href={`#/sandboxes/${sandbox.id}/forks`}>{sandbox.name}</a>{" "}
          <Status>{sandbox.status}</Status>
        </span>
        {!isHere && (
          <span class="actions">
            <Compare family={family} against={sandbox.name} />
          </span>
        )}
      </div>
      <ul>
        {sandbox.checkpoints?.map((name) => (
          <Checkpoint key={name} family={family} sandbox={sandbox} name={name} />
        ))}
        <Branches family={family} parent={sandbox.id} />
      </ul>
    </li>
  );
}

function Tree({ family }: { family: Family }): VNode {
  const byId = new Map(family.all.map((one) => [one.id, one]));
  let top = family.here;
  for (let next: Sandbox | undefined = top; next; next = byId.get(next.parent ?? "")) top = next;
  return (
    <ul class="card tree" aria-label="Forks and checkpoints">
      {top.parent ? (
        <li>
          <div>
            <small>a deleted sandbox</small>
          </div>
          <ul>
            <Branches family={family} parent={top.parent} />
          </ul>
        </li>
      ) : (
        <Member family={family} sandbox={top} />
      )}
    </ul>
  );
}

export function Forks({ sandbox }: { sandbox: Sandbox }): VNode {
  const [against, compare] = useState<string>();
  const fleet = useLoad(loadFleet, [], 3000);
  return (
    <>
      <Loaded from={fleet}>
        {({ sandboxes }) => <Tree family={{ all: sandboxes, here: sandbox, against, compare }} />}
      </Loaded>
      <Diff key={against} sandbox={sandbox} against={against} />
    </>
  );
}
