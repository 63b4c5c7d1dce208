/** Reads a request of any wire format into one shape, and finds what a real provider would refuse. */

import type { IncomingHttpHeaders } from "node:http";

export const WIRES = ["anthropic", "chat", "responses"] as const;
export type Wire = (typeof WIRES)[number];

export type Part =
  | { kind: "system" | "user" | "assistant"; text: string }
  | { kind: "thinking"; text: string; signature: string }
  | { kind: "image"; text: string }
  | { kind: "call"; text: string; id: string; name: string }
  | { kind: "result"; text: string; id: string; isError: boolean };

/** A message, an item or a content block. The formats share most field names. */
export interface Item {
  role?: string;
  type?: string;
  text?: string;
  content?: string | Item[] | null;
  output?: string | Item[];
  summary?: Item[];
  id?: string;
  call_id?: string;
  tool_call_id?: string;
  tool_use_id?: string;
  tool_calls?: Item[];
  /** Of a namespace. */
  tools?: Item[];
  function?: Item;
  name?: string;
  input?: unknown;
  arguments?: string;
  is_error?: boolean;
  thinking?: string;
  signature?: string;
  encrypted_content?: string;
  source?: { data?: string };
  image_url?: string | { url: string };
  cache_control?: unknown;
}

export interface Body {
  model: string;
  system?: string | Item[];
  instructions?: string;
  messages?: Item[];
  input?: Item[];
  tools?: Item[];
  [field: string]: unknown;
}

function blocks(content: Item["content"]): Item[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
}

function textOf(content: Item["content"]): string {
  return blocks(content)
    .flatMap((block) => block.text ?? [])
    .join("\n");
}

function imageOf({ source, image_url: url }: Item): Part[] {
  const text = source?.data ?? (typeof url === "string" ? url : url?.url);
  return text === undefined ? [] : [{ kind: "image", text }];
}

function resultOf(id: string | undefined, content: Item["content"], isError = false): Part[] {
  return [{ kind: "result", id: id ?? "", text: textOf(content), isError }, ...blocks(content).flatMap(imageOf)];
}

function callOf(id: string | undefined, { name, arguments: text, input }: Item): Part {
  return { kind: "call", id: id ?? "", name: name ?? "", text: text ?? JSON.stringify(input) };
}

function partsOf(item: Item, role = item.role): Part[] {
  switch (item.type) {
    case "tool_use":
    case "function_call":
      return [callOf(item.call_id ?? item.id, item)];
    case "tool_result":
      return resultOf(item.tool_use_id, item.content, item.is_error);
    case "function_call_output":
      return resultOf(item.call_id, item.output);
    case "thinking":
      return [{ kind: "thinking", text: item.thinking ?? "", signature: item.signature ?? "" }];
    case "reasoning":
      return [{ kind: "thinking", text: textOf(item.summary), signature: item.encrypted_content ?? "" }];
  }
  if (role === "tool") return resultOf(item.tool_call_id, item.content);
  if (item.text !== undefined) {
    return [{ kind: role === "user" || role === "assistant" ? role : "system", text: item.text }];
  }
  return [
    ...imageOf(item),
    ...blocks(item.content).flatMap((block) => partsOf(block, role)),
    ...(item.tool_calls ?? []).map((call) => callOf(call.id, call.function ?? {})),
  ];
}

function isModels(part: Part | undefined): boolean {
  return part?.kind === "assistant" || part?.kind === "thinking" || part?.kind === "call";
}

export function turnsIn(parts: Part[]): number {
  return parts.filter((part, index) => isModels(part) && !isModels(parts[index - 1])).length;
}

export class ModelRequest {
  readonly body: Body;
  /** The conversation, in order. */
  readonly parts: Part[];
  readonly received = Date.now();
  /** The cue of the script that answered it. */
  cue: string | RegExp | undefined;
  /** How many turns the model had taken since the cue. */
  step = 0;
  /** The client hung up before the reply was whole. */
  abandoned = false;

  constructor(
    readonly wire: Wire,
    /** The body, byte for byte. */
    readonly raw: string,
    readonly headers: IncomingHttpHeaders,
    /** The path and the query. */
    readonly url: string,
  ) {
    this.body = JSON.parse(raw);
    this.parts = this.items.flatMap((item) => partsOf(item));
  }

