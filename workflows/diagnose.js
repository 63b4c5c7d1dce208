export const meta = {
  name: "diagnose",
  description: "Diagnose a fault, then fork to go deeper into each likely cause",
  args: { request: "What goes wrong" },
};

const schema = {
  type: "object",
  required: ["summary", "causes"],
  properties: { summary: { type: "string" }, causes: { type: "array", items: { type: "string" }, maxItems: 3 } },
};

phase("Diagnose");
const diagnosis = await agent(`Reproduce this fault, and name its likeliest causes.\n\nThe fault: ${args.request}`, {
  agentType: "verification",
  label: "Diagnose",
  schema,
});
if (diagnosis === null) throw new Error("No diagnosis was made.");

phase("Go deeper");
const findings = await pipeline(diagnosis.causes, (cause) =>
  agent(`Prove or rule out this cause, and say what would mend it. Answer in prose.\n\nThe cause: ${cause}`, {
    fork: "Diagnose",
    label: cause,
  }),
);

const sections = diagnosis.causes.map((cause, index) => `## ${cause}\n\n${findings[index] ?? "This failed."}`);
return [diagnosis.summary, ...sections].join("\n\n");
