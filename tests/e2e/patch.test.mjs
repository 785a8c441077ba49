// Changes that come home over HTTP.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedGateway } from "./support/gateway.mjs";
import { run } from "./support/wait.mjs";

const gateway = sharedGateway();

// Uploads the folder that `script` makes, and gives ways to work on both sides.
async function project(script, local_path = "my app") {
  const [folder, box] = [gateway.scratch(), await gateway.create()];
  await gateway.shell(`mkdir 'my app'; cd 'my app'; ${script}`, folder);
  const upload = await box.rest("POST", "/upload", { local_path });
  await gateway.shell(upload.curl_for_folder, folder);
  const download = () => box.rest("POST", "/download", { local_path, changes_only: true });
  return {
    box,
    download,
    here: (command) => gateway.shell(command, `${folder}/${local_path}`),
    merge: async (shell = "sh") =>
      run(shell, ["-c", (await download()).curl], { cwd: folder, env: gateway.env }),
  };
}

const committed = "git init -q; git add .; git commit -qm first";
const contents = String.raw`find . -name .git -prune -o \( -type f -o -type l \) -printf '%p %M %l\n' -type f -exec md5sum {} \; | LC_ALL=C sort`;
const everyKind = String.raw`sed -i s/^3$/three/ text; printf 'b\0\1' >>binary; head -c 2M /dev/urandom >'né "w"'; rm gone; chmod +x tool
  printf 'caf\xe9\r\nno end' >latin; : >empty; rm link; echo file >link; ln -s text new-link; rm way; mkdir way; echo in >way/file; echo 'tab	 ' >'a b'`;
const before = String.raw`seq 9 >text; printf 'a\0' >binary; echo x | tee gone tool way >latin; ln -s text link`;

test("git apply --3way takes the patch, with every kind of change", async () => {
  const { box, here, download } = await project(`${before}; ${committed}`);
  await box.sh(everyKind);
  await here(
    `sed -i s/^5$/five/ text; git commit -qam local; curl -fsS '${(await download()).url}' | git apply --3way`,
  );
  await box.sh("sed -i s/^5$/five/ text");
  assert.equal(await here(contents), await box.sh(contents));
});

for (const [shell, prepare] of [
  ["dash", ""],
  ["zsh", committed],
  ["bash", `echo '* text=auto eol=crlf' >.gitattributes; ${committed}`],
]) {
  test(`the line merges in ${shell}, and leaves .git alone`, async () => {
    const { box, here, merge } = await project(`${before}; ${prepare}`);
    const git = "if [ -e .git ]; then find .git -type f -exec md5sum {} +; fi";
    const untouched = await here(git);
    await box.sh(everyKind);
    const { code, stderr } = await merge(shell);
    assert.equal(code, 0, stderr);
    assert.equal(await here(contents), await box.sh(contents));
    assert.equal(await here(git), untouched);
    assert.match((await merge(shell)).stdout, /No changes/);
  });
}

test("uncommitted work in a subfolder merges, round after round, and conflicts are marked", async () => {
  const { box, here, merge } = await project(
    `mkdir part; seq 9 >part/text; ${committed}; sed -i s/^1$/one/ part/text`,
    "my app/part",
  );
  await here("sed -i s/^3$/three/ text");
  await box.sh("sed -i s/^5$/five/ text; echo 1 >new");
  assert.equal((await merge()).code, 0);
  await box.sh("sed -i s/five/FIVE/ text; echo 2 >>new");
  assert.equal((await merge()).code, 0);
  assert.equal(await here("cat text new | xargs"), "one 2 three 4 FIVE 6 7 8 9 1 2");

  await here("sed -i s/^9$/mine/ text; echo mine >both");
  await box.sh("sed -i s/^9$/theirs/ text; echo theirs >both");
  assert.equal((await merge()).code, 1);
  for (const file of ["text", "both"])
    assert.match(await here(`cat ${file}`), /<{7}.*\nmine\n={7}\ntheirs\n>{7}/);
  assert.match((await merge()).stdout, /No changes/);
});

test("a file that cannot be written, or a link in a file's place, costs no local work", async () => {
  for (const theirs of ["echo file >build", "ln -s text data"]) {
    const { box, here, merge } = await project("seq 9 | tee a >text");
    await here("sed -i s/^1$/mine/ a text; mkdir build; echo out >build/out; printf 'db\\0' >data");
    const untouched = await here(contents);
    await box.sh(`sed -i s/^9$/theirs/ a text; ${theirs}`);
    assert.notEqual((await merge()).code, 0);
    assert.equal(await here(contents), untouched);
  }
});

test("of a binary file in conflict both versions stay, and a long text arrives", async () => {
  const { box, here, merge } = await project("printf 'a\\0' >'a picture'; seq 500000 >long");
  await here("printf 'mine\\0' >'a picture'");
  await box.sh("printf 'theirs\\0' >'a picture'; echo end >>long");
  assert.equal((await merge()).code, 1);
  assert.equal(await here("cat a* | tr '\\0' ' '; tail -1 long"), "mine theirs end");
});

test("what cannot be merged changes nothing, and is offered again", async () => {
  const { box, here, merge } = await project("echo a | tee one >two");
  await here("echo mine >>one");
  await box.sh("rm one; echo theirs >two");
  assert.match((await merge()).stderr, /one/);
  assert.equal(await here("cat one two | xargs"), "a mine a");
  await here("echo a >one");
  await box.sh("truncate -s 300M large");
  assert.match((await merge()).stdout, /large.*over 256 MiB/);
  await box.sh("rm large");
  assert.equal((await merge()).code, 0);
  assert.equal(await here("cat *"), "theirs");
});
