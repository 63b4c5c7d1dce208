import { type KeyboardEvent, useRef } from "react";
import { promptHistory } from "./drafts";

/** Up in an empty field recalls earlier prompts, and Down goes back. Editing one makes it the draft. */
export function useHistory(project: string, text: string, setText: (text: string) => void) {
  const position = useRef(-1);
  return function handleKey({ key, shiftKey, currentTarget }: KeyboardEvent<HTMLTextAreaElement>): boolean {
    if (shiftKey || (key !== "ArrowUp" && key !== "ArrowDown")) return false;
    const history = promptHistory(project);
    if (text === "") position.current = -1;
    else if (text !== history[position.current]) return false;
    const caret = currentTarget.selectionStart;
    if ((key === "ArrowUp" ? text.slice(0, caret) : text.slice(caret)).includes("\n")) return false;
    position.current = Math.max(-1, Math.min(history.length - 1, position.current + (key === "ArrowUp" ? 1 : -1)));
    setText(history[position.current] ?? "");
    return true;
  };
}
