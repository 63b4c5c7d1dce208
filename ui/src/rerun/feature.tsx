import { lazy } from "react";
import { Button } from "../controls/Button";
import type { RunSummary } from "../protocol";
import type { Feature } from "../registry/feature";
import { showSession } from "../state/sessions";
import { attempt } from "../state/toasts";
import { t } from "./strings";

function CompareButton({ run }: { run: RunSummary }) {
  if (!run.review.isolation?.rerun_of) return null;
  return <Button onClick={() => attempt(showSession(run.session, run.id, "rerun"))}>{t.compare}</Button>;
}

export default {
  sessionTabs: [
    {
      id: "rerun",
      label: t.rerun,
      order: 30,
      isOffered: ({ run }) => run.policy.can_rerun,
      View: lazy(() => import("./RerunTab")),
    },
  ],
  ResultActions: CompareButton,
} satisfies Feature;
