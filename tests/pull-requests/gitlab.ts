/** As much of GitLab's REST interface as merge requests take. */

import type { Answer, Call, CodeHost, Pull } from "./host";

const STATUSES = { passed: "success", pending: "running", failed: "failed" };

export function gitlab(host: CodeHost, { method, url, body }: Call): Answer {
  if (url.pathname === "/api/v4/user") return [200, { id: 1, username: "me" }];
  const [, name = "", rest] = /^\/api\/v4\/projects\/([^/]+)(.*)$/.exec(url.pathname) ?? [];
  const idOf = (repository: string) => host.repositories.indexOf(repository) + 1;
  const named = (id: unknown) => host.repositories.find((it) => idOf(it) === Number(id) || it === id);
  const project = named(decodeURIComponent(name));
  if (!project) return [404, { message: "404 Project Not Found" }];

  function describe(pull: Pull) {
    const worst = (["pending", "failed", "passed"] as const).find((it) => pull.jobs.some(({ state }) => state === it));
    return {
      iid: pull.number,
      web_url: `${url.origin}/${pull.target}/-/merge_requests/${pull.number}`,
      state: pull.state === "open" ? "opened" : pull.state,
      source_project_id: idOf(pull.source),
      sha: host.head(pull),
      // A fork's pipeline runs in the fork.
      head_pipeline: worst ? { id: pull.number, project_id: idOf(pull.source), status: STATUSES[worst] } : null,
    };
  }

  const incoming = host.pulls.filter(({ target }) => target === project);
  if (rest === "") return [200, { id: idOf(project) }];
  if (rest === "/merge_requests" && method === "POST") {
    const { source_branch: branch, target_branch: base, target_project_id, title, description } = JSON.parse(body);
    if (!host.head({ source: project, branch })) return [400, { message: { source_branch: ["does not exist"] } }];
    const target = named(target_project_id) ?? project;
    return [201, describe(host.open({ source: project, target, branch, base, title, description }))];
  }
  if (rest === "/merge_requests") {
    const wanted = url.searchParams.get("source_branch");
    return [200, incoming.filter(({ branch, state }) => branch === wanted && state === "open").map(describe)];
  }
  for (const pull of incoming) {
    if (rest === `/merge_requests/${pull.number}`) return [200, describe(pull)];
    if (rest !== `/merge_requests/${pull.number}/notes`) continue;
    const note = {
      author: { username: "me" },
      body: "added 1 commit",
      created_at: "2026-01-01T00:00:00Z",
      system: true,
    };
    const written = pull.comments.map(({ author, text, place }) => {
      const position = place && { new_path: place[0], new_line: place[1] };
      return { ...note, author: { username: author }, body: text, system: false, position };
    });
    return [200, [note, ...written]];
  }
  for (const { number, jobs } of host.pulls.filter(({ source }) => source === project)) {
    const listed = jobs.map(({ name, state }, id) => ({ id, name, status: STATUSES[state], allow_failure: false }));
    if (rest === `/pipelines/${number}/jobs`) return [200, listed];
    const log = jobs.find((_, id) => rest === `/jobs/${id}/trace`)?.log;
    if (log) return [200, log];
  }
  return [404, { message: "404 Not Found" }];
}
