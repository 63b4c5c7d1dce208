import type { PickItem } from "../controls/PickList";
import type { RunId, RunSummary } from "../protocol";

export interface TreeNode extends PickItem {
  parent: RunId | null;
  depth: number;
  /** Undefined for a run without children. */
  open?: boolean;
}

/** The tree as a list. A workflow's runs stand together under their phases. Without `closed`, nothing folds. */
export function flatten(all: RunSummary[], closed?: ReadonlySet<RunId>): TreeNode[] {
  const children = Map.groupBy(all, (run) => run.parent);
  const nodes: TreeNode[] = [];
  function visit(parent: RunId | null, depth: number) {
    // Runs of no phase come first, where they cannot seem to belong to one.
    const phases = new Map([[null, []], ...Map.groupBy(children.get(parent) ?? [], (run) => run.phase)]);
    const siblings = [...phases.values()].flat();
    for (const [index, { id, phase }] of siblings.entries()) {
      const open = closed && parent !== null && children.has(id) ? !closed.has(id) : undefined;
      const aria = {
        "aria-level": depth + 1,
        "aria-posinset": index + 1,
        "aria-setsize": siblings.length,
        "aria-expanded": open,
        "aria-description": phase ?? undefined,
      };
      const heading = phase !== null && phase !== siblings[index - 1]?.phase ? phase : undefined;
      nodes.push({ key: id, parent, depth, open, aria, heading });
      if (!closed?.has(id)) visit(id, depth + 1);
    }
  }
  visit(null, 0);
  return nodes;
}
