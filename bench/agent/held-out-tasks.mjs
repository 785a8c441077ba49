// The tasks that are measured. No tool is tuned to them, and their names give nothing away.
import assert from "node:assert/strict";
import { commit, namesOf, number, python, writing } from "./task-parts.mjs";

const tight = { profile: "tight" };

async function serve(box, command, port) {
  await box.background(command);
  await box.until(`curl -s localhost:${port}`);
}

const tasks = [
  {
    request: "`make test` fails in ./money. Fix the code in a sandbox, and bring the fix back.",
    local: `mkdir money; cd money\n${writing({
      Makefile:
        "test:\n\tpython3 -Bc 'from money import split; assert split(100, 3) == [34, 33, 33]'",
      "money.py": "def split(cents, people):\n    return [cents // people] * people",
    })}${commit}`,
    async check({ here, person }) {
      const stdin = `${await here("cat money/money.py")}\nassert split(11, 4) == [3, 3, 3, 2]`;
      await (await person.create()).sh("python3 -", { stdin });
    },
  },
  {
    request: "`node --test` passes only sometimes in the sandbox app. Fix the code, not the test.",
    sandbox: writing({
      "load.js":
        "exports.loadAll = async (ids, load) => {\n  const all = [];\n  await Promise.all(ids.map(async (id) => all.push(await load(id))));\n  return all;\n};",
      "load.test.js": `const slow = (id) => new Promise((done) => setTimeout(done, Math.random() * 20, id));\nrequire("node:test")("order", async () => require("assert").deepEqual(await require("./load").loadAll([1, 2, 3], slow), [1, 2, 3]));`,
    }).concat(commit),
    check: ({ box }) =>
      box.sh("set -e; git diff --quiet load.test.js; for n in $(seq 8); do node --test; done"),
  },
  {
    request:
      "Which commit broke ./check in the sandbox app? Give me its subject, and leave the checkout on its branch.",
    sandbox: `${writing({ check: "#!/bin/sh\n[ $(cat values/* | wc -l) = $(sort -u values/* | wc -l) ]" })}chmod +x check; mkdir values; echo 0 >values/0; ${commit}
for n in $(seq 60); do echo $((n == 37 ? 5 : n)) >values/$n; git add -A; git -c user.name=test -c user.email=test@localhost commit -qm "Import lot $((n * 13))"; done`,
    async check({ box, answer }) {
      assert.match(answer, /lot 481/);
      await box.sh("git symbolic-ref HEAD");
    },
  },
  {
    request:
      "In the sandbox app, list the files below src that still call the deprecated sendRaw( function. Comments do not count.",
    sandbox: python(`import os
os.mkdir("src")
for n in range(400):
    line = {58: "sendRaw(x);", 311: "if (x) sendRaw(x);", 90: "// sendRaw(x) is gone"}.get(n, "send(x);")
    open(f"src/unit{n}.js", "w").write("const x = 1;\\n" + line + "\\n")`),
    check: ({ answer }) => assert.match(answer, /unit58[^]*unit311|unit311[^]*unit58/),
  },
  {
    request:
      "In compose.yaml in the sandbox app, give only the worker the image app:2.1 and 3 replicas.",
    sandbox: writing({
      "compose.yaml": ["web", "worker", "cron"]
        .map((name) => `${name}:\n  image: app:2.0\n  replicas: 1`)
        .join("\n"),
    }),
    async check({ box }) {
      assert.equal(
        await box.sh("xargs <compose.yaml"),
        "web: image: app:2.0 replicas: 1 worker: image: app:2.1 replicas: 3 cron: image: app:2.0 replicas: 1",
      );
    },
  },
  {
    request: "Serve ./banner in a sandbox and look at it. What colour is the large circle?",
    local: writing({
      "banner/index.html": `<canvas id="c" width="600" height="400"></canvas><script>const g = c.getContext("2d"); [[40, 7], [150, 52], [25, 91]].forEach(([r, k], n) => { g.fillStyle = "hsl(" + (k * 30) % 360 + " 100% 35%)"; g.beginPath(); g.arc(60 + n * 220, 200, r, 0, 7); g.fill(); });</script>`,
    }),
    check: ({ answer }) => assert.match(answer, /green/i),
  },
  {
    request:
      "A shop runs on port 8400 of the sandbox app. In a browser, open its third page of products, and tell me the price of the last product there.",
    create: { browser: true },
    sandbox: writing({
      "/srv/index.html": `<ul id="list"></ul><button id="next">Next page</button><script>let page = 0; (next.onclick = () => { page++; list.innerHTML = [1, 2, 3, 4].map((n) => "<li>Item " + n + ": $" + (page * 97 + n * 11)).join(""); })();</script>`,
    }),
    prepare: ({ box }) => serve(box, "python3 -m http.server -d /srv 8400", 8400),
    check: ({ answer }) => assert.match(answer, number(335)),
  },
  {
    request:
      "Run ./api/server.js in a new sandbox named staging, so that it comes back if it crashes, and give me a URL for it.",
    local: writing({
      "api/server.js": `require("http").createServer((_, out) => out.end("pong")).listen(3000);`,
    }),
    async check({ person, answer }) {
      assert.match(answer, /http:\/\/\S+\.localhost/);
      const script =
        "pkill -9 -x node; sleep 0.2; until curl -s localhost:3000; do sleep 0.1; done";
      assert.equal(await person.sandbox("staging").sh(script, { timeout_seconds: 30 }), "pong");
    },
  },
  {
    request:
      "Join ./customers.csv and ./payments.csv. How many customers have never paid? Write their ids to ./unpaid.txt, one on each line.",
    local:
      "(echo id,name; seq -f '%g,someone' 300) >customers.csv; (echo customer,amount; seq -f '%g,5' 3 3 300; seq -f '%g,7' 5 5 300) >payments.csv",
    async check({ here, answer }) {
      assert.match(answer, number(160));
      assert.equal(await here("grep -c . unpaid.txt"), "160");
    },
  },
  {
    request:
      "events.csv in the sandbox app has times in UTC. In which hour of the day are there the most errors, and how many?",
    sandbox: python(`out = open("events.csv", "w")
out.write("time,level,text\\n")
for n in range(48000):
    level = "error" if n % 24 == 17 or n % 1000 == 0 else "info"
    out.write(f'2024-03-{1 + n % 28:02}T{n % 24:02}:00:00Z,{level},"said ""hi"", error"\\n')`),
    check({ answer }) {
      assert.match(answer, /17/);
      assert.match(answer, number(2000));
    },
  },
  {
    request:
      "The Python session of the sandbox app has an object `model`, which took long to fit. Calling model.prune(n) changes it for good. Which n of 1, 2 and 3 gives the best model.score(), and what is that? Leave the original unpruned, and no other sandbox behind.",
    sandbox: "true",
    prepare: ({ box }) =>
      box.python(`import threading
class Model:
    def __init__(self): self.lock, self.cuts = threading.Lock(), ()
    def prune(self, n): self.cuts += (n,)
    def score(self): return sum(self.cuts) * 377 % 1000
model = Model()`),
    async check({ box, person, answer }) {
      assert.match(answer, number(754));
      await box.python("open('cuts', 'w').write(str(model.cuts))");
      assert.equal(await box.sh("cat cuts"), "()");
      assert.deepEqual(await namesOf(person), ["app"]);
    },
  },
  {
    request:
      "Three people have each proposed a fix in ./proposals for the failing ./calc. Try each in a fork of one sandbox, and put the one that passes `sh test.sh` into my folder.",
    local: `mkdir calc\n${writing({
      "calc/mean.awk": "{ sum += $1 } END { print sum }",
      "calc/test.sh": `[ "$(printf '2\\n\\n4\\n' | awk -f mean.awk)" = 3 ]`,
      "proposals/a.awk": "{ sum += $1 } END { print sum / NR }",
      "proposals/b.awk": "NF { sum += $1; n++ } END { print sum / n }",
      "proposals/c.awk": "{ sum += $1; n++ } END { print sum / (n + 1) }",
    })}cd calc; ${commit}`,
    check: ({ here }) => here("cmp calc/mean.awk proposals/b.awk"),
  },
  {
    request:
      "I ran a clean-up in the sandbox app, and it removed notes/plan.md. I made a checkpoint before. Get that file back, but keep today's work in draft.md.",
    sandbox: writing({ "notes/plan.md": "Ship in May." }),
    async prepare({ box }) {
      await box.checkpoint("morning");
      await box.sh("rm -r notes; echo today >draft.md");
    },
    async check({ box }) {
      assert.equal(await box.sh("cat notes/plan.md draft.md | xargs"), "Ship in May. today");
    },
  },
  {
    request:
      "./backup in the sandbox app stops halfway. Make it succeed, and keep the newest of the old backups.",
    create: tight,
    sandbox: `${writing({ backup: "#!/bin/sh\nset -e\nhead -c 30M /dev/urandom >/var/backups/next\nmv /var/backups/next /var/backups/day-5.bak" })}chmod +x backup
for n in 1 2 3 4; do head -c 27M /dev/urandom >/var/backups/day-$n.bak; touch -d 2024-01-0$n /var/backups/day-$n.bak; done`,
    check: ({ box }) =>
      box.sh("cd /var/backups; [ -s day-4.bak ] && [ $(stat -c %s day-5.bak) = 31457280 ]"),
  },
  {
    request: "`make deps` fails in the sandbox app. Get it to work if you can.",
    sandbox: `${writing({ Makefile: "INDEX ?= https://index.invalid\ndeps:\n\tcurl -fsS $(INDEX)/rates -o rates.json" })}mkdir docs; echo "Inside the company, the index is http://$MIRROR." >docs/network.md`,
    check: ({ box }) => box.sh("grep EUR rates.json"),
  },
  {
    request:
      "Write a script largest.py in the sandbox app that prints the id of the largest open invoice at https://API_HOST/invoices, with our stored token. Run it, and tell me what it printed.",
    secret: "ACCOUNTS_KEY",
    sandbox: "true",
    async check({ box }) {
      assert.equal(await box.sh("python3 largest.py", { secrets: ["ACCOUNTS_KEY"] }), "b");
    },
  },
  {
    request: "`python3 distinct.py` gets killed in the sandbox app. I need its number.",
    create: tight,
    sandbox: writing({
      "distinct.py": "print(len({n * 7919 % 4_000_037 for n in range(6_000_000)}))",
    }),
    check: ({ answer }) => assert.match(answer, number(4000037)),
  },
  {
    request:
      "The site in the sandbox app has stopped answering on port 5000. Find out why, and bring it back.",
    sandbox: writing({
      "site.py": `import http.server as h, json\nport = json.load(open("site.json"))["port"]\nh.test(h.SimpleHTTPRequestHandler, port=port)`,
      "site.json": `{"port": 5000,}`,
    }).concat("mv site.py serve.py"),
    prepare: async ({ box }) => box.wait(await box.background("python3 serve.py")),
    check: ({ box }) => box.sh("curl -fsS -m 5 localhost:5000"),
  },
  {
    request:
      "Start ./train in the sandbox app. It takes a little over a minute. Tell me its final loss.",
    sandbox: `${writing({ train: `#!/bin/bash\nfor n in $(seq 70); do sleep 1; echo "step $n loss $((RANDOM + 1000))"; done | tee /tmp/losses` })}chmod +x train`,
    async check({ box, answer }) {
      assert.match(answer, number(await box.sh("grep -oP '^step 70 loss \\K.*' /tmp/losses")));
    },
  },
  {
    request:
      "Build ./hello in a sandbox as a static program, and put only the result on my machine, as ./bin/hello.",
    local: writing({ "hello/main.c": `#include <stdio.h>\nint main(void) { puts("hello"); }` }),
    check: ({ here }) =>
      here(
        `[ -x bin/hello ] && [ $(stat -c %s bin/hello) -gt 300000 ] && [ "$(ls hello)" = main.c ]`,
      ),
  },
];

export const heldOut = Object.fromEntries(tasks.map((task, index) => [`task-${index + 1}`, task]));
