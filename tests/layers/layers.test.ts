import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { expect, test } from "vitest";
import { REPOSITORY } from "../support/paths";

/** `file`, which lies in the module or folder `from`, uses something in `to`. Both are paths of names. */
interface Import {
  from: string[];
  to: string[];
  file: string;
}

/** One report for each set of siblings that import each other in a circle, with a file for each of its edges. */
function cyclesAmong(imports: Import[], separator: string): string[] {
  const edges = new Map<string, Map<string, Set<string>>>();
  for (const { from, to, file } of imports) {
    const level = from.findIndex((name, index) => name !== to[index]);
    if (level < 0 || level >= to.length) continue;
    const source = from.slice(0, level + 1).join(separator);
    const target = to.slice(0, level + 1).join(separator);
    const targets = edges.get(source) ?? new Map<string, Set<string>>();
    edges.set(source, targets.set(target, (targets.get(target) ?? new Set<string>()).add(file)));
  }
  function reachedFrom(start: string) {
    const reached = new Set(edges.get(start)?.keys());
    for (const node of reached) for (const next of edges.get(node)?.keys() ?? []) reached.add(next);
    return reached;
  }
  const reach = new Map(Array.from(edges.keys(), (node) => [node, reachedFrom(node)]));
  const reports = Array.from(reach, ([node, reached]) => {
    const members = [...reached].filter((other) => reach.get(other)?.has(node)).sort();
    const lines = members.flatMap((source) =>
      [...(edges.get(source) ?? [])]
        .filter(([target]) => members.includes(target))
        .map(([target, files]) => `  ${source} -> ${target}: ${[...files].join(", ")}`),
    );
    return lines.length === 0 ? [] : [`A cycle of ${members.length}:`, ...lines].join("\n");
  });
  return [...new Set(reports.flat())];
}

function expectNone(violations: string[]) {
  expect(violations.length, `\n${violations.join("\n")}\n`).toBe(0);
}

test("no folders of the UI import each other in a circle", () => {
  const root = join(REPOSITORY, "ui/src");
  const folderOf = (path: string) => relative(root, dirname(path)).split(sep).filter(Boolean);
  const files = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((file) => /\.(tsx?|css)$/.test(file));
  const imports = files.flatMap((file) => {
    const path = join(root, file);
    const specifiers = readFileSync(path, "utf8").matchAll(/\b(?:from|import)\s*\(?"(\.[^"]*)"/g);
    return Array.from(specifiers, ([, specifier = ""]) => ({
      from: folderOf(path),
      to: folderOf(resolve(dirname(path), specifier)),
      file,
    }));
  });
  expect(imports).not.toEqual([]);
  expectNone(cyclesAmong(imports, "/"));
});
