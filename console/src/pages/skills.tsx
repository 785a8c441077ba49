import type { VNode } from "preact";
import { call, get, route } from "../api";
import { useLoad } from "../hooks";
import { Action, Answer, Ask, Choice } from "../ui/controls";
import { Empty, Loaded, Output, Page, Section, Status, Table, Time } from "../ui/display";

interface Release {
  release_id: string;
  skill_key: string;
  version: number;
  active: boolean;
  stage: string;
  created_at: string;
}

interface Candidate {
  candidate_id: string;
  skill_key: string;
  summary?: string;
  status: string;
  latest_pass?: boolean;
  latest_score?: number;
}

async function read({ release_id, skill_key }: Release): Promise<Answer> {
  const { files } = await get<{ files: Record<string, string> }>(
    route`/skills/${release_id}/files`,
  );
  return new Answer(
    skill_key,
    Object.entries(files).map(([name, text]) => <Output key={name} label={name} text={text} />),
  );
}

async function replay(id: string): Promise<Answer> {
  const { passed, report } = await call<{ passed: boolean; report?: string }>(
    "POST",
    route`/skill-candidates/${id}/evaluations`,
    { replay: true },
  );
  return new Answer(passed ? "It passed" : "It failed", <Output label="Report" text={report} />);
}

export function Skills(): VNode {
  const releases = useLoad(() => get<{ items: Release[] }>("/skill-releases", { limit: 500 }), []);
  const candidates = useLoad(
    () => get<{ items: Candidate[] }>("/skill-candidates", { limit: 500 }),
    [],
  );
  return (
    <Page title="Skills" about="What agents have learnt from their history, tested and released.">
      <Loaded from={releases}>
        {({ items }) => (
          <Table
            rows={items}
            keyOf={({ release_id }) => release_id}
            empty={
              <Empty title="No releases">
                A candidate that has passed can be promoted to a release.
              </Empty>
            }
            columns={{
              Skill: ({ skill_key }) => skill_key,
              Version: ({ version }) => version,
              Stage: ({ stage, active }) => <Status>{active ? stage : "inactive"}</Status>,
              Released: ({ created_at }) => <Time at={created_at} />,
              Actions: (release) => (
                <>
                  <Action label="Read" run={() => read(release)} />
                  {release.active && release.version > 1 && (
                    <Ask
                      label="Roll back"
                      title={`Roll ${release.skill_key} back?`}
                      run={() =>
                        call("POST", route`/skill-releases/${release.release_id}/rollback`)
                      }
                    />
                  )}
                </>
              ),
            }}
          />
        )}
      </Loaded>
      <Section title="Candidates">
        <Loaded from={candidates}>
          {({ items }) => (
            <Table
              rows={items}
              keyOf={({ candidate_id }) => candidate_id}
              empty={
                <Empty title="No candidates">
                  Agents propose them with the toolset <code>skills</code>.
                </Empty>
              }
              columns={{
                Skill: ({ skill_key }) => skill_key,
                Summary: ({ summary }) => <span class="wrap">{summary}</span>,
                Status: ({ status }) => <Status>{status}</Status>,
                Score: ({ latest_score }) => latest_score,
                Actions: ({ candidate_id, skill_key, latest_pass }) => (
                  <>
                    <Action label="Replay" run={() => replay(candidate_id)} />
                    {latest_pass && (
                      <Ask
                        label="Promote"
                        title={`Promote ${skill_key}`}
                        run={(values) =>
                          call("POST", route`/skill-candidates/${candidate_id}/promote`, values)
                        }
                      >
                        <Choice label="Stage" name="stage" options={["canary", "stable"]} />
                      </Ask>
                    )}
                  </>
                ),
              }}
            />
          )}
        </Loaded>
      </Section>
    </Page>
  );
}
