import type { JsonValue, ToolCall } from "../protocol";
import { t } from "./strings";

/** What the card of a team or board tool shows in place of its input. Undefined for any other tool. */
export function teamCard({ name, input }: ToolCall): { subject: string; text: string } | undefined {
  const field = (key: string) => {
    const value = (input as Record<string, JsonValue> | null)?.[key];
    return typeof value === "string" || typeof value === "number" ? String(value) : "";
  };
  const task = `#${field("taskId").replace("#", "")}`;
  const card = (text: string, ...subject: string[]) => ({ text, subject: subject.filter(Boolean).join(" · ") });
  switch (name) {
    case "TeamCreate":
    case "TeamDelete":
    case "TaskList":
      return card("", field("team_name"));
    case "SendMessage":
      return card(field("message"), `${t.to} ${field("to") === "*" ? t.everyone : field("to")}`, field("message"));
    case "TaskCreate":
      return card(field("description"), field("subject"));
    case "TaskGet":
    case "TaskUpdate":
      return card(field("description"), task, field("subject"), field("status").replace("_", " "), field("owner"));
    default:
      return undefined;
  }
}
