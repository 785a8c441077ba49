// A checkout goes in, and the winning change comes back.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { example } from "./support/guides.mjs";
import { connect } from "./support/mcp.mjs";
import { readIfThere, run, until } from "./support/wait.mjs";

const gateway = sharedGateway();

// A repository with a commit, uncommitted work and ignored files, and a sandbox made from it.
async function checkout(extra = "") {
  const folder = gateway.scratch();
  const sh = (script) => gateway.shell(script, folder);
  await sh(`git init -q -b main .
    mkdir src old; seq 20 >src/count; seq 100 140 >old/moved; echo bye >gone; echo 'echo run' >tool
    printf '\\0one' >logo; ln -s src/count link; printf '*.log\\nbuild/\\n' >.gitignore; echo kept >tracked.log
    git add -A; git add -f tracked.log; git commit -qm first
    echo draft >new; echo 21 >>src/count; mkdir build; touch build/out debug.log; ${extra}`);
  const box = gateway.sandbox(await sh("paddock new --from ."));
  const apply = async (name = box.name, ...more) => {
    const { code, stdout, stderr } = await gateway.cli(["apply", "--json", name, folder, ...more]);
    const { changes } = JSON.parse(stdout);
    assert.ok(changes, stderr);
    return { code, ...Object.fromEntries(changes.map((one) => [one.path, one.change])) };
  };
  return { folder, sh, box, apply };
}

test("a checkout comes with its history and uncommitted work, and without ignored files", async () => {
  const { sh, box } = await checkout(`
    mkdir -p ~/.config/git; echo '*.mine' >~/.config/git/ignore; touch notes.mine "$(printf 'odd\\n\\377')"
    git init -q inner; echo hidden >inner/.gitignore; touch inner/hidden inner/shown`);
  assert.equal(await box.sh("git status --short"), await sh("git status --short"));
  assert.equal(
    await box.sh("git log --format=%s; ls -d *.log *.mine build inner/* 2>/dev/null || true"),
    "first\ninner/shown\ntracked.log",
  );
  assert.deepEqual((await box.diff()).changes, []);
});

test("a folder that is no repository still goes without what its .gitignore names", async () => {
  const name = await gateway.shell(
    "mkdir a; echo '*.o' >a/.gitignore; touch a/x.o a/x.c y.o; paddock new --from .",
    gateway.scratch(),
  );
  assert.equal(await gateway.sandbox(name).sh("ls a/* *.o"), "a/x.c\ny.o");
});

test("the guide's journey: fork three ways, compare, apply the winner", async () => {
  const { sh } = await checkout();
  assert.match(await sh(example("your-work.md", "A checkout")), /\+second/);
  assert.equal(await sh("cat NOTES"), "second");
});

test("apply brings binary files, modes, links, renames and deletions, and keeps local edits", async () => {
  const { sh, box, apply } = await checkout();
  await box.sh("echo early >before-fork");
  const fork = await box.fork();
  await fork.sh(`sed -i 2s/.*/two/ src/count; printf '\\0two' >logo; chmod +x tool; ln -sfn new link
    mkdir lib; mv old/moved lib/; echo 141 >>lib/moved; rm gone; mkdir gone; touch gone/file
    head -c 20M /dev/urandom >large; echo changed >tracked.log; touch noise.log; git config a.b c`);
  await sh(
    "sed -i 19s/.*/nineteen/ src/count; sed -i 1s/.*/first/ old/moved; echo mine >>tool; cp .git/config ../config",
  );

  assert.deepEqual(await apply(fork.name), {
    code: 0,
    "before-fork": "added",
    gone: "deleted",
    "gone/file": "added",
    large: "added",
    "lib/moved": "merged",
    link: "modified",
    logo: "modified",
    "src/count": "merged",
    tool: "modified",
    "tracked.log": "modified",
  });
  assert.equal(
    await sh("sed -n '2p;19p;$p' src/count | xargs; sed -n '1p;$p' lib/moved | xargs"),
    "two nineteen 21\nfirst 141",
  );
  assert.equal(
    await sh("sha256sum logo large; readlink link"),
    await fork.sh("sha256sum logo large; readlink link"),
  );
  await sh(
    "test -x tool; grep -q mine tool; test ! -e old; cmp .git/config ../config; ! ls -A | grep paddock",
  );
  assert.deepEqual(await apply(fork.name), { code: 0 });
});

