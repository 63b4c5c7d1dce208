import { Pencil, X } from "lucide-react";
import { useState } from "react";
import { IconButton } from "../controls/Button";
import { TextArea } from "../controls/Field";
import { isComposing, isSubmitKey } from "../controls/keys";
import type { LineComment } from "../protocol";
import type { Commenting } from "./RowView";
import { t } from "./strings";

const focus = (field: HTMLElement | null) => field?.focus({ preventScroll: true });

export function Comment({ comment, commenting }: { comment: LineComment; commenting: Commenting }) {
  const [isEditing, setEditing] = useState(comment.text === "");

  /** Each key is saved, since scrolling may unmount the field. */
  function save(text: string | undefined) {
    const replaced = text === undefined ? [] : [{ ...comment, text }];
    commenting.onChange(commenting.comments.flatMap((other) => (other === comment ? replaced : [other])));
  }

  function finish() {
    if (comment.text.trim()) setEditing(false);
    else save(undefined);
  }

  if (isEditing) {
    return (
      <TextArea
        ref={focus}
        rows={2}
        aria-label={t.comment}
        placeholder={t.commentHint}
        value={comment.text}
        onChange={(event) => save(event.target.value)}
        onBlur={finish}
        onKeyDown={(event) => {
          if (!isSubmitKey(event) && (event.key !== "Escape" || isComposing(event))) return;
          event.preventDefault();
          event.stopPropagation();
          finish();
        }}
      />
    );
  }
  return (
    <div className="row">
      <b>{t.you}</b>
      <span className="grow verbatim">{comment.text}</span>
      <IconButton icon={Pencil} label={t.editComment} onClick={() => setEditing(true)} />
      <IconButton icon={X} label={t.deleteComment} onClick={() => save(undefined)} />
    </div>
  );
}
