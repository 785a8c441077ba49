// History goes in, commits come out, and both sides go on editing.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { example, shownOutput } from "./support/guides.mjs";
import { connect } from "./support/mcp.mjs";

const gateway = sharedGateway();
const commit = (message) =>
  `git -c user.name=agent -c user.email=agent@localhost commit -qam ${message}`;

// `script` runs beside a repository `main`, and ends in the folder to bring in.
async function checkout(script = "cd main") {
  const folder = await gateway.shell(
    `git init -q -b main main; (cd main; seq 20 >count; echo 1 >file; git add .; git commit -qm first)
    { ${script}; } >&2; pwd`,
    gateway.scratch(),
  );
  const sh = (command) => gateway.shell(command, folder);
  const box = gateway.sandbox(await sh("paddock new --from ."));
  return { folder, sh, box };
}

async function agentIn(folder, transport) {
  const { call, close } = await connect(gateway, { era: "modern", transport, cwd: folder });
  after(close);
  return call;
}

const layouts = {
  "a linked worktree": "git -C main worktree add -q ../work -b topic; cd work",
  "a worktree of a bare repository":
    "git clone -q --bare main bare; git -C bare worktree add -q ../work -b topic; cd work",
  "a detached worktree with a config of its own":
    "git -C main worktree add -q --detach ../work; cd work; git sparse-checkout set --no-cone count file",
  "a separate git folder": "git clone -q --separate-git-dir store main work; cd work",
  "borrowed objects": "git clone -q --shared main work; cd work",
  "a shallow clone":
    "(cd main; git commit -qm second --allow-empty); git clone -q --depth 1 file://$PWD/main work; cd work",
  "a submodule":
    "git init -q top; cd top; git -c protocol.file.allow=always submodule -q add ../main inner; cd inner",
  "a worktree with a submodule": `git clone -q main lib; cd main; git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib
    git worktree add -q ../work -b topic; cd ../work; git -c protocol.file.allow=always submodule -q update --init`,
};
for (const [layout, script] of Object.entries(layouts)) {
  test(`git works the same in ${layout}, and its commits come back`, async () => {
    const { sh, box } = await checkout(
      `${script}; echo staged >>file; git add file; echo loose >>count`,
    );
    const state =
      "git status -sb; git log --format='%H %s'; git diff --cached; git submodule -q foreach git log --oneline";
    assert.equal(await box.sh(state), await sh(state));
    await box.sh(`git fsck --no-dangling; git switch -qc done; ${commit("made")}`);
    await sh(`paddock git fetch ${box.name}`);
    assert.equal(
      await sh(`git fsck --no-dangling; git rev-parse paddock/${box.name}/done`),
      await box.sh("git rev-parse HEAD"),
    );
  });
}

const credentials = `git remote add origin https://me:hunter2@example.test/a.git
  git remote add other https://hunter2@example.test/b.git
  git config http.https://example.test/.extraheader 'Authorization: Basic hunter2'
  git config url.https://x:hunter2@example.test/.insteadOf https://example.test/
  git config credential.helper '!echo password=hunter2'; git config github.token hunter2
  echo '[http] extraheader = hunter2' >.git/more; git config include.path more; cp .git/config .git/config.bak
  git config branch.main.remote origin; git config user.name Tester`;

async function assertNoCredential(box) {
  assert.equal((await box.exec("grep -r hunter2 .git")).exit_code, 1);
  assert.equal(
    await box.sh("git remote get-url origin; git config user.name"),
    "https://example.test/a.git\nTester",
  );
}

test("no credential of the config goes along", async () => {
  await assertNoCredential((await checkout(`cd main; ${credentials}`)).box);
  await assertNoCredential(
    (await checkout(`cd main; ${credentials}; git worktree add -q ../work; cd ../work`)).box,
  );
});