test("conflicts are marked, and nothing local is overwritten", async () => {
  const { sh, box, apply } = await checkout();
  await box.sh(
    "sed -i 5s/.*/theirs/ src/count; printf '\\0theirs' >logo; rm gone; echo more >>tool; echo theirs >both; touch fine",
  );
  await sh(
    "sed -i 5s/.*/ours/ src/count; printf '\\0ours' >logo; echo stay >>gone; rm tool; echo ours >both",
  );
  const conflicts = {
    code: 1,
    both: "conflict",
    gone: "conflict",
    logo: "conflict",
    "src/count": "conflict",
    tool: "conflict",
  };
  assert.deepEqual(await apply(), { ...conflicts, fine: "added" });
  assert.equal(
    await sh("sed -n 4,10p src/count"),
    `4\n<<<<<<< local\nours\n=======\ntheirs\n>>>>>>> ${box.name}\n6`,
  );
  assert.equal(
    await sh(`cat logo logo~${box.name} gone tool~* | tr -d '\\0' | xargs`),
    "ourstheirsbye stay echo run more",
  );

  const everything = "find . -type f | sort | xargs sha256sum";
  const before = await sh(everything);
  assert.deepEqual(await apply(), conflicts);
  assert.equal(await sh(everything), before);
});

test("a merge is git's, however much has changed and whatever the line endings", async () => {
  const { sh, box, apply } = await checkout("seq 50 >long; seq 9 | sed 's/$/\\r/' >dos");
  await box.sh("sed -i 25s/.*/theirs/ long; seq 1000 2200 >>long; sed -i 5s/5/theirs/ dos");
  assert.match((await box.diff({ path: "long", patch: true })).patch, /^@@ -22,7 \+22,7 @@$/m);
  await sh("sed -i 1s/.*/ours/ long; sed -i 5s/5/ours/ dos");
  assert.deepEqual(await apply(), { code: 1, long: "merged", dos: "conflict" });
  assert.equal(await sh("sed -n '1p; 25p; $=' long | xargs"), "ours theirs 1251");
  const marked = await sh("cat dos");
  assert.match(marked, /^4\r\n<{7} local\r\nours\r\n={7}\r\ntheirs\r\n>{7} \S+\r\n6/m);
  assert.deepEqual([await apply(), await sh("cat dos")], [{ code: 1, dos: "conflict" }, marked]);
});

test("ignore rules and the index are parsed without privilege", async () => {
  const { box } = await checkout();
  await box.sh("seq 4000 | sed 's/.*/*a*b*c*&/' >.gitignore; seq 2000 | xargs touch");
  const diff = box.diff();
  const status = await until(async () => {
    const { stdout } = await run("pgrep", ["-P", `${gateway.operator}`, "-f", "match-ignored"]);
    const text = readIfThere(`/proc/${stdout.trim()}/status`);
    return /Seccomp:\s2/.test(text) && /NoNewPrivs:\s1/.test(text) && text;
  }, "the process that parses them");
  assert.match(status, /Uid:(\s65534){4}\n[^]*CapPrm:\s0+\n/);
  assert.ok((await diff).changes.length > 2000);
});

test("the home folder is never allowed by default, nor one above it", async (t) => {
  const home = gateway.scratch();
  await gateway.shell("mkdir .ssh project; touch .ssh/key project/code", home);
  const { name: sandbox } = await gateway.create();
  const atHome = Object.assign(Object.create(gateway), { env: { ...gateway.env, HOME: home } });
  await atHome.paddock("setup", "cursor");
  const written = JSON.parse(
    fs.readFileSync(`${home}/.cursor/mcp.json`),
  ).mcpServers.paddock.args.slice(1);
  const cursor = (open) => written.map((word) => word.replace("${workspaceFolder}", open));
  const upload = async (cwd, args, local_path) => {
    const { call, close } = await connect(atHome, { era: "legacy", transport: "stdio", cwd, args });
    t.after(close);
    return call("sandbox_upload", { sandbox, local_path });
  };
  for (const [cwd, args] of [
    [home, []],
    [path.dirname(home), []],
    [home, written],
    [home, cursor(home)],
    [home, cursor(`${home}/project`)],
  ])
    await assert.rejects(upload(cwd, args, `${home}/.ssh`), /--allow-dir/);
  assert.equal((await upload(home, cursor("~/project"), ".")).local_path, `${home}/project`);
  assert.equal((await upload(`${home}/project`, [], "code")).files, 1);
  assert.equal((await upload(home, ["--allow-dir", home], ".ssh")).files, 1);
});

test("a rename onto a name that is taken here is a conflict", async () => {
  const { sh, box, apply } = await checkout();
  await box.sh("mv old/moved helpers");
  await sh("echo mine >helpers");
  assert.deepEqual(await apply(), { code: 1, helpers: "conflict", "old/moved": "deleted" });
  await sh("grep -x mine helpers; grep -x 140 helpers");
});

test("a tracked file cannot be hidden from the diff, in any version of git's index", async () => {
  for (const version of [2, 4]) {
    const { box } = await checkout(`git update-index --index-version ${version}`);
    await box.sh(
      "echo src >>.git/info/exclude; git rm -rq --cached src; echo x | tee src/count src/other tracked.log",
    );
    assert.deepEqual(
      (await box.diff()).changes.map((one) => one.path),
      ["src/count", "tracked.log"],
    );
  }
});

