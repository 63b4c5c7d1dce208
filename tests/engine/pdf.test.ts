import { call, expect, test } from "../support";

/** A PDF whose pages have these content streams. */
function pdf(...pages: string[]): string {
  const font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>";
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, page) => `${3 + 2 * page} 0 R`).join(" ")}] >>`,
    ...pages.flatMap((content, page) => [
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources ${font} /Contents ${4 + 2 * page} 0 R >>`,
      `<< /Length ${content.length} >>\nstream\n${content}\nendstream`,
    ]),
  ];
  let [file, table] = ["%PDF-1.4\n", "0000000000 65535 f \n"];
  for (const [index, object] of objects.entries()) {
    table += `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const size = objects.length + 1;
  return `${file}xref\n0 ${size}\n${table}trailer\n<< /Size ${size} /Root 1 0 R >>\nstartxref\n${file.length}\n%%EOF\n`;
}

const line = (text: string, font = "F") => `BT /${font} 12 Tf 72 700 Td (${text}) Tj ET`;

test("a PDF is read page by page, and a bad page or file costs only itself", async ({ banyan, model, project }) => {
  project.write({
    "the $spec.pdf": pdf(line("The limit is five."), "", line("Lost", "NoSuchFont"), line("The end.")),
    "broken.pdf": "%PDF-1.4\nnothing more",
  });
  const read = (pages: string | number, file_path = "the $spec.pdf") => call("Read", { file_path, pages });
  model.on("Begin", [read(""), read(4), read("9-"), read("1,3"), read("", "broken.pdf")], "Done.");
  expect((await banyan.run("Begin")).code).toBe(0);
  expect((await model.request("Begin", 1)).results).toEqual([
    [
      "[Page 1 of 4]\nThe limit is five.",
      "[Page 2 of 4]\n[It has no text. It may be a scan or a picture.]",
      "[Page 3 of 4]\n[The rest of this page cannot be read.]",
      "[Page 4 of 4]\nThe end.",
    ].join("\n\n"),
    "[Page 4 of 4]\nThe end.",
    expect.stringContaining("it has 4 pages"),
    expect.stringContaining("Give a page or a range"),
    expect.stringContaining("Cannot read the PDF broken.pdf"),
  ]);
});
