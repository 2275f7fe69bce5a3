// The page's data, and the indexes over it that several views share.

/** @type {import("./model").Page} */
export const page = JSON.parse(document.getElementById("data")?.textContent ?? "");

export const { rows, lanes, ranges } = page.allocation;

/** @type {number[][]} */
const expanded = [];

/** The lines of a stage, as places in `page.lines`. @param {number} stage */
export function linesOf(stage) {
  expanded[stage] ??= page.stages[stage].runs.flatMap(([first, count]) =>
    Array.from({ length: count }, (_, at) => first + at),
  );
  return expanded[stage];
}

export const rowLines = linesOf(page.stages.length - 2).map((line) => page.lines[line]);
export const assemblyLines = linesOf(page.stages.length - 1).map((line) => page.lines[line]);

/** The value of the graph that a line defines. @param {string} text */
export function definedName(text) {
  const match = /^ *%(\d+)[: ]/.exec(text);
  return match ? Number(match[1]) : undefined;
}

/** The row of each block's header. @type {Map<number, number>} */
export const rowOfBlock = new Map();
/** The block of each row. @type {NonNullable<import("./model").Row["block"]>[]} */
export const blockOfRow = [];
rows.forEach(({ block }, at) => {
  if (block) rowOfBlock.set(block.number, at);
  blockOfRow.push(block ?? blockOfRow[at - 1]);
});

/** The assembly that each row became. Code that layout has duplicated is given once. @type {string[][]} */
export const assemblyOfRow = [];
page.assembly.forEach((row, at) => {
  if (row === null) return;
  // Each copy starts afresh, so the last one stays. The row itself says what the assembly's comment would.
  if (page.assembly[at - 1] !== row) assemblyOfRow[row] = [];
  assemblyOfRow[row].push(assemblyLines[at][0].trim().replace(/ # (Spill|Reload)$/, ""));
});

/** Everything that the allocator did, in the order of the rows. */
export const events = rows.flatMap(({ reasons }, row) => (reasons ?? []).map((reason) => ({ row, reason })));

export const inputLines = new Map(page.files[0].lines.map((line) => [line.number, line]));

/** How often something runs, to two digits. @param {number} frequency */
export const runs = (frequency) =>
  (frequency >= 10 ? Math.round(frequency) : Number(frequency.toPrecision(2))).toLocaleString("en", {
    maximumSignificantDigits: 6,
  });
