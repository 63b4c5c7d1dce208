import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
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

const MAX_IMPL_FILES = 6;

/** A Rust module as far as its tokens tell, without the items that are only compiled for tests. */
class Module {
  readonly children = new Map<string, Module>();
  readonly items = new Set<string>();
  /** What each `use` brings into scope, by the name that it gets here. */
  readonly bindings = new Map<string, string[]>();
  readonly globs: string[][] = [];
  readonly mentions: { path: string[]; file: string }[] = [];
  readonly impls: { type: string[]; file: string }[] = [];

  constructor(
    readonly path: string[],
    readonly parent?: Module,
  ) {}

  get root(): Module {
    return this.parent?.root ?? this;
  }

  get withDescendants(): Module[] {
    return [this, ...[...this.children.values()].flatMap((child) => child.withDescendants)];
  }
}

const COMMENT_OR_LITERAL =
  /\/\/.*|\/\*[\s\S]*?\*\/|\b[bc]?r(#*)"[\s\S]*?"\1|"(?:\\[\s\S]|[^"\\])*"|'(?:\\.[^']*|[^'\\])'/gu;
const ITEM_KEYWORDS = ["struct", "enum", "union", "trait", "type", "fn", "const", "static"];
const isName = (token = "") => /^\w+$/.test(token);

function tokensOf(file: string): string[] {
  const source = readFileSync(join(REPOSITORY, file), "utf8").replace(COMMENT_OR_LITERAL, " ");
  return source.match(/\w+|::|->|=>|\S/g) ?? [];
}

/** The index after the item, field or match arm that starts at `start`. */
function endOfItem(tokens: string[], start: number): number {
  let depth = 0;
  for (let at = start; at < tokens.length; at++) {
    const token = tokens[at] ?? "";
    if ("([{".includes(token)) depth++;
    else if (")]}".includes(token) && --depth < 0) return at;
    if (depth === 0 && (token === ";" || token === "}")) return at + 1;
  }
  return tokens.length;
}

/** Flattens a `use` tree. Each path comes with the name that it binds, which is `*` for a glob. */
function pathsOfUse(tokens: string[]): { path: string[]; name: string }[] {
  const found = [];
  const prefixes: string[][] = [];
  let path: string[] = [];
  let name: string | undefined;
  for (const [at, token] of tokens.entries()) {
    if (token === "{") {
      prefixes.push([...path]);
      name = undefined;
    } else if (",};".includes(token)) {
      if (name) found.push({ path, name });
      if (token === "}") prefixes.pop();
      path = [...(prefixes.at(-1) ?? [])];
      name = undefined;
    } else if (token === "*" || tokens[at - 1] === "as") name = token;
    else if (token === "self" && path.length > 0) name = path.at(-1);
    else if (isName(token) && token !== "as") {
      path.push(token);
      name = token;
    }
  }
  return found;
}

function pathAt(tokens: string[], start: number): string[] {
  const path = [tokens[start] ?? ""];
  for (let at = start + 1; tokens[at] === "::" && isName(tokens[at + 1]); at += 2) path.push(tokens[at + 1] ?? "");
  return path;
}

/** The type in the header that follows `impl`, past the generic parameters and the trait. */
function implementedType(tokens: string[], start: number): string[] {
  let depth = 0;
  let type: number | undefined;
  for (let at = start; at < tokens.length && tokens[at] !== "{" && tokens[at] !== "where"; at++) {
    const token = tokens[at];
    if (token === "<") depth++;
    else if (token === ">") depth--;
    else if (depth === 0 && token === "for") type = undefined;
    else if (depth === 0 && isName(token) && token !== "dyn" && token !== "mut" && tokens[at - 1] !== "'") type ??= at;
  }
  return type === undefined ? [] : pathAt(tokens, type);
}

/** The files of a module that `file` declares: the usual one for `folder`, or those that its attributes name. */
function filesOfModule(file: string, folder: string): string[] {
  const declaration = new RegExp(`(#\\[.*\\]\\s*)+(pub\\S* )?mod ${basename(folder)};`, "g");
  const attributes = readFileSync(join(REPOSITORY, file), "utf8").match(declaration)?.join() ?? "";
  const named = Array.from(attributes.matchAll(/path = "(.*?)"/g), ([, path = ""]) => join(dirname(file), path));
  return [`${folder}.rs`, join(folder, "mod.rs"), ...named].filter((path) => existsSync(join(REPOSITORY, path)));
}

/** Fills `module` from its tokens. The files of its children lie in `folder`. */
function readModule(module: Module, file: string, folder: string, tokens = tokensOf(file)) {
  for (let at = 0; at < tokens.length; at++) {
    const [before = ";", token = "", next = ""] = [tokens[at - 1], tokens[at], tokens[at + 1]];
    if (token === "#" && /^#\[cfg\((all\()?test\b/.test(tokens.slice(at, at + 8).join(""))) {
      at = endOfItem(tokens, at) - 1;
    } else if (token === "mod") {
      const end = endOfItem(tokens, at);
      const child = module.children.get(next) ?? new Module([...module.path, next], module);
      module.children.set(next, child);
      const below = join(folder, next);
      if (tokens[at + 2] === "{") readModule(child, file, below, tokens.slice(at + 3, end - 1));
      else for (const own of filesOfModule(file, below)) readModule(child, own, below);
      at = end - 1;
    } else if (token === "use" && next !== "<") {
      const end = tokens.indexOf(";", at);
      for (const { path, name } of pathsOfUse(tokens.slice(at + 1, end + 1))) {
        if (name === "*") module.globs.push(path);
        else module.bindings.set(name, path);
        module.mentions.push({ path, file });
      }
      at = end;
    } else if (token === "impl" && ["{", "}", ";", "]", "unsafe"].includes(before)) {
      module.impls.push({ type: implementedType(tokens, at + 1), file });
    } else if (ITEM_KEYWORDS.includes(token) && before !== "'") module.items.add(next);
    else if (isName(token) && before !== "::" && (next === "::" || /^[A-Z]/.test(token))) {
      module.mentions.push({ path: pathAt(tokens, at), file });
    }
  }
}

interface Target {
  module: Module;
  /** Absent when the path names the module itself. */
  item?: string;
}

/** Where a path that is written in `module` is defined, through any re-exports. Nothing, if that is another crate. */
function lookUp(module: Module, path: string[], pending: string[] = []): Target | undefined {
  let target: Target | undefined = { module };
  for (const name of path) {
    if (!target || target.item) break;
    target = lookUpName(target.module, name, pending);
  }
  return target;
}

/** `pending` holds the names that are being looked up, since globs may lead back to where they began. */
function lookUpName(module: Module, name: string, pending: string[]): Target | undefined {
  const named = { crate: module.root, self: module, super: module.parent };
  const inner = Object.hasOwn(named, name) ? named[name as keyof typeof named] : module.children.get(name);
  if (inner) return { module: inner };
  const key = [...module.path, name].join("::");
  if (pending.includes(key)) return undefined;
  const bound = module.bindings.get(name);
  const found = bound && lookUp(module, bound, [...pending, key]);
  if (found) return found;
  if (module.items.has(name)) return { module, item: name };
  if (bound) return undefined;
  for (const glob of module.globs) {
    const source = lookUp(module, glob, [...pending, key]);
    const globbed = source && !source.item && lookUpName(source.module, name, [...pending, key]);
    if (globbed) return globbed;
  }
}

function readCrate(folder: string) {
  const root = new Module([basename(folder)]);
  readModule(root, join(folder, "src/lib.rs"), join(folder, "src"));
  const modules = root.withDescendants;
  const imports = modules.flatMap((module) =>
    module.mentions.flatMap(({ path, file }): Import[] => {
      // A path depends on each module that it passes through, and on the one that defines what it names.
      const targets = path.map((_, index) => lookUp(module, path.slice(0, index + 1)));
      return targets.flatMap((target) => (target ? { from: module.path, to: target.module.path, file } : []));
    }),
  );
  return { modules, imports };
}

const CRATES = readdirSync(join(REPOSITORY, "src-tauri")).filter((name) =>
  existsSync(join(REPOSITORY, "src-tauri", name, "Cargo.toml")),
);

// The protocol is one folder of data types, whose events, summaries and replies hold each other.
test.each(CRATES.filter((name) => name !== "protocol"))(
  "no sibling modules of the crate %s import each other in a circle",
  (name) => {
    expectNone(cyclesAmong(readCrate(join("src-tauri", name)).imports, "::"));
  },
);

test.each(CRATES)("no type of the crate %s is implemented in more than six files", (name) => {
  const filesOfType = new Map<string, Set<string>>();
  for (const module of readCrate(join("src-tauri", name)).modules) {
    for (const { type, file } of module.impls) {
      const target = lookUp(module, type);
      if (!target?.item) continue;
      const key = [...target.module.path, target.item].join("::");
      filesOfType.set(key, (filesOfType.get(key) ?? new Set<string>()).add(file));
    }
  }
  expectNone(
    [...filesOfType]
      .filter(([, files]) => files.size > MAX_IMPL_FILES)
      .map(([type, files]) => `${type} is implemented in ${files.size} files: ${[...files].join(", ")}`),
  );
});

test("the engine's executors, features and API modules do not know each other", () => {
  const isPlugIn = (layer = "") => layer === "executors" || layer === "features";
  const forbidden = readCrate("src-tauri/engine").imports.filter(({ from, to }) => {
    const [, layer, part] = from;
    const [, otherLayer, otherPart] = to;
    if (isPlugIn(layer) && otherLayer === "api") return true;
    if (!part || !otherPart || (layer === otherLayer && part === otherPart)) return false;
    return isPlugIn(layer) ? isPlugIn(otherLayer) : layer === "api" && otherLayer === "api";
  });
  const nameOf = (path: string[]) => path.slice(0, 3).join("::");
  expectNone([...new Set(forbidden.map(({ from, to, file }) => `${nameOf(from)} -> ${nameOf(to)}: ${file}`))]);
});
