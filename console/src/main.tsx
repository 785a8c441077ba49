import { render, type VNode } from "preact";
import "@xterm/xterm/css/xterm.css";
import "./style.css";
import { get, messageOf, savedKey } from "./api";
import { useLoad, usePath } from "./hooks";
import type { Me } from "./model";
import { Activity } from "./pages/activity";
import { Connections, finishConnectionSignIn } from "./pages/connections";
import { Fetches, loadFetches } from "./pages/fetches";
import { History } from "./pages/history";
import { Hosts } from "./pages/hosts";
import { Keys } from "./pages/keys";
import { Sandboxes } from "./pages/sandboxes";
import { Secrets } from "./pages/secrets";
import { Skills } from "./pages/skills";
import { Usage } from "./pages/usage";
import { SandboxPage } from "./sandbox/page";
import { finishSignIn, SignIn, signOut } from "./sign-in";
import { Action, Answers } from "./ui/controls";
import { Empty, Loaded } from "./ui/display";

const pages: Record<string, (props: { me: Me }) => VNode> = {
  Activity,
  Sandboxes,
  History,
  Fetches,
  Connections,
  Secrets,
  Skills,
  Hosts,
  Keys,
  Usage,
};

function Shell({ me }: { me: Me }): VNode {
  const [first = "activity", sandbox, tab] = usePath();
  const waiting = useLoad(loadFetches, [], 3000).data?.length;
  const Current = Object.entries(pages).find(([name]) => name.toLowerCase() === first)?.[1];
  return (
    <div class="shell">
      <button class="skip" onClick={() => document.querySelector("main")?.focus()}>
        Skip to the page
      </button>
      <aside>
        <a class="brand" href="#/">
          <img src="/console/icon.svg" alt="" /> Paddock
        </a>
        <nav aria-label="Pages">
          {Object.keys(pages).map((name) => (
            <a
              key={name}
              href={`#/${name.toLowerCase()}`}
              aria-current={name.toLowerCase() === first ? "page" : undefined}
            >
              {name}
              {name === "Fetches" && waiting ? <span class="count">{waiting}</span> : null}
            </a>
          ))}
        </nav>
        <footer>
          <span>
            {me.person}
            <small>
              {me.workspace} · {me.scope}
            </small>
          </span>
          <Action label="Sign out" run={signOut} />
        </footer>
      </aside>
      <main tabIndex={-1}>
        {first === "sandboxes" && sandbox ? (
          <SandboxPage key={sandbox} reference={sandbox} tab={tab} />
        ) : Current ? (
          <Current me={me} />
        ) : (
          <Empty title="There is no such page">Choose one from the menu.</Empty>
        )}
      </main>
      <Answers />
    </div>
  );
}

function App(): VNode {
  const me = useLoad(
    (last?: Me) => (last ? Promise.resolve(last) : get<Me>("/workspaces")),
    [],
    2000,
  );
  return <Loaded from={me}>{(data) => <Shell me={data} />}</Loaded>;
}

async function start(): Promise<void> {
  let problem = "";
  try {
    await finishSignIn();
    await finishConnectionSignIn();
  } catch (error) {
    problem = messageOf(error);
  }
  render(savedKey() && !problem ? <App /> : <SignIn problem={problem} />, document.body);
}

// A link that is pasted into an open tab changes only the fragment.
addEventListener("hashchange", () => {
  if (location.hash.startsWith("#invitation=")) location.reload();
});
void start();
