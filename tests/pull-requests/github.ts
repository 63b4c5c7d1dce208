/** As much of GitHub's GraphQL and REST interfaces as gh asks for. */

import type { Answer, Call, CodeHost, Pull } from "./host";

const CONCLUSIONS = { passed: "SUCCESS", pending: null, failed: "FAILURE" };
const LAST_PAGE = { hasNextPage: false, endCursor: null };

const timeOf = (index: number) => new Date(Date.UTC(2026, 0, 1, 0, index)).toISOString().replace(".000", "");
const ownerOf = (repository: string) => repository.split("/")[0];
const jobId = (pull: Pull, index: number) => pull.number * 100 + index;

function describe(host: CodeHost, origin: string, pull: Pull) {
  const checks = pull.jobs.map(({ name, state }, index) => ({
    __typename: "CheckRun",
    name,
    checkSuite: { workflowRun: { workflow: { name: "CI" } } },
    status: state === "pending" ? "IN_PROGRESS" : "COMPLETED",
    conclusion: CONCLUSIONS[state],
    startedAt: timeOf(index),
    detailsUrl: `${origin}/${pull.target}/actions/runs/7/job/${jobId(pull, index)}`,
  }));
  const comments = pull.comments.flatMap(({ author, text, place }, index) =>
    place ? [] : { id: `IC_${index}`, author: { login: author }, body: text, createdAt: timeOf(index) },
  );
  // Line comments come in a review, which often has no text of its own.
  const review = { id: "PRR_1", author: { login: "reviewer" }, body: "", state: "COMMENTED", submittedAt: timeOf(0) };
  const rollup = checks.length > 0 ? { contexts: { nodes: checks, pageInfo: LAST_PAGE } } : null;
  return {
    id: `PR_${pull.number}`,
    number: pull.number,
    url: `${origin}/${pull.target}/pull/${pull.number}`,
    state: pull.state.toUpperCase(),
    baseRefName: pull.base,
    headRefName: pull.branch,
    headRefOid: host.head(pull),
    isCrossRepository: pull.source !== pull.target,
    headRepositoryOwner: { login: ownerOf(pull.source) },
    statusCheckRollup: { nodes: [{ commit: { statusCheckRollup: rollup } }] },
    comments: { nodes: comments, pageInfo: LAST_PAGE, totalCount: comments.length },
    reviews: { nodes: pull.comments.some(({ place }) => place) ? [review] : [], pageInfo: LAST_PAGE },
  };
}

interface NewPull {
  repositoryId: string;
  headRefName: string;
  baseRefName: string;
  title: string;
  body: string;
  draft: boolean;
}

function create(host: CodeHost, origin: string, input: NewPull) {
  const [branch = "", owner] = input.headRefName.split(":").reverse();
  const target = input.repositoryId;
  const source = host.repositories.find((other) => ownerOf(other) === owner) ?? target;
  if (!host.head({ source, branch }))
    return { errors: [{ type: "UNPROCESSABLE", message: "Head sha can't be blank" }] };
  const { baseRefName: base, title, body: description, draft: isDraft } = input;
  const { id, url } = describe(host, origin, host.open({ source, target, branch, base, title, description, isDraft }));
  return { data: { createPullRequest: { pullRequest: { id, url } } } };
}

function graphql(host: CodeHost, { url: { origin }, body }: Call) {
  const { query, variables = {} } = JSON.parse(body);
  const repository = `${variables.owner}/${variables.repo ?? variables.name}`;
  const pulls = host.pulls.filter(({ target }) => target === repository).map((pull) => describe(host, origin, pull));
  const operation = /\b(?:query|mutation) (\w+)/.exec(query)?.[1];
  switch (operation) {
    case "UserCurrent":
      return { data: { viewer: { login: "me" } } };
    case "RepositoryInfo": {
      const names = { id: repository, name: variables.name, owner: { login: variables.owner } };
      return { data: { repository: { ...names, viewerPermission: "WRITE", defaultBranchRef: { name: "main" } } } };
    }
    case "PullRequestList":
    case "PullRequestForBranch": {
      const branch = variables.headBranch ?? variables.headRefName;
      const nodes = pulls.filter(({ headRefName, state }) => headRefName === branch && state === "OPEN");
      return { data: { repository: { pullRequests: { nodes, totalCount: nodes.length, pageInfo: LAST_PAGE } } } };
    }
    case "PullRequestByNumber":
      return { data: { repository: { pullRequest: pulls.find(({ number }) => number === variables.pr_number) } } };
    case "PullRequestCreate":
      return create(host, origin, variables.input);
    default:
      // Later versions first ask which fields the server has.
      return query.includes("__type") ? { data: {} } : { errors: [{ message: `Unknown operation ${operation}` }] };
  }
}

export function github(host: CodeHost, call: Call): Answer {
  const { pathname, searchParams, origin } = call.url;
  if (pathname === "/api/graphql") return [200, graphql(host, call)];
  if (pathname === "/api/v3/") return [200, {}, { "x-oauth-scopes": "repo, read:org" }];
  if (pathname === "/api/v3/meta") return [200, { installed_version: "3.18.0" }];
  for (const pull of host.pulls) {
    const below = `/api/v3/repos/${pull.target}`;
    if (pathname === `${below}/pulls/${pull.number}/comments`) {
      const all = pull.comments.flatMap(({ author, text, place }, index) => {
        const where = { path: place?.[0], line: place?.[1], original_line: place?.[1] };
        return place ? { user: { login: author }, body: text, created_at: timeOf(index), ...where } : [];
      });
      // One to a page, as if there were hundreds.
      const page = Number(searchParams.get("page") ?? 1);
      const next = { link: `<${origin}${pathname}?page=${page + 1}>; rel="next"` };
      return [200, all.slice(page - 1, page), page < all.length ? next : {}];
    }
    for (const [index, { log }] of pull.jobs.entries()) {
      const id = jobId(pull, index);
      if (pathname === `${below}/actions/jobs/${id}/logs` && log)
        return [302, "", { location: `${origin}/logs/${id}` }];
      if (pathname === `/logs/${id}`) return [200, log];
    }
  }
  return [404, { message: "Not Found" }];
}
