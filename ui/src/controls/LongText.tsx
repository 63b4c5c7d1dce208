import { useState } from "react";
import { common } from "../text/strings";
import { Button } from "./Button";
import { Mentions } from "./FileLink";

const FIRST_PART = 20_000;

/** Plain text of any length. It starts with a part, because laying out a megabyte would stall the window. */
export function LongText({ text, className = "" }: { text: string; className?: string }) {
  const [shown, setShown] = useState(FIRST_PART);
  return (
    <div className={`verbatim ${className}`}>
      <Mentions text={text.slice(0, shown)} />
      {text.length > shown && (
        <div>
          <Button variant="chip" onClick={() => setShown(shown * 4)}>
            {common.showMore(text.length - shown)}
          </Button>
        </div>
      )}
    </div>
  );
}
