export const meta = {
  name: "implement",
  description: "Implement, then verify while a review runs in the background",
  args: { request: "What to build or change" },
};

const request = `The request: ${args.request}`;

phase("Implement");
const change = await agent(`Make this change.\n\n${request}`, { agentType: "coder", label: "Make the change" });
if (change === null) throw new Error("The change was not finished.");
const account = `${request}\n\nIts author says:\n${change}`;

phase("Check");
const reviewing = agent(`Review the uncommitted change.\n\n${account}`, {
  agentType: "code-reviewer",
  label: "Review the change",
});
const verdict = await agent(`Check that the change works.\n\n${account}`, {
  agentType: "verification",
  label: "Verify the change",
});
const review = await reviewing;

return [
  `## Change\n\n${change}`,
  `## Verification\n\n${verdict ?? "The verification failed to run."}`,
  `## Review\n\n${review ?? "The review failed."}`,
].join("\n\n");
