// Servers on loopback, which sandboxes know as host.paddock.internal.
import fs from "node:fs";
import https from "node:https";
import path from "node:path";
import { listen } from "./wait.mjs";

export const outside = "host.paddock.internal";

// Gives a key and a certificate for that name. The gateway trusts it if it starts afterwards.
export async function certificate(gateway, { trusted = true, name = outside, more = "" } = {}) {
  const folder = gateway.scratch();
  await gateway.shell(
    `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -days 2 -subj /CN=test -addext subjectAltName=DNS:${name},IP:127.0.0.1${more} 2>/dev/null`,
    folder,
  );
  if (trusted) gateway.env.SSL_CERT_FILE = path.join(folder, "cert.pem");
  const read = (file) => fs.readFileSync(path.join(folder, file), "utf8");
  return { key: read("key.pem"), cert: read("cert.pem") };
}

// Gives its host and port.
export async function secureServer(credentials, handler) {
  return `${outside}:${await listen(https.createServer(credentials, handler))}`;
}

// The password of Basic credentials, or a bearer token.
export function credentialOf({ headers: { authorization = "" } }) {
  const [scheme, value] = authorization.split(" ");
  return scheme === "Basic" ? Buffer.from(value, "base64").toString().split(":")[1] : value;
}
