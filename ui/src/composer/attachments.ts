import type { ImageContent } from "../controls/Images";
import { attempt } from "../state/toasts";
import { formatBytes } from "../text/format";
import { getDraft, setDraft } from "./drafts";
import { t } from "./strings";

export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/** In base64 this is the 5 MB that the strictest provider takes. */
const IMAGE_BYTES = 3_900_000;
const IMAGE_COUNT = 20;

function readImage(file: File): Promise<ImageContent> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () =>
      resolve({ type: "image", media_type: file.type, data: String(reader.result).split(",")[1] ?? "" });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

async function attachOne(draft: string, file: File) {
  if (!IMAGE_TYPES.includes(file.type) || file.size === 0) throw new Error(t.notAnImage(file.name));
  if (file.size > IMAGE_BYTES) throw new Error(t.imageTooLarge(file.name, formatBytes(IMAGE_BYTES)));
  const image = await readImage(file);
  const { images } = getDraft(draft);
  if (images.length >= IMAGE_COUNT) throw new Error(t.tooManyImages(IMAGE_COUNT));
  setDraft(draft, { images: [...images, image] });
}

export async function attach(draft: string, files: Iterable<File>) {
  for (const file of [...files]) await attempt(attachOne(draft, file));
}

/** WebKitGTK's paste event holds no image, so the clipboard itself is asked. */
export async function attachFromClipboard(draft: string) {
  for (const item of await navigator.clipboard.read()) {
    const type = item.types.find((offered) => IMAGE_TYPES.includes(offered));
    if (type) await attach(draft, [new File([await item.getType(type)], t.images(1), { type })]);
  }
}