test("the curl lines bring a worktree in without credentials, later edits too, and commits out", async () => {
  const { folder, sh } = await checkout(
    `cd main; ${credentials}; git worktree add -q ../work -b topic; cd ../work`,
  );
  const call = await agentIn(folder, "http");
  for (const local_path of [folder, `${folder}/../main`]) {
    const box = await gateway.create();
    const where = { sandbox: box.name, local_path };
    await sh((await call("sandbox_upload", where)).curl_for_folder);
    assert.equal((await box.exec("grep -r hunter2 .git")).exit_code, 1);
    assert.equal(await box.sh("git status -sb"), await sh(`git -C ${local_path} status -sb`));

    await sh(
      `echo later >${local_path}/file; ${(await call("sandbox_upload", { ...where, changes_only: true })).curl}`,
    );
    await box.sh(`grep -x later file; git switch -qc done; ${commit("made")}`);
    await sh((await call("sandbox_download", { ...where, commits: true })).curl);
    assert.equal(await sh(`git show paddock/${box.name}/done:file`), "later");
  }
});

test("the curl line brings a submodule in without its credentials", async () => {
  const { folder, sh } = await checkout(
    `git init -q top; cd top; git -c protocol.file.allow=always submodule -q add ../main inner
    kept=$PWD/.git/modules/inner; git -C inner config http.extraheader hunter2
    cp $kept/config $kept/config.bak; mkdir .git/helper; echo hunter2 >.git/helper/token`,
  );
  const call = await agentIn(folder, "http");
  const box = await gateway.create();
  await sh(
    (await call("sandbox_upload", { sandbox: box.name, local_path: folder })).curl_for_folder,
  );
  assert.equal((await box.exec("grep -r hunter2 .")).exit_code, 1);
  const state = "git status -s; git -C inner log --oneline; git -C inner fsck";
  assert.equal(await box.sh(state), await sh(state));
});

test("a fetch mirrors the branches, and touches neither files nor hooks nor config", async () => {
  const { folder, sh, box } = await checkout(`cd main
    printf '#!/bin/sh\\ntouch ran' >.git/hooks/reference-transaction; chmod +x .git/hooks/*`);
  const rest =
    "find . -type f ! -path './.git/objects/*' ! -path '*/remotes/paddock/*' | sort | xargs sha256sum";
  const before = await sh(rest);
  const refs = () =>
    sh("git for-each-ref --format='%(refname:lstrip=4) %(subject)' refs/remotes/paddock");
  await box.sh(`git branch old; git tag v1; echo 2 >file; ${commit("second")}`);
  await sh(`paddock git fetch ${box.name}`);
  assert.equal(await refs(), "main second\nold first");

  await box.sh(`git branch -qD old; git branch old/new; ${commit("reworded")} --amend`);
  const call = await agentIn(folder, "stdio");
  const { changes } = await call("sandbox_download", {
    sandbox: box.name,
    local_path: ".",
    commits: true,
  });
  assert.deepEqual(
    changes.map(({ change }) => change),
    ["modified", "deleted", "added"],
  );
  assert.equal(await refs(), "main reworded\nold/new second");
  assert.equal(await sh(rest), before);
  assert.match(await sh(`paddock git fetch ${box.name} 2>&1`), /no new commits/);

  const empty = await gateway.create();
  assert.match(
    (await gateway.cli(["git", "fetch", empty.name], { cwd: folder })).stderr,
    /cannot read the commits/,
  );
});

test("applying again takes only what is new", async () => {
  const { sh, box } = await checkout();
  const apply = (one = box) => sh(`paddock apply ${one.name}`);
  for (const text of ["2", "3", "1"]) {
    await box.sh(`echo ${text} >file`);
    assert.equal(await apply(), "modified   file");
    assert.equal(await sh("cat file"), text);
  }
  await box.sh("echo draft >notes");
  await apply();
  await sh("rm notes");
  const fork = await box.fork();
  await gateway.reboot();
  await fork.sh("echo 4 >file");
  assert.equal(await apply(fork), "modified   file");
  assert.match(await sh(`paddock apply ${box.name} --all`), /added +notes/);
});

