/** Amazon's binary event stream, in which Bedrock wraps Anthropic's events. */

import { crc32 } from "node:zlib";

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

const withChecksum = (bytes: Buffer) => Buffer.concat([bytes, uint32(crc32(bytes))]);

function eventMessage(headers: Record<string, string>, payload: object): Buffer {
  const header = ([name, value]: [string, string]) =>
    Buffer.concat([Buffer.of(name.length), Buffer.from(name), Buffer.of(7, 0, value.length), Buffer.from(value)]);
  const head = Buffer.concat(Object.entries(headers).map(header));
  const body = Buffer.from(JSON.stringify(payload));
  const prelude = withChecksum(Buffer.concat([uint32(16 + head.length + body.length), uint32(head.length)]));
  return withChecksum(Buffer.concat([prelude, head, body]));
}

/** One server-sent event as Bedrock sends it. An `error` event becomes an exception of its error's type. */
export function asBedrockMessage(event: string): Buffer {
  const data = event.slice(event.indexOf("data: ") + "data: ".length).trim();
  const { error } = JSON.parse(data);
  if (error) return eventMessage({ ":message-type": "exception", ":exception-type": error.type }, error);
  const headers = { ":event-type": "chunk", ":content-type": "application/json", ":message-type": "event" };
  return eventMessage(headers, { bytes: Buffer.from(data).toString("base64"), p: "abcd" });
}
