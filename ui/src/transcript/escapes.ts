// biome-ignore-all lint/suspicious/noControlCharactersInRegex: terminal escapes are what it matches
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]?|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])?/g;
const STYLE = /\x1b\[([\d;:]*)m/;

/** The theme's colours for the terminal's eight. Black and white would vanish in one theme or the other. */
const COLOURS = ["faint", "bad", "accent", "ask", "blue", "violet", "cyan", "text"];

export interface Piece {
  text: string;
  colour?: string;
  bold?: boolean;
}

/** Output as a terminal would leave it, with only the last state of a redrawn line. */
export function parseOutput(output: string): Piece[] {
  const styled = output.replace(ESCAPES, (sequence) => (STYLE.test(sequence) ? sequence : ""));
  const lastState = (line: string) => line.split("\r").findLast((state) => state.replace(ESCAPES, "")) ?? line;
  const parts = styled.trimEnd().split("\n").map(lastState).join("\n").split(STYLE);
  const pieces: Piece[] = [];
  let style: Omit<Piece, "text"> = {};
  for (const [index, part] of parts.entries()) {
    if (index % 2) style = restyle(style, part);
    else if (part) pieces.push({ ...style, text: part });
  }
  return pieces;
}

function restyle({ colour, bold }: Omit<Piece, "text">, parameters: string) {
  const codes = parameters.split(";").map(Number);
  for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
    if (code === 0 || code === 22) bold = undefined;
    if (code === 0 || code === 39) colour = undefined;
    if (code === 1) bold = true;
    if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) colour = COLOURS[code % 10];
    if (code === 38 || code === 48) {
      // Of the 256 colours and the true ones, the theme has only the first sixteen.
      const [mode, index = 16] = codes.splice(0, codes[0] === 2 ? 4 : 2);
      if (code === 38) colour = mode === 5 && index < 16 ? COLOURS[index % 8] : undefined;
    }
  }
  return { colour, bold };
}
