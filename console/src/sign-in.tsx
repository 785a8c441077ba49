import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { call, checked, forgetKey, messageOf, route, savedKey, saveKey } from "./api";
import { useLoad } from "./hooks";
import { Field, valuesOf } from "./ui/controls";
import { Problem } from "./ui/display";

const [verifierName, keyIdName, whoName] = ["paddock-verifier", "paddock-key-id", "paddock-who"];

const wantedName = "paddock-wanted";

const base64url = (data: Uint8Array): string =>
  btoa(String.fromCharCode(...data))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");

async function beginWithProvider(workspace = ""): Promise<void> {
  const verifier = base64url(crypto.getRandomValues(new Uint8Array(48)));
  sessionStorage.setItem(verifierName, verifier);
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier));
  location.assign(
    `/auth/login?${new URLSearchParams({ challenge: base64url(new Uint8Array(digest)), workspace }).toString()}`,
  );
}

async function redeem(path: string, body: object): Promise<void> {
  const response = await checked(fetch(path, { method: "POST", body: JSON.stringify(body) }));
  const { key, id, person, workspace } = (await response.json()) as Record<
    "key" | "id" | "person" | "workspace",
    string
  >;
  // Anyone can send a link to their own account.
  const who = `${person}, in the workspace ${workspace}`;
  if (savedKey() && localStorage.getItem(whoName) !== who && !confirm(`Switch to ${who}?`)) return;
  localStorage.setItem(whoName, who);
  saveKey(key);
  localStorage.setItem(keyIdName, id);
}

/** Takes up what an invitation or the provider has put in the fragment, and goes back to the page that was wanted. */
export async function finishSignIn(): Promise<void> {
  const given = new URLSearchParams(location.hash.slice(1));
  const [invitation, code, error] = ["invitation", "code", "error"].map((name) => given.get(name));
  if (!invitation && !code && !error) return;
  history.replaceState(null, "", `/${sessionStorage.getItem(wantedName) ?? ""}`);
  sessionStorage.removeItem(wantedName);
  if (invitation) return redeem("/auth/invitation", { code: invitation });
  const verifier = sessionStorage.getItem(verifierName);
  sessionStorage.removeItem(verifierName);
  if (!verifier) throw new Error("This sign-in was not begun here.");
  if (error) throw new Error(error);
  await redeem("/auth/key", { code, verifier });
}

/** A key that the sign-in made ends with it. One that was pasted in does not. */
export async function signOut(): Promise<void> {
  const id = localStorage.getItem(keyIdName);
  localStorage.removeItem(keyIdName);
  if (id) await call("DELETE", route`/keys/${id}`).catch(() => undefined);
  forgetKey();
}

async function takeKey(key = ""): Promise<void> {
  await checked(
    fetch("/v1/workspaces", {
      headers: { Authorization: `Bearer ${key.trim()}`, "Paddock-Quiet": "true" },
    }),
  );
  localStorage.removeItem(keyIdName);
  localStorage.removeItem(whoName);
  saveKey(key.trim());
  sessionStorage.removeItem(wantedName);
  location.reload();
}

export function SignIn({ problem }: { problem: string }): VNode {
  const [error, setError] = useState(problem);
  useEffect(() => {
    if (location.hash.startsWith("#/")) sessionStorage.setItem(wantedName, location.hash);
    // A link that signs in may be opened in another tab.
    addEventListener("storage", () => savedKey() && location.reload());
  }, []);
  const hasProvider = useLoad(async () => (await fetch("/auth")).ok, []).data;
  const submit = (name: string, run: (value?: string) => Promise<void>) => (event: Event) => {
    event.preventDefault();
    run(valuesOf(event.currentTarget as HTMLFormElement)[name]).catch((failure: unknown) =>
      setError(messageOf(failure)),
    );
  };
  return (
    <main class="card gate">
      <h1 class="brand">
        <img src="/console/icon.svg" alt="" /> Paddock
      </h1>
      {location.hash.startsWith("#/authorize/") && <p>Sign in first, to connect your client.</p>}
      <Problem>{error}</Problem>
      {savedKey() && (
        <p>
          <a href="/">Go on as you were</a>
        </p>
      )}
      {hasProvider && (
        <form onSubmit={submit("workspace", beginWithProvider)}>
          {error.includes("workspace") && <Field label="Workspace" name="workspace" />}
          <button class="primary">Sign in with your company account</button>
        </form>
      )}
      <p>
        Run <code>paddock console</code> for a link that signs you in, or use an API key.
      </p>
      <form onSubmit={submit("key", takeKey)}>
        <Field label="API key" name="key" kind="secret" required />
        <button class={hasProvider ? "" : "primary"}>Sign in</button>
      </form>
    </main>
  );
}
