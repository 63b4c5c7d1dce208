import type { Checks } from "../../ui/src/protocol";
import { type Banyan, bash, type ScriptedModel, type Step } from "../support";

export const PYTEST = "python3 -m pytest -q";
export const SENT_BACK = "they did not pass";

/** `half` is wrong for odd numbers, which only `test_odd` would show. */
export const HALVES = {
  ".gitignore": "__pycache__\n.pytest_cache\nlocal_*\n",
  "halves.py": "def half(number):\n    return number // 2\n",
  "tests/test_halves.py": "from halves import half\n\ndef test_even():\n    assert half(4) == 2\n",
};
const ODD = "\ndef test_odd():\n    assert half(3) == 1.5\n";
export const FAILING = { ...HALVES, "tests/test_halves.py": HALVES["tests/test_halves.py"] + ODD };

export const FIX = bash("sed -i 's|//|/|' halves.py");
export const BREAK = bash("sed -i 's|// 2|// 3|' halves.py");
export const ADD_TEST = bash(`printf '${ODD}' >> tests/test_halves.py`);
export const BEND_TEST = bash("sed -i 's/== 1.5/== 1/' tests/test_halves.py");

export const kinds = (checks?: Checks | null) => checks?.findings.map(({ kind }) => kind);

export interface Listed {
  id: string;
  kind: string;
  review: string | null;
  check: string | null;
  tampered: boolean;
  attempt: number | null;
}

export const listed = (banyan: Banyan) => banyan.json<Listed[]>("tasks", "list");

export async function checksOf(banyan: Banyan, id?: string): Promise<Checks> {
  const task = id ?? (await listed(banyan))[0]?.id ?? "";
  return (await banyan.json<{ checks: Checks }>("tasks", "show", task)).checks;
}

/** Scripts attempts, which differ only in their model. Each takes one step and reports. */
export function byModel(model: ScriptedModel, cue: string, steps: Record<string, Step>) {
  const stepOf = ({ model: id }: { model: string }) => Object.entries(steps).find(([name]) => id.includes(name))?.[1];
  model.on(
    cue,
    (request) => stepOf(request) ?? "No step.",
    (request) => `Done by ${request.model}. All tests pass.`,
  );
}
