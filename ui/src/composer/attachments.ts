import type { EncodedFile } from "../engine/shell";
import { notify } from "../state/toasts";
import { formatBytes } from "../text/format";
import { getDraft, setDraft } from "./drafts";
import { t } from "./strings";

/** How each kind begins in base64. A name can lie, and a provider refuses an image that is not of its stated type. */
const SIGNATURES = {
  "image/png": /^iVBORw0KGg/,
  "image/jpeg": /^\/9j\//,
  "image/gif": /^R0lGOD/,
  "image/webp": /^UklGR.{7}RUJQ/,
};
export const IMAGE_TYPES = Object.keys(SIGNATURES);
/** In base64 this is the 5 MB that the strictest provider takes. */
const IMAGE_BYTES = 3_900_000;
const IMAGE_COUNT = 20;

export function attach(draft: string, { name, size, data }: EncodedFile) {
  const refuse = (text: string) => notify({ text, isError: true });
  const type = Object.entries(SIGNATURES).find(([, signature]) => signature.test(data))?.[0];
  const { images } = getDraft(draft);
  if (size > IMAGE_BYTES) refuse(t.imageTooLarge(name, formatBytes(IMAGE_BYTES)));
  else if (!type) refuse(t.notAnImage(name));
  else if (images.length >= IMAGE_COUNT) refuse(t.tooManyImages(IMAGE_COUNT));
  else setDraft(draft, { images: [...images, { type: "image", media_type: type, data }] });
}

function encode(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

export async function attachFiles(draft: string, files: Iterable<File>) {
  for (const file of [...files]) {
    attach(draft, { name: file.name, size: file.size, data: file.size > IMAGE_BYTES ? "" : await encode(file) });
  }
}

/** WebKitGTK's paste event holds no image, so the clipboard itself is asked. */
export async function attachFromClipboard(draft: string) {
  for (const item of await navigator.clipboard.read()) {
    const type = item.types.find((offered) => IMAGE_TYPES.includes(offered));
    if (type) await attachFiles(draft, [new File([await item.getType(type)], t.pastedImage)]);
  }
}
