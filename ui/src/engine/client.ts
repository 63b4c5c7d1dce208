import { invoke } from "@tauri-apps/api/core";
import type { Command, Failure, SessionReplies, SetupReplies } from "../protocol";
import { worded } from "../text/engine";

type CommandOf<Area> = Extract<Command, { area: Area }>["command"];
type FieldsOf<Area, Name> = Omit<Extract<CommandOf<Area>, { type: Name }>, "type">;

/** A typed caller for one area of the protocol. It rejects with a `Failure`. */
export function area<Area extends Command["area"], Replies>(name: Area) {
  return <Name extends keyof Replies>(type: Name, fields: FieldsOf<Area, Name>) =>
    invoke<Replies[Name]>("execute", {
      id: crypto.randomUUID(),
      command: { area: name, command: { type, ...fields } },
    });
}

export const sessionCommand = area<"session", SessionReplies>("session");
export const setupCommand = area<"setup", SetupReplies>("setup");

/** The words of a `Failure`, an `Error` or whatever else was thrown. */
export function messageOf(error: unknown): string {
  return worded((error as Partial<Failure> | null)?.message ?? String(error));
}
