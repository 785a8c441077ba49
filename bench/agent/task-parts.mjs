// A script that writes these files.
export const writing = (files) =>
  Object.entries(files)
    .map(
      ([name, text]) => `mkdir -p "$(dirname '${name}')"; cat >'${name}' <<'END'\n${text}\nEND\n`,
    )
    .join("");

export const commit =
  "git init -q; git add -A; git -c user.name=test -c user.email=test@localhost commit -qm first\n";

// A script that runs this Python with a seeded `random`.
export const python = (code) => `python3 - <<'END'\nimport random\nrandom.seed(7)\n${code}\nEND\n`;

// Matches a number in an answer, with or without separators of thousands.
export const number = (value) =>
  new RegExp(
    `(?<![\\d.])${String(value)
      .replace(".", "\\.")
      .replace(/\B(?=(\d{3})+\b)/g, ",?")}(?!\\d)`,
  );

export const namesOf = async (person) => (await person.list()).map(({ name }) => name).sort();
