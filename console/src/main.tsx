import { render, type VNode } from "preact";
import { useState } from "preact/hooks";
import "@xterm/xterm/css/xterm.css";
import "./style.css";
import { get, messageOf, savedKey, unreachable } from "./api";
import { Consent } from "./consent";
import { useLoad, usePath } from "./hooks";
import type { Me } from "./model";
import { Activity } from "./pages/activity";
import { Connections, finishConnectionSignIn } from "./pages/connections";
import { Audit } from "./pages/audit";
import { Environments } from "./pages/environments";
import { Fetches, loadFetches } from "./pages/fetches";
import { Images } from "./images/page";
import { People } from "./pages/people";
import { Volumes } from "./pages/volumes";
import { Webhooks } from "./pages/webhooks";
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
  Images,
  Volumes,
  Environments,
  Secrets,
  Connections,
  Skills,
  People,
  Keys,
  Hosts,
  Webhooks,
  Audit,
  Usage,
};

function Shell({ me }: { me: Me }): VNode {
  const [first = "activity", sandbox, tab] = usePath();
  // This is also how a page that loads nothing more learns that the gateway has gone.
  const fetches = useLoad(() => loadFetches(AbortSignal.timeout(15_000)), [], 3000);
  const waiting = fetches.data?.length;
  const [menuIsOpen, openMenu] = useState(false);
  const Current = Object.entries(pages).find(([name]) => name.toLowerCase() === first)?.[1];
  return (
    <div class="shell">
      <button class="skip" onClick={() => document.querySelector("main")?.focus()}>
        Skip to the page
      </button>
      <aside class={menuIsOpen ? "open" : ""}>
        <a class="brand" href="#/">
          <img src="/console/icon.svg" alt="" /> Paddock
        </a>
        <button class="menu" aria-expanded={menuIsOpen} onClick={() => openMenu(!menuIsOpen)}>
          Menu {waiting ? <span class="count">{waiting}</span> : null}
        </button>
        <nav aria-label="Pages" onClick={() => openMenu(false)}>
          {Object.keys(pages)
            .filter((name) => name !== "Webhooks" || me.scope === "admin")
            .map((name) => (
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
        {fetches.error === unreachable && (
          <p class="problem away" role="alert">
            {unreachable} What you see may be out of date. What you have typed is kept, and the page
            goes on when it is back.
          </p>
        )}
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
  const [first, request] = usePath();
  const me = useLoad(
    (last?: Me) => (last ? Promise.resolve(last) : get<Me>("/workspaces")),
    [],
    2000,
  );
  if (first === "authorize" && request) return <Consent key={request} request={request} />;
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
