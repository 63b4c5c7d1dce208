import { extensionsCommand } from "../engine/client";
import { useQuery } from "../engine/useQuery";

export function useJobs() {
  return useQuery(
    "jobs",
    () => extensionsCommand("Jobs", {}),
    ({ type }) => type === "jobs_changed" || type === "session_deleted",
  );
}
