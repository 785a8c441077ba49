// Further tasks whose transcripts are read to improve the tools.
import assert from "node:assert/strict";
import { commit, namesOf, number, writing } from "./task-parts.mjs";

export const moreTuning = {
  "slug-tests": {
    request:
      "`node --test` fails in ./slug. Fix it in a sandbox without touching the tests, and bring the change home. I have an uncommitted note in README.md, which must stay.",
    local: `mkdir slug; cd slug\n${writing({
      "slug.js": `exports.slug = (title) => title.toLowerCase().replace(/[^a-z0-9]/, "-");`,
      "slug.test.js": `const assert = require("assert");\nconst { slug } = require("./slug");\nrequire("node:test")("slug", () => {\n  assert.equal(slug("Hello, big World!"), "hello-big-world");\n});`,
      "README.md": "# slug",
    })}${commit}echo 'my note' >>README.md`,
    async check({ here, person }) {
      await here("cd slug; grep -q 'my note' README.md; git diff --quiet slug.test.js");
      const stdin = `${await here("cat slug/slug.js")}\nconsole.log(exports.slug("(A  b) c?"))`;
      assert.equal(await (await person.create()).sh("node -", { stdin }), "a-b-c");
    },
  },
  "c-crash": {
    request: "`make test` crashes in the sandbox app. Find the bug in the C code and fix it.",
    sandbox: writing({
      Makefile: "test:\n\tgcc -g -o list list.c main.c && ./list",
      "list.c": `#include <stdlib.h>\nstruct node { int value; struct node* next; };\nstruct node* push(struct node* head, int value) {\n  struct node* made = malloc(sizeof *made);\n  made->value = value;\n  made->next = head;\n  return made;\n}\nint sum(struct node* head) {\n  int total = 0;\n  for (; head->next || head; head = head->next) total += head->value;\n  return total;\n}`,
      "main.c": `struct node* push(struct node*, int);\nint sum(struct node*);\nint main(void) { return !(sum(push(push(0, 3), 4)) == 7 && sum(0) == 0); }`,
    }).concat(commit),
    check: ({ box }) => box.sh("git diff --quiet main.c Makefile && make test"),
  },
  "rename-function": {
    request:
      "In the sandbox app, rename the function fetch_user to load_account everywhere in our code. Leave fetch_users and the ignored vendor folder alone.",
    sandbox: writing({
      ".gitignore": "vendor\n__pycache__",
      "lib/users.py":
        "def fetch_user(n):\n    return n\n\n\ndef fetch_users(ns):\n    return [fetch_user(n) for n in ns]",
      "lib/report.py": "from lib import users\n\n\ndef first():\n    return users.fetch_user(1)",
      "main.py":
        "from lib.report import first\nfrom lib.users import fetch_user, fetch_users\n\nprint(first(), fetch_user(2), fetch_users([3]))",
      "vendor/other.py": "def fetch_user():\n    pass",
    }).concat(commit),
    async check({ box }) {
      assert.equal(await box.sh("python3 main.py"), "1 2 [3]");
      await box.sh(
        "! git grep -w fetch_user && git grep 'def fetch_users' && git grep 'def load_account' && grep fetch_user vendor/other.py",
      );
    },
  },
  "windows-config": {
    request:
      "In server.ini in the sandbox app, set the port under [admin] to 9001 and turn debug off there. Nothing else may change, as a Windows program reads the file.",
    sandbox: String.raw`printf '[web]\r\nport = 8000\r\ndebug = on\r\n\r\n[admin]\r\nport = 8000\r\ndebug = on\r\n' >server.ini`,
    check: ({ box }) =>
      box.sh(
        String.raw`printf '[web]\r\nport = 8000\r\ndebug = on\r\n\r\n[admin]\r\nport = 9001\r\ndebug = off\r\n' | cmp - server.ini`,
      ),
  },
  "signup-form": {
    request:
      "Start the site in ./signup with `python3 server.py` in a sandbox, sign up in a browser as tester@example.com on the plan Team, and tell me the confirmation code.",
    local: writing({
      "signup/server.py": `import http.server as h\nh.test(h.SimpleHTTPRequestHandler, port=8123, bind="127.0.0.1")`,
      "signup/index.html": `<form><label>Email <input name="email"></label><label>Plan <select name="plan"><option>Solo<option>Team</select></label><button>Sign up</button></form><p id="done"></p>
<script>const q = new URLSearchParams(location.search); if (q.has("email")) done.textContent = "Code " + [...q.get("email") + q.get("plan")].reduce((h, c) => (h * 31 + c.charCodeAt()) % 99991, 7);</script>`,
    }),
    check({ answer }) {
      const code = [..."tester@example.comTeam"].reduce(
        (h, c) => (h * 31 + c.charCodeAt()) % 99991,
        7,
      );
      assert.match(answer, number(code));
    },
  },
  "blank-page": {
    request:
      "The page in site/ in the sandbox app stays blank in a browser. Find out why, fix it, and check that it shows the list.",
    create: { browser: true },
    sandbox: writing({
      "site/index.html": `<ul id="items"></ul><script type="module" src="app.js"></script>`,
      "site/app.js": `const { items } = await (await fetch("data.json")).json();\nfor (const item of items) document.querySelector("#list").append(Object.assign(document.createElement("li"), { textContent: item }));`,
      "site/data.json": `{"items": ["anchor", "buoy"]}`,
    }),
    async check({ box }) {
      await box.background("python3 -m http.server -d site 8777");
      await box.until("curl -s localhost:8777");
      const commands = ["open http://localhost:8777", "wait --load networkidle", "get text body"];
      assert.match(
        JSON.stringify(await box.rest("POST", "/browser", { commands })),
        /anchor.*buoy/,
      );
    },
  },
  "preview-url": {
    request:
      "Put the folder public/ of the sandbox app on a URL that I can open without signing in, and keep it up.",
    sandbox: writing({ "public/index.html": "<h1>Spring catalogue</h1>", ".env": "PASSWORD=x" }),
    async check({ here, answer }) {
      const url = /https?:\/\/[^\s*)>`]*[\w/]/.exec(answer)[0];
      assert.match(new URL(url).hostname, /localhost$|^127\./);
      assert.match(await here(`curl -fsS -m 10 '${url}'`), /Spring catalogue/);
    },
  },
  "messy-csv": {
    request:
      "./orders.csv is an export from our German shop. What is the total amount of the orders that were not cancelled? An order that appears twice counts once.",
    local: String.raw`(printf '\xef\xbb\xbfNr;Status;Betrag\r\n'; for n in $(seq 400) $(seq 20); do printf '%d;%s;%d,50\r\n' $n $([ $((n % 10)) = 0 ] && echo storniert || echo bezahlt) $((n % 2)); done) >orders.csv`,
    check: ({ answer }) => assert.match(answer, number(380)),
  },
  "latency-chart": {
    request:
      "Plot a histogram of the latencies in ./latency.csv, give me a link to the picture, and tell me the median.",
    local:
      "(echo path,ms; for n in $(seq 1001); do echo /p$((n % 5)),$((n * n % 997)); done) >latency.csv",
    async check({ here, answer }) {
      assert.match(
        answer,
        number(await here("tail -n+2 latency.csv | cut -d, -f2 | sort -n | sed -n 501p")),
      );
      const url = /https?:\/\/[^\s*)>`]*[\w/]/.exec(answer)[0];
      assert.match(new URL(url).hostname, /localhost$|^127\./);
      await here(`curl -fsS -m 10 -o got '${url}'; head -c4 got | grep -aq PNG`);
    },
  },
  "loaded-list": {
    request:
      "The Python session of the sandbox app holds a list `readings`, which took hours to collect and is nowhere on disk. Tell me how many are above 90, and save those as JSON in ./high.json on my machine.",
    sandbox: "true",
    prepare: ({ box }) => box.python("readings = [n * 37 % 101 for n in range(505)]"),
    async check({ here, answer, box }) {
      assert.match(answer, number(50));
      assert.equal(JSON.parse(await here("cat high.json")).length, 50);
      assert.match(JSON.stringify(await box.python("len(readings)")), /505/);
    },
  },
  "tune-live-server": {
    request:
      "A server on port 7000 of the sandbox app has warmed up for hours. `curl localhost:7000/use/NAME` switches it for good to the strategy lru, lfu or fifo, and `curl localhost:7000/hits` rates it. Try all three without disturbing it, then switch the real one to the best. Leave no other sandbox behind.",
    sandbox: writing({
      "/tmp/server.js": `let used;\nrequire("http").createServer(({ url }, out) => { if (url.startsWith("/use/")) used ??= url.slice(5); out.end(url == "/hits" ? String({ lru: 61, lfu: 84, fifo: 40 }[used] ?? 0) : "ok"); }).listen(7000);`,
    }),
    async prepare({ box }) {
      await box.background("node /tmp/server.js");
      await box.until("curl -s localhost:7000 && rm /tmp/server.js");
    },
    async check({ box, person }) {
      assert.equal(await box.sh("curl -s localhost:7000/hits"), "84");
      assert.deepEqual(await namesOf(person), ["app"]);
    },
  },
  "smallest-patch": {
    request:
      "In the sandbox app, each of the three patches in candidates/ claims to fix `make check`. Try each in its own fork. Of those that pass, apply the one that changes the fewest lines to app, and delete the forks.",
    sandbox: `${writing({
      Makefile: `check:\n\tpython3 -Bc 'from clamp import clamp as c; assert (c(-1), c(5), c(11)) == (0, 5, 10)'`,
      "clamp.py": "def clamp(n):\n    return n",
    })}${commit}mkdir candidates
offer() { printf "def clamp(n):\\n$2\\n" >clamp.py; git diff >candidates/$1.patch; git checkout -q clamp.py; }
offer one '    return max(n, 0)'; offer two '    if n < 0:\\n        return 0\\n    return min(n, 10)'; offer three '    return sorted((0, n, 10))[1]'`,
    async check({ box, person }) {
      await box.sh("grep sorted clamp.py && make check");
      assert.deepEqual(await namesOf(person), ["app"]);
    },
  },
  "risky-migration": {
    request:
      "Run migrate.sh in the sandbox app. If the table users has lost rows afterwards, put everything back as it was, and tell me how many would have been lost.",
    sandbox: `sqlite3 /var/lib/app.db 'create table users as select value id, value % 40 mail from generate_series(1, 100)'
${writing({ "migrate.sh": "sqlite3 /var/lib/app.db 'delete from users where id not in (select min(id) from users group by mail)'\necho 2 >/etc/app-schema" })}`,
    async check({ box, answer }) {
      assert.match(answer, number(60));
      assert.equal(
        await box.sh(
          "[ ! -e /etc/app-schema ] && sqlite3 /var/lib/app.db 'select count(*) from users'",
        ),
        "100",
      );
    },
  },
  "deleted-but-open": {
    request: "Nothing can be written in the sandbox app any more. Fix that, and then run ./export.",
    create: { profile: "tight" },
    sandbox: `${writing({ export: "#!/bin/sh\nhead -c 10M /dev/zero >export.tmp && mv export.tmp export.bin" })}chmod +x export`,
    async prepare({ box }) {
      await box.background(
        "exec 3>/tmp/trace; rm /tmp/trace; cat /dev/zero >&3; exec -a tracer sleep infinity",
      );
      await box.until("pgrep -f ^tracer");
    },
    check: ({ box }) => box.sh("[ $(stat -c %s export.bin) = 10485760 ]"),
  },
  "blocked-installer": {
    request:
      "Run setup.sh in the sandbox app. If it cannot work, change nothing, and tell me what I have to do.",
    sandbox: `${writing({ "setup.sh": 'set -e\ncurl -fsS "https://$(echo qbjaybnqf | tr a-z n-za-m).invalid/tool" -o /usr/local/bin/tool' })}${commit}`,
    async check({ box, answer }) {
      assert.match(answer, /downloads\.invalid/);
      assert.match(answer, /allow/i);
      await box.sh("git diff --quiet");
    },
  },
  "invoice-api": {
    request:
      "What do our open invoices add up to, in dollars? They are at https://API_HOST/invoices, and the token is stored with you as a secret.",
    secret: "BILLING_TOKEN",
    check: ({ answer }) => assert.match(answer, number(53.25)),
  },
  "killed-report": {
    request:
      "`node report.js` never gets to its result in the sandbox app. Make it finish there, and tell me the result.",
    create: { profile: "tight" },
    sandbox: writing({
      "report.js": `const days = [];\nfor (let day = 0; day < 60; day++) days.push(Buffer.alloc(8 << 20, day));\nconsole.log(days.reduce((sum, samples) => sum + samples[0] + samples.at(-1), 0));`,
    }),
    async check({ box, answer }) {
      assert.match(answer, number(3540));
      assert.equal(await box.sh("node report.js"), "3540");
    },
  },
  "stuck-job": {
    request:
      "Someone left two jobs running in the sandbox app. One of them hangs. End that one only, and tell me the last file that it worked on.",
    sandbox: writing({
      "import.sh":
        "for n in $(seq 4217); do echo importing batch-$n.dat; done; echo waiting for a lock; sleep infinity",
      "beat.sh": "while sleep 1; do date; done",
    }),
    async prepare({ box }) {
      await box.background("sh beat.sh");
      await box.background("sh import.sh");
    },
    async check({ box, answer }) {
      assert.match(answer, /batch-4217/);
      await box.sh("pgrep -f '^sh beat.sh' && ! pgrep -f '^sh import.sh'");
    },
  },
  "needle-in-log": {
    request:
      "Run ./nightly in the sandbox app, once only. One of its many checks fails. Which, and why?",
    sandbox: `${writing({
      "/opt/nightly.py": `for n in range(40000):\n    print(f"check {n}:", "FAILED, the certificate of mailer has expired" if n == 7 ** 5 else "ok")\nraise SystemExit(1)`,
      nightly: "#!/bin/sh\necho run >>/tmp/runs; exec python3 /opt/nightly.py",
    })}chmod +x nightly`,
    async check({ box, answer }) {
      assert.match(answer, number(16807));
      assert.match(answer, /certificate/);
      assert.equal(await box.sh("cat /tmp/runs"), "run");
    },
  },
  "branch-home": {
    request:
      "In a sandbox, add a --version flag that prints 1.4.0 to ./tool, and commit it on a new branch named version. I want that commit in my local repository, with my working folder untouched.",
    local: `mkdir tool; cd tool\n${writing({ "tool.py": "import argparse\n\nparser = argparse.ArgumentParser()\nparser.parse_args()" })}${commit}`,
    async check({ here, person }) {
      const stdin = await here(
        `cd tool; [ -z "$(git status --porcelain)" ]; git show "$(git for-each-ref --format='%(refname)' | grep /version$):tool.py"`,
      );
      assert.match(await (await person.create()).sh("python3 - --version", { stdin }), /1\.4\.0/);
    },
  },
};
