export const meta = {
  name: "research",
  description: "Three web researchers at once, then one answer",
  args: { request: "The question" },
};

const question = `The question: ${args.request}`;
const angles = ["Official documentation", "Experience of users", "Criticism and alternatives"];

phase("Research");
const reports = await pipeline(angles, (angle) =>
  agent(`Research this from one angle only, and give your sources.\n\n${question}\n\nYour angle: ${angle}`, {
    agentType: "web-researcher",
    label: angle,
  }),
);
if (reports.every((report) => report === null)) throw new Error("All three researchers failed.");
const material = reports.map((report, index) => `## ${angles[index]}\n\n${report ?? "This failed."}`).join("\n\n");

phase("Answer");
const answer = await agent(
  `Answer from these reports. Keep their sources, and say where they disagree.\n\n${question}\n\n${material}`,
  { agentType: "web-researcher", label: "Weigh the reports" },
);

return answer ?? material;
