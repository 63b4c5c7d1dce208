import type { Feature } from "../app/feature";
import { sessionCommand } from "../engine/client";
import { t } from "./strings";

export default {
  commands: [
    {
      name: "compact",
      description: t.compactHelp,
      async run(focus, run) {
        if (!run) throw new Error(t.nothingToCompact);
        await sessionCommand("Compact", { run: run.id, focus });
      },
    },
  ],
} satisfies Feature;