test("apply finds its place from a subfolder, and refuses a stray folder or a moved one", async () => {
  const { folder, sh, box } = await checkout();
  await box.sh("echo 22 >>src/count; touch top");
  assert.equal(await sh(`cd src; paddock apply ${box.name}`), "modified   count");
  assert.match(
    (await gateway.cli(["apply", box.name], { cwd: gateway.scratch() })).stderr,
    /came from/,
  );
  await box.sh("mv src lib");
  assert.match(
    (await gateway.cli(["apply", box.name, `${folder}/src`])).stderr,
    /not a folder in the sandbox/,
  );
});

test("a rollback to before the upload does not turn into deletions", async (t) => {
  const { folder, sh } = await checkout();
  const { call, close } = await connect(gateway, {
    era: "legacy",
    transport: "stdio",
    cwd: folder,
  });
  t.after(close);
  const box = await gateway.create();
  await box.checkpoint("blank");
  await call("sandbox_upload", { sandbox: box.name, local_path: "." });
  await box.restore("blank");
  assert.equal(await sh(`paddock apply ${box.name}; cat new`), "draft");
});

test("--against applies only what came after a checkpoint", async () => {
  const { sh, box, apply } = await checkout();
  await box.sh("echo one >new");
  await apply();
  await box.checkpoint("taken");
  await box.sh("echo two >new");
  assert.deepEqual(await apply(box.name, "--against", "taken"), { code: 0, new: "modified" });
  assert.equal(await sh("cat new"), "two");
});

test("what comes out is written neither through a link nor into .git", async () => {
  const outside = gateway.scratch();
  const { folder, sh, box, apply } = await checkout(
    `ln -s ${outside} door; ln -s .git/hooks hooks`,
  );
  await sh(`rm -r old; ln -s ${outside} old`);
  await box.sh(`echo x >old/planted; rm hooks; mkdir hooks .GIT 'src/.git.'; echo x | tee hooks/pre-commit .git/hooks/pre-commit .GIT/config src/.git./x
    echo x >suid; chmod 4777 suid`);
  assert.deepEqual(await apply(), {
    code: 1,
    hooks: "deleted",
    "hooks/pre-commit": "added",
    "old/planted": "conflict",
    suid: "added",
  });
  assert.equal(fs.statSync(path.join(folder, "suid")).mode & 0o7022, 0);

  const whole = await gateway.cli(["cp", `${box.name}:/workspace/.`, folder]);
  assert.match(whole.stderr, /nothing is written through a symbolic link/);
  assert.match(
    (await gateway.cli(["cp", `${box.name}:suid`, `${folder}/.git/hooks/pre-commit`])).stderr,
    /into \.git/,
  );
  assert.match((await gateway.cli(["cp", `${box.name}:old`, folder])).stderr, /symbolic link/);
  assert.deepEqual(fs.readdirSync(outside), []);
  await sh("test ! -e .git/hooks/pre-commit; test ! -e .GIT");
});

test("over stdio the tools use the server's disk, within its allowed folders", async (t) => {
  const { folder, sh } = await checkout();
  const [other, outside] = [gateway.scratch(), gateway.scratch()];
  await sh(`echo data >${other}/data.csv; echo secret >${outside}/key; ln -s ${outside} door`);
  const args = ["--allow-dir", ".", "--allow-dir", other];
  const { call, close } = await connect(gateway, {
    era: "modern",
    transport: "stdio",
    cwd: folder,
    args,
  });
  t.after(close);
  const box = await gateway.create();
  const sandbox = box.name;
  await call("sandbox_upload", { sandbox, local_path: ".", path: "app" });
  await call("sandbox_upload", { sandbox, local_path: other, path: "/data" });
  assert.equal(
    (await call("sandbox_upload", { sandbox, local_path: `${other}/data.csv` })).path,
    "/workspace/data.csv",
  );
  await box.sh("echo done >>app/new; echo more >>/data/data.csv");

  for (const [local_path, changed] of [
    [".", "new"],
    [other, "data.csv"],
  ]) {
    const { changes } = await call("sandbox_download", { sandbox, local_path, changes_only: true });
    assert.deepEqual(changes, [{ path: changed, change: "modified" }]);
  }
  for (const local_path of [
    `${outside}/key`,
    "door/key",
    "../x",
    "missing/../door/key",
    `${folder}-twin`,
  ]) {
    await assert.rejects(
      call("sandbox_upload", { sandbox, local_path }),
      /outside the folders.*--allow-dir/,
    );
    await assert.rejects(
      call("sandbox_download", { sandbox, local_path, path: "data.csv" }),
      /outside the folders/,
    );
  }
});

test("an upload's snapshot goes with the last sandbox that counts from it", () =>
  gateway.deleteAll());
