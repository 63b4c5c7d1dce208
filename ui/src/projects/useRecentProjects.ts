import { setupCommand } from "../engine/client";
import { useSetupQuery } from "../state/settings";

export const useRecentProjects = () => useSetupQuery("recent", () => setupCommand("RecentProjects", {}));
