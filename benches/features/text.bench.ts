import { bash, call, edit, read, test, write } from "../../tests/support";
import { source } from "./inputs";
import { BYPASS, cli, counted, heading, row, steps } from "./measure";

test.for([
  { size: "small", bytes: 5000 },
  { size: "large", bytes: 50_000_000 },
])("file, $size", async ({ bytes }, { banyan, model, project }) => {
  const text = source(1, bytes / 50).slice(0, bytes);
  const last = text.split("\n").length - 2;
  project.write({ "data.ts": text });
  heading(banyan, `A file of ${counted(bytes, "bytes")}`);
  await steps(banyan, model, [
    ["Read of its start", read("data.ts"), "value_0 "],
    ["Read of its end", call("Read", { file_path: "data.ts", offset: last }), `value_${last} `],
    ["Grep", call("Grep", { pattern: `value_${last} `, output_mode: "content" }), "compute"],
    ["Edit", edit("data.ts", "value_50 ", "fifty "), "Edited"],
    ["Another Edit", edit("data.ts", `value_${last} `, "last "), "Edited"],
    ["Write of one line in its place", write("data.ts", "export {};\n"), "Replaced"],
  ]);
  const [session] = await banyan.json<{ lead: string }[]>("sessions", "list");
  await cli(banyan, "tasks undo", "tasks", "undo", session?.lead ?? "");
  model.on("Go on.", "Gone on.");
  await cli(banyan, "Continuing that session", "run", "--continue", "Go on.", ...BYPASS);
});

test.for([
  { size: "small", bytes: 1000 },
  { size: "large", bytes: 1_000_000_000 },
])("output, $size", async ({ bytes }, { banyan, model }) => {
  heading(banyan, `${counted(bytes, "bytes")} of output`);
  const print = `yes 'One line of a long log, as a build prints it.' | head -c ${bytes}`;
  await steps(banyan, model, [
    ["For comparison, the command into a pipe", bash(`${print} | wc -c`), String(bytes)],
    ["The command", bash(print), "One line"],
  ]);
});

test.for([
  { size: "small", lines: 20 },
  { size: "large", lines: 20_000 },
])("diff, $size", async ({ lines }, { banyan, model, project }) => {
  project.commit({ "data.ts": source(1, lines) });
  heading(banyan, `A diff that rewrites ${counted(lines, "lines")}`);
  await steps(banyan, model, [["The command that does it", bash("sed -i s/limit/most/ data.ts"), ""]]);
  const [session] = await banyan.json<{ lead: string }[]>("sessions", "list");
  await cli(banyan, "tasks diff", "tasks", "diff", session?.lead ?? "");

  const window = await banyan.window();
  await window.css("nav [role=option]").having("Take the steps").click();
  await window.shows("Taken.");
  const ms = await window.role("tab", /^Changes/).evaluate<number>(`
    const began = performance.now();
    element.click();
    return new Promise(function check(shown) {
      const isShown = document.querySelector(".review-lines")?.textContent.includes("value_0");
      requestAnimationFrame(() => (isShown ? shown(performance.now() - began) : check(shown)));
    });`);
  row("In the window, from the click on Changes to the first lines", { ms });
});
