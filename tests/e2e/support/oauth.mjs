// A real OpenID provider on loopback, and a person with a browser.
import http from "node:http";
import { exportJWK, generateKeyPair } from "jose";
import Provider from "oidc-provider";
import { listen, run } from "./wait.mjs";

export async function startProvider(configuration) {
  const server = http.createServer();
  const issuer = `http://127.0.0.1:${await listen(server)}`;
  const { privateKey } = await generateKeyPair("RS256", { extractable: true });
  const provider = new Provider(issuer, {
    jwks: { keys: [await exportJWK(privateKey)] },
    cookies: { keys: ["test"] },
    claims: { email: ["email", "email_verified"] },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: sub, email_verified: !sub.startsWith("unverified") }),
    }),
    ...configuration,
  });
  server.on("request", provider.callback());
  return provider;
}

// Follows redirects and submits each page's form, as `login`. Gives the last page.
export async function browse(url, login) {
  const cookies = new Map();
  for (let body; ;) {
    const cookie = [...cookies].map((pair) => pair.join("=")).join("; ");
    const response = await fetch(url, {
      method: body ? "POST" : "GET",
      body,
      headers: { cookie },
      redirect: "manual",
    });
    for (const line of response.headers.getSetCookie())
      cookies.set(.../^([^=]*)=([^;]*)/.exec(line).slice(1));
    const page = await response.text();
    const action = /<form[^>]*action="([^"]*)"/.exec(page)?.[1];
    const next = response.headers.get("Location") ?? action;
    if (!next || response.status >= 400) return page;
    const fields = [...page.matchAll(/<input type="hidden" name="(\w+)" value="([^"]*)"/g)].map(
      (match) => match.slice(1),
    );
    body = action && new URLSearchParams([...fields, ["login", login], ["password", "any"]]);
    url = new URL(next, url);
  }
}

// Runs a `paddock` command, and opens the URL that it shows.
export function signIn(gateway, args, login, env = {}) {
  const onStart = (child) =>
    child.stderr.on("data", (text) => {
      const url = /^http\S+$/m.exec(text)?.[0];
      if (url)
        browse(url, login).then(
          (page) => /close this page|Success/.test(page) || child.kill(),
          () => child.kill(),
        );
    });
  return run(gateway.binary, args, { env: { ...gateway.env, ...env }, onStart });
}
