import type { Content, Message, RunContext } from "../protocol";
import { firstLine, textOf } from "../text/format";
import { t } from "./strings";

export interface Part {
  /** The section that starts here. */
  heading?: string;
  label: string;
  text: string;
  content?: Content[];
}

const json = (value: unknown) => JSON.stringify(value, null, 2);

function messagePart(message: Message): Part {
  if (message.role === "assistant") {
    const { thinking, text, calls } = message.turn;
    const pieces = [
      thinking && `${t.thinking}: ${thinking}`,
      text,
      ...calls.map((call) => `${call.name} ${json(call.input)}`),
    ];
    return { label: t.assistant, text: pieces.filter(Boolean).join("\n\n") };
  }
  const content = message.role === "user" ? message.content : message.results.flatMap((result) => result.content);
  return { label: message.role === "user" ? t.user : t.toolResults, text: textOf(content), content };
}

/** Its first line that is more than an opening tag. */
export const previewOf = ({ text }: Part) => firstLine(text.replace(/^<[\w-]+>\n/, ""));

const section = (heading: string, parts: Part[]) => parts.map((part, index) => (index ? part : { ...part, heading }));

export function partsOf({ system, tools, messages }: RunContext): Part[] {
  const toolParts = tools.map(({ name, description, schema }) => ({
    label: name,
    text: `${description}\n\n${json(schema)}`,
  }));
  return [
    { label: t.system, text: system },
    ...section(t.tools, toolParts),
    ...section(t.messages, messages.map(messagePart)),
  ];
}