  get items(): Item[] {
    return this.body.messages ?? this.body.input ?? [];
  }

  get model(): string {
    return this.body.model;
  }

  get system(): string {
    return [textOf(this.body.system ?? this.body.instructions), ...this.texts("system")].filter(Boolean).join("\n");
  }

  /** The names of the tools on offer. */
  get tools(): string[] {
    return (this.body.tools ?? [])
      .flatMap((tool) => tool.tools ?? tool)
      .map((tool) => tool.function?.name ?? tool.name ?? "");
  }

  /** All user text: prompts, mail and what the engine tells the model. */
  get user(): string {
    return this.texts("user").join("\n");
  }

  /** The text of every tool result. */
  get results(): string[] {
    return this.texts("result");
  }

  get lastResult(): string {
    return this.results.at(-1) ?? "";
  }

  /** The text of all that came after the model's latest turn. */
  get news(): string {
    return this.parts
      .slice(this.parts.findLastIndex(isModels) + 1)
      .map((part) => part.text)
      .join("\n");
  }

  texts(kind: Part["kind"]): string[] {
    return this.parts.filter((part) => part.kind === kind).map((part) => part.text);
  }
}

export function signatureOf(thinking: string): string {
  return Buffer.from(`signed:${thinking}`).toString("base64");
}

function pairingFault({ parts, model = "" }: ModelRequest): string | undefined {
  const callId = model.startsWith("kimi-") ? /^functions\.\w+:\d+$/ : /^[\w-]+$/;
  const seen = new Set<string>();
  const open = new Set<string>();
  for (const [index, part] of parts.entries()) {
    const turnIsOver = part.kind === "user" || (isModels(part) && !isModels(parts[index - 1]));
    if (turnIsOver && open.size > 0) break;
    if (part.kind === "result" && !open.delete(part.id)) return `the result for ${part.id} answers no open call`;
    if (part.kind !== "call") continue;
    if (seen.has(part.id) || !callId.test(part.id)) return `the call id "${part.id}" is repeated or malformed`;
    seen.add(part.id);
    open.add(part.id);
  }
  return open.size > 0 ? `no result follows the calls ${[...open].join(", ")}` : undefined;
}

function cacheMarks(content: Item["content"]): number {
  return blocks(content).reduce((sum, item) => sum + (item.cache_control ? 1 : 0) + cacheMarks(item.content), 0);
}

function anthropicFault({ body, items, parts }: ModelRequest): string | undefined {
  if (typeof body.max_tokens !== "number") return "max_tokens is missing";
  if (items.some((item) => blocks(item.content).length === 0)) return "a message is empty";
  const mustHaveText = (part: Part) =>
    part.kind === "user" || part.kind === "assistant" || (part.kind === "result" && part.isError);
  if (parts.some((part) => mustHaveText(part) && !part.text.trim())) return "a text block is blank";
  const marks = (body.cache_control ? 1 : 0) + cacheMarks(body.tools) + cacheMarks(body.system) + cacheMarks(items);
  return marks > 4 ? `${marks} blocks carry cache_control, and 4 is the limit` : undefined;
}

/** Why a real provider would answer this request with status 400, if it would. */
export function faultOf(request: ModelRequest): string | undefined {
  const { parts, tools } = request;
  if (parts.length === 0) return "the conversation is empty";
  if (isModels(parts.at(-1))) return "the conversation ends with the model's own turn";
  if (tools.some((name, index) => !/^[\w-]{1,64}$/.test(name) || tools.indexOf(name) !== index)) {
    return `a tool name is repeated or malformed: ${tools.join(", ")}`;
  }
  if (parts.some((part) => part.kind === "thinking" && part.signature !== signatureOf(part.text))) {
    return "thinking came back changed or unsigned";
  }
  if (request.items.some((item) => item.tool_calls?.length === 0)) return "tool_calls is an empty list";
  const isSecondOfUser = ({ role }: Item, index: number) => role === "user" && request.items[index - 1]?.role === role;
  if (request.wire === "chat" && request.items.some(isSecondOfUser)) return "two messages of the user are neighbours";
  return pairingFault(request) ?? (request.wire === "anthropic" ? anthropicFault(request) : undefined);
}
