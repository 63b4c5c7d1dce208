export const meta = {
  name: "feature",
  description: "Explore, plan, implement, review",
  args: { request: "What to build or change" },
};

const request = `The request: ${args.request}`;

phase("Explore");
const findings = await agent(`Find the code, tests and conventions that this request touches.\n\n${request}`, {
  agentType: "explorer",
  label: "Find the code",
});

phase("Plan");
const plan = await agent(`Plan the change.\n\n${request}\n\nWhat a search found:\n${findings ?? "Nothing."}`, {
  agentType: "plan",
  label: "Plan the change",
});
if (plan === null) throw new Error("No plan was made, so nothing was changed.");

phase("Implement");
const change = await agent(`Carry out this plan, and run the tests.\n\n${request}\n\nThe plan:\n${plan}`, {
  agentType: "coder",
  label: "Make the change",
});
if (change === null) throw new Error("The change was not finished.");

phase("Review");
const review = await agent(`Review the uncommitted change.\n\n${request}\n\nIts author says:\n${change}`, {
  agentType: "code-reviewer",
  label: "Review the change",
});

return `## Change\n\n${change}\n\n## Review\n\n${review ?? "The review failed."}`;
