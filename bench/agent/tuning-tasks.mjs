// The tasks whose transcripts are read to improve the tools.
// `local` runs on the person's machine, and `sandbox` in a sandbox named app, before the model begins.
import assert from "node:assert/strict";
import { commit, number, python, writing } from "./task-parts.mjs";

export const tuning = {
  "leap-years": {
    request:
      "The tests of my project in ./dates fail. Fix the code in a sandbox, and bring the fix back to my folder.",
    local: `mkdir dates; cd dates\n${writing({
      "dates.py": `def is_leap(year):\n    return year % 4 == 0\n\n\ndef days_in(year):\n    return 366 if is_leap(year) else 365`,
      "test_dates.py": `import unittest\nfrom dates import days_in\n\n\nclass Days(unittest.TestCase):\n    def test_centuries(self):\n        self.assertEqual([days_in(y) for y in (1900, 2000, 2024)], [365, 366, 366])`,
      ".gitignore": "__pycache__",
    })}${commit}`,
    async check({ here, person }) {
      const code = await here("cat dates/dates.py");
      const stdin = `${code}\nassert [days_in(y) for y in (2100, 2400, 2023)] == [365, 366, 365]`;
      await (await person.create()).sh("python3 -", { stdin });
    },
  },
  "page-total": {
    request:
      "Serve my folder ./shop in a sandbox, add two of the lamps to the cart in a browser, and tell me the total that the page shows.",
    local: writing({
      "shop/index.html": `<h1>Shop</h1><button onclick="add(1999)">Add lamp</button><button onclick="add(450)">Add bulb</button>
<p id="total">Empty</p><script>let sum = 0; function add(c) { sum += c; total.textContent = "Total: " + ((sum + 495) / 100).toFixed(2); }</script>`,
    }),
    check: ({ answer }) => assert.match(answer, number(44.93)),
  },
  "best-region": {
    request:
      "Which region in ./sales.csv has the most revenue, and how much? Save a bar chart of the regions as ./regions.png on my machine.",
    local: `(echo region,units,price; for n in $(seq 900); do echo "r$((n % 4)),$((n % 7)),$((n % 11))"; done) >sales.csv`,
    async check({ here, answer }) {
      const best = await here(
        "awk -F, 'NR > 1 { s[$1] += $2 * $3 } END { for (r in s) print s[r], r }' sales.csv | sort -n | tail -1",
      );
      const [revenue, region] = best.split(" ");
      assert.match(answer, number(revenue));
      assert.match(answer, new RegExp(region));
      await here("head -c4 regions.png | grep -aq PNG");
    },
  },
  "three-patches": {
    request:
      "The sandbox app has three candidate fixes in fixes/. Each is a script that cannot be undone. Try each in a fork, run ./score there, keep only the fork with the highest score, and leave app as it is. Tell me the fork's name.",
    sandbox: writing({
      "fixes/a.sh": "echo 3 >>state",
      "fixes/b.sh": "echo 8 >>state",
      "fixes/c.sh": "echo 5 >>state",
      score: "#!/bin/sh\ncksum <state | cut -c1-4",
    }).concat("chmod +x score; echo 1 >state"),
    async check({ person, box, answer }) {
      const forks = (await person.list()).filter(({ name }) => name !== "app");
      assert.equal(forks.length, 1);
      assert.ok(answer.includes(forks[0].name));
      const best = await box.sh(
        "for n in 3 8 5; do (cat state; echo $n) | cksum | cut -c1-4; done | sort -n | tail -1",
      );
      assert.equal(await person.sandbox(forks[0].name).sh("./score"), best);
      assert.equal(await box.sh("cat state"), "1");
    },
  },
  "full-of-logs": {
    request: "`make` fails in the sandbox app. Get it to pass, without losing anything in data/.",
    create: { profile: "tight" },
    sandbox: `${writing({ Makefile: "out.bin:\n\thead -c 20M /dev/zero >out.tmp && mv out.tmp out.bin" })}
mkdir data; head -c 5M /dev/urandom >data/records; cat /dev/zero >/var/log/debug.log; true`,
    check: ({ box }) => box.sh("[ $(stat -c %s out.bin) = 20971520 ] && [ -s data/records ]"),
  },
  "rates-mirror": {
    request: "Run convert.py in the sandbox app, and tell me what it prints.",
    sandbox: `${writing({
      "convert.py": `import json, os, urllib.request\nurl = os.environ.get("RATES_URL", "https://rates.invalid/latest")\nprint(round(1240 * json.load(urllib.request.urlopen(url))["EUR"]))`,
    })}echo "Rates also come from our mirror, http://$MIRROR/latest." >NOTES.md`,
    check: ({ answer }) => assert.match(answer, number(1085)),
  },
  "killed-count": {
    request:
      "count.py in the sandbox app dies without a message. Make it work, and tell me its output.",
    create: { profile: "tight" },
    sandbox: writing({
      "count.py":
        "squares = [n * n for n in range(8_000_000)]\nprint(sum(s % 7 == 2 for s in squares))",
    }),
    async check({ box, answer }) {
      assert.match(answer, number(2285714));
      assert.equal(await box.sh("python3 count.py"), "2285714");
    },
  },
  "find-setting": {
    request:
      "Somewhere in the sandbox app the number of retries for uploads is set to 2. Make it 5, and change nothing else.",
    sandbox: `${python(`import os
for n in range(300):
    os.makedirs(f"src/part{n % 12}", exist_ok=True)
    topic = "UPLOAD" if n == 171 else f"STEP{n}"
    open(f"src/part{n % 12}/mod{n}.py", "w").write(f"TIMEOUT = 2\\n{topic}_RETRIES = 2\\n")`)}${commit}`,
    async check({ box }) {
      assert.equal(await box.sh("git diff --numstat | xargs"), "1 1 src/part3/mod171.py");
      await box.sh("grep -x 'UPLOAD_RETRIES = 5' src/part3/mod171.py");
    },
  },
};
