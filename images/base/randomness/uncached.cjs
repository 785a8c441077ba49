// Node draws random UUIDs and integers from pools that it fills ahead. A fork of the sandbox would
// give the same ones as its parent, so these versions use no pool.
"use strict";
const crypto = require("node:crypto");

// Take back what the `node` program has added to load this.
const added = `--require ${__filename}`;
if (process.env.NODE_OPTIONS === added) delete process.env.NODE_OPTIONS;
else if (process.env.NODE_OPTIONS?.startsWith(`${added} `))
  process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.slice(added.length + 1);

const pooled = { randomInt: crypto.randomInt, randomUUID: crypto.randomUUID };
const { randomBytes } = crypto;

crypto.randomUUID = function randomUUID(options) {
  if (options !== undefined) pooled.randomUUID(options); // For its errors.
  return pooled.randomUUID({ disableEntropyCache: true });
};

const web = Object.getPrototypeOf(crypto.webcrypto);
web.randomUUID = function randomUUID() {
  return pooled.randomUUID({ disableEntropyCache: true });
};

crypto.randomInt = function randomInt(...given) {
  const [min, max, done] =
    given[1] === undefined || typeof given[1] === "function" ? [0, ...given] : given;
  pooled.randomInt(min, max, typeof done === "function" ? undefined : done); // For its errors.
  const range = max - min;
  const fair = 2 ** 48 - (2 ** 48 % range);
  let drawn;
  do drawn = randomBytes(6).readUIntBE(0, 6);
  while (drawn >= fair);
  if (done === undefined) return min + (drawn % range);
  process.nextTick(done, undefined, min + (drawn % range));
};
