// The side panel's account of the selection: from the source, through the passes and the registers, to the assembly.

import { badge, clickable, placeChip, requirementInWords, tokens } from "./code.js";
import {
  assemblyOfRow,
  blockOfRow,
  events,
  inputLines,
  lanes,
  linesOf,
  page,
  ranges,
  rowLines,
  rows,
  runs,
} from "./data.js";
import { button, make, paragraph } from "./dom.js";
import { isRelated, select, selection } from "./selection.js";

/** A section, or an entry, shows this many of its parts, and a button for the rest. */
const MOST_PARTS = 6;

/** @param {string} text @param {import("./model").Form} form */
const codeLine = (text, form) => make("div", "code", tokens(text.trim(), form));

/** @param {string} view @param {import("./model").Destination} to @param {import("./dom.js").Child[]} contents */
const entry = (view, to, ...contents) => clickable(make("div", "entry", ...contents), () => selection.go(view, to));

/** @template T @param {T[]} items @param {(item: T) => HTMLElement} draw */
function firstFew(items, draw, most = MOST_PARTS) {
  if (items.length <= most + 1) return items.map(draw);
  const more = button(`${items.length - most} more`, () =>
    more.replaceWith(...firstFew(items.slice(most), draw, 10 * MOST_PARTS)),
  );
  more.addEventListener("click", (event) => event.stopPropagation());
  return [...items.slice(0, most).map(draw), more];
}

/** @param {string} title @param {Node[]} parts */
const section = (title, parts) => (parts.length > 0 ? [make("section", "", make("h3", "", title), ...parts)] : []);

/** Something that the allocator did. A click goes to its row. @param {number} row @param {import("./model").Reason} reason @param {string} words */
export function eventEntry(row, reason, words) {
  const { number, frequency } = blockOfRow[row];
  const subject = reason.value === undefined ? "" : `v${reason.value} `;
  const heading = make(
    "div",
    "faint",
    badge(reason.kind),
    tokens(`${subject}in b${number}, which runs ${runs(frequency)} times`, "machine"),
  );
  return clickable(make("div", "entry", heading, tokens(words, "machine")), () => {
    select({
      origins: [],
      ...(reason.value === undefined ? {} : page.allocation.values[reason.value]),
      value: reason.value,
      row,
    });
    selection.go("Allocation", { row });
  });
}

/** The instruction that was clicked, with its requirements and reasons, or the block's code. @param {number} row */
function rowSection(row) {
  const [[text], { block, clobbers, reasons = [] }] = [rowLines[row], rows[row]];
  const why = reasons.map(({ kind, full }) => make("p", "", badge(kind), tokens(full, "machine")));
  if (block) {
    const own = rowLines.filter((_, other) => blockOfRow[other] === block);
    return section("This block", [
      entry("Allocation", { row }, ...firstFew(own, ([line]) => codeLine(line, "machine"), 30)),
      ...why,
    ]);
  }
  const requirements = [...text.replace(/"(?:[^"\\]|\\.)*"/g, "").matchAll(/(v\d+)@\w+((?:\{[^}]*\})+)/g)].map(
    ([, value, all]) => `${value} ${all.slice(1, -1).split("}{").map(requirementInWords).join(", and ")}.`,
  );
  if (clobbers)
    requirements.push(`Of the registers in use, it destroys ${clobbers.map((lane) => lanes[lane].name).join(", ")}.`);
  const demands = requirements.length > 0 ? [make("p", "", tokens(requirements.join(" "), "machine"))] : [];
  return section("This instruction", [entry("Allocation", { row }, codeLine(text, "machine")), ...demands, ...why]);
}

/** @param {number[]} origins */
function sourceSections(origins) {
  const given = origins.flatMap((origin) => inputLines.get(origin) ?? []);
  const places = new Map(given.flatMap(({ source }) => (source ? [[String(source), source]] : [])));
  /** @param {import("./model").SourcePlace} place */
  const draw = ([file, number]) => {
    const { name, lines } = page.files[file];
    const text = lines.find((line) => line.number === number)?.text.trim();
    return entry(
      "Source",
      {},
      make("div", "faint", `${name.split("/").at(-1)}, line ${number}`),
      make("div", "code", text),
    );
  };
  return section("Source", [
    ...firstFew([...places.values()], draw),
    ...firstFew(given, ({ number }) => draw([0, number])),
  ]);
}

/** The selection's lines after each pass that changed them, up to selection. */
function passesSection() {
  const [steps, related] = [/** @type {{ stage: number, texts: string[] }[]} */ ([]), page.lines.map(isRelated)];
  page.stages.slice(0, -2).forEach(({ hunks }, stage) => {
    if (hunks?.length === 0) return;
    const texts = linesOf(stage)
      .filter((line) => related[line])
      .map((line) => page.lines[line][0]);
    if (texts.join("\n") !== (steps.at(-1)?.texts.join("\n") ?? "")) steps.push({ stage, texts });
  });
  return section(
    "Through the passes",
    steps.map(({ stage, texts }) => {
      const { pass, form } = page.stages[stage];
      const fate =
        form === "graph"
          ? "It is gone: removed, or replaced by another value."
          : "It has no instruction of its own: another does its work.";
      const lines = texts.length > 0 ? firstFew(texts, (text) => codeLine(text, form), 3) : [make("div", "", fate)];
      return entry("Passes", { stage }, make("div", "faint", stage === 0 ? "as read" : `after ${pass}`), ...lines);
    }),
  );
}

/** Where a value lives, and all that the allocator did to it, hottest first. @param {number} value */
function registersSection(value) {
  const homes = [...new Set(ranges.filter((range) => range[1] === value).map(([lane]) => lanes[lane].name))];
  const own = events.filter(({ row, reason }) => reason.value === value && row !== selection.now?.row);
  own.sort((a, b) => blockOfRow[b.row].frequency - blockOfRow[a.row].frequency);
  const summary = make(
    "p",
    "code",
    tokens(`v${value} `, "machine"),
    homes.length > 0 ? "lives in" : "needs no place",
    ...homes.flatMap((name) => [" ", placeChip(name)]),
  );
  summary.style.whiteSpace = "normal";
  return section("Registers", [
    summary,
    ...firstFew(own, ({ row, reason }) => eventEntry(row, reason, reason.full), 3),
  ]);
}

function assemblySection() {
  const own = rowLines.flatMap((line, row) =>
    assemblyOfRow[row] && (isRelated(line) || row === selection.now?.row) ? [row] : [],
  );
  return section(
    "Assembly",
    firstFew(own, (row) => entry("Assembly", { row }, ...assemblyOfRow[row].map((text) => codeLine(text, "assembly")))),
  );
}

/** @param {import("./model").Selection} now */
export function trail({ origins, value, name, row }) {
  const subject = [name === undefined ? [] : `%${name}`, value === undefined ? [] : `v${value}`].flat().join(" and ");
  const title = make(
    "h2",
    "",
    subject ? `Following ${subject}` : "Selected",
    button("Clear", () => select(null)),
  );
  const parts = [
    ...(row === undefined ? [] : rowSection(row)),
    ...sourceSections(origins),
    ...passesSection(),
    ...(value === undefined ? [] : registersSection(value)),
    ...assemblySection(),
  ];
  const isFolded = parts.length === 1 && row === undefined;
  return [
    title,
    ...parts,
    ...(isFolded
      ? [paragraph("This makes no node of its own: it is no operation, or an earlier line already has its value.")]
      : []),
  ];
}
