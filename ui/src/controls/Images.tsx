import { createElement } from "react";
import type { Content } from "../protocol";
import { common } from "../text/strings";

export type ImageContent = Extract<Content, { type: "image" }>;

export const imagesOf = (content: Content[]) => content.filter((part) => part.type === "image");

export function Picture({ image }: { image: ImageContent }) {
  return <img className="picture" alt={common.image("")} src={`data:${image.media_type};base64,${image.data}`} />;
}

/** The images among `content`. Those of a clipped event are empty, and are left out. */
export function Images({ content }: { content: Content[] }) {
  const pictures = imagesOf(content).flatMap((image) => (image.data ? createElement(Picture, { image }) : []));
  return pictures.length > 0 && createElement("div", { className: "row wrap" }, ...pictures);
}
