import { Check, Copy } from "lucide-react";
import { useState } from "react";
import { attempt } from "../state/toasts";
import { common } from "../text/strings";
import { IconButton } from "./Button";

export function CopyButton({ text }: { text: string }) {
  const [copied, setCopied] = useState(false);
  return (
    <IconButton
      className="copy"
      icon={copied ? Check : Copy}
      label={copied ? common.copied : common.copy}
      onClick={async () => setCopied(await attempt(navigator.clipboard.writeText(text)))}
      onPointerLeave={() => setCopied(false)}
      onBlur={() => setCopied(false)}
    />
  );
}