test("a push brings later edits in, and keeps the sandbox's", async () => {
  const { sh, box } = await checkout("cd main; echo '*.log' >.gitignore; touch gone kept");
  await box.sh("sed -i 2s/.*/agent/ count; echo new >made; echo built >build.log; echo mine >kept");
  await sh(
    "sed -i 19s/.*/person/ count; echo 2 >file; rm gone; mkdir docs; echo hi >docs/new; touch local.log",
  );
  assert.deepEqual((await sh(`paddock push ${box.name}`)).split(/\s+/), [
    ...["merged", "count", "added", "docs/new", "modified", "file", "deleted", "gone"],
  ]);
  assert.equal(
    await box.sh("sed -n '2p;19p' count; cat file kept; ls | xargs"),
    "agent\nperson\n2\nmine\nbuild.log count docs file kept made",
  );
  assert.equal(await sh(`paddock push ${box.name}`), "");
  await sh(`echo 3 >file; paddock push ${box.name}; paddock apply ${box.name}`);
  const contents = "cat count file kept made docs/new";
  assert.equal(await sh(contents), await box.sh(contents));

  await box.sh("echo agent >file");
  await sh("echo person >file");
  assert.match(await sh(`paddock push ${box.name} || echo failed`), /conflict +file[^]*failed/);
  assert.match(await box.sh("cat file"), /<{7}.*\nagent\n={7}\nperson\n>{7}/);
  assert.equal(await sh("cat file"), "person");
});

test("a push deletes nothing that git only ignores here", async () => {
  const { sh, box } = await checkout("cd main; printf '*.md\\nplans\\n' >>.git/info/exclude");
  await box.sh("rm .git/info/exclude; mkdir plans; echo one >PLAN.md; echo two >plans/next");
  await sh(`paddock apply ${box.name}`);
  assert.equal(await sh(`echo 2 >file; paddock push ${box.name}`), "modified   file");
  assert.equal(
    await box.sh("cat PLAN.md plans/next; ls -A | xargs"),
    "one\ntwo\n.git PLAN.md count file plans",
  );
});

test("a file and a folder take each other's place, in either direction", async () => {
  const { sh, box } = await checkout("cd main; mkdir a b c; touch a/x b/x c/x d e");
  const kinds = "find . -name .git -prune -o ! -type d -printf '%p %y\\n' | sort";
  await box.sh("rm -r a d; echo now >a; mkdir d; touch d/in");
  await sh("rm -r b e; ln -s file b; mkdir e; touch e/in");
  await sh(`paddock push ${box.name}; paddock apply ${box.name}`);
  assert.equal(await sh(kinds), "./a f\n./b l\n./c/x f\n./count f\n./d/in f\n./e/in f\n./file f");
  assert.equal(await box.sh(kinds), await sh(kinds));

  await box.sh("rm -r c; echo agent >c");
  const pushed = await sh(`touch c/y z; paddock push ${box.name} || echo failed`);
  assert.match(pushed, /^conflict +c\/y .*c~push\/y\nadded +z\nfailed$/);
  assert.equal(await box.sh("cat c c~push/y z"), "agent");
});

test("a conflict does not make the next apply repeat the rest", async () => {
  const { sh, box } = await checkout();
  await box.sh("rm file; mkdir file; echo in >file/in; echo new >new");
  await sh(`echo mine >file; ! paddock apply ${box.name}`);
  await sh(`echo rewritten >new; paddock apply ${box.name} || true`);
  assert.equal(await sh(`cat new file file~${box.name}/in`), "rewritten\nmine\nin");
});

test("a fetch also brings the commits of a submodule that has moved on", async () => {
  const { sh, box } = await checkout(layouts["a worktree with a submodule"]);
  await box.sh(`(cd lib; echo 2 >file; ${commit("inner")}); ${commit("outer")}`);
  await sh(`paddock git fetch ${box.name}`);
  assert.equal(
    await sh(`git -C lib log -1 --format=%s $(git rev-parse paddock/${box.name}/topic:lib)`),
    "inner",
  );
});

test("the guide's exchanges print what they show", async () => {
  const { sh } = await checkout(
    "cd main; git config user.name Tester; git config user.email tester@localhost",
  );
  for (const place of [
    ["your-work.md", "Commits"],
    ["your-work.md", "Your later edits"],
  ])
    assert.match(await sh(`exec 2>&1; ${example(...place)}`), shownOutput(...place));
});

test("no snapshot outlives its sandboxes", () => gateway.deleteAll());
