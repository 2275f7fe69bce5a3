// The views that are text: the source, the function after each pass, and the assembly.

import { badge, clickable, tokens } from "./code.js";
import { assemblyLines, linesOf, page, rowLines, rows } from "./data.js";
import { button, counted, make, paragraph } from "./dom.js";
import { List } from "./list.js";
import { isRelated, selectLine, selectOrigins, selectRow, selection } from "./selection.js";

/** Unchanged lines that are shown on each side of a change. */
const CONTEXT = 3;
/** A function with more lines starts with its unchanged lines hidden. */
const MOST_LINES_SHOWN_WHOLE = 300;

/** @param {string} classes @param {string} gutter @param {boolean} related @param {import("./dom.js").Child[]} contents */
function listingRow(classes, gutter, related, ...contents) {
  return make("div", `row ${classes} ${related ? "related" : ""}`, make("span", "gutter", gutter), ...contents);
}

/** @returns {import("./model").View} */
export function sourceView() {
  const [input, ...sources] = page.files;
  /** The lines of the input that a line of a file is, or was translated to. @param {number} file @param {number} number */
  const originsOf = (file, number) =>
    file === 0
      ? [number]
      : input.lines.filter(({ source }) => source?.[0] === file && source[1] === number).map((line) => line.number);
  /** @param {number} file @param {number} number */
  const isChosen = (file, number) => originsOf(file, number).some((origin) => selection.now?.origins.includes(origin));
  const panes = [sources, [input]]
    .filter((files) => files.length > 0)
    .map((files) => {
      const entries = files.flatMap((file) =>
        [{ number: 0, text: file.name }, ...file.lines].map((line) => ({ ...line, file: page.files.indexOf(file) })),
      );
      const list = new List(
        entries.length,
        (at) => entries[at].text,
        (at) => {
          const { file, number, text } = entries[at];
          if (number === 0) return listingRow("heading", "", false, text);
          return clickable(listingRow("", String(number), isChosen(file, number), make("span", "", text)), () => {
            selectOrigins(originsOf(file, number));
            reveal();
          });
        },
      );
      return { list, entries };
    });
  function reveal() {
    const chosen = input.lines.find(({ number }) => selection.now?.origins.includes(number));
    const places = [[0, chosen?.number], chosen?.source ?? []];
    for (const { list, entries } of panes) {
      list.scrollTo(
        entries.findIndex(({ file, number }) => places.some((place) => place[0] === file && place[1] === number)),
      );
    }
  }
  return {
    element: make("div", "view", make("div", "beside", ...panes.map(({ list }) => list.element))),
    refresh: () => panes.forEach(({ list }) => list.refresh()),
    reveal,
    find: (text) => panes.filter(({ list }) => list.find(text)).length > 0,
    guide: () => [
      paragraph("The function as it was given, and the functions that were inlined into it."),
      paragraph(
        sources.length > 0
          ? "On the left are the source lines that its positions name."
          : "If the input has source positions, as it does from clang with -g, the source lines are shown beside it.",
      ),
    ],
  };
}

/** @typedef {{ line: [string, number], sign: "" | "+" | "−" } | { hidden: number }} Change */

/** A stage's lines, with those that the pass removed among them. @param {number} stage @param {boolean} isBrief */
function changesOf(stage, isBrief) {
  const [{ hunks }, lines] = [page.stages[stage], linesOf(stage)];
  /** @type {Change[]} */
  const changes = [];
  /** @param {number[]} places @param {"" | "+" | "−"} sign */
  const show = (places, sign) => places.forEach((place) => changes.push({ line: page.lines[place], sign }));
  /** @param {number[]} places */
  const showUnchanged = (places) => {
    if (!isBrief || !hunks?.length || places.length <= 2 * CONTEXT + 1) return show(places, "");
    show(places.slice(0, CONTEXT), "");
    changes.push({ hidden: places.length - 2 * CONTEXT });
    return show(places.slice(-CONTEXT), "");
  };
  let done = 0;
  for (const [before, beforeEnd, after, afterEnd] of hunks ?? []) {
    showUnchanged(lines.slice(done, after));
    show(linesOf(stage - 1).slice(before, beforeEnd), "−");
    show(lines.slice(after, afterEnd), "+");
    done = afterEnd;
  }
  showUnchanged(lines.slice(done));
  return changes;
}

/** @param {import("./model").Stage} stage */
function passLabel({ pass, hunks, runs }) {
  const sum = (/** @type {0 | 2} */ at) => hunks?.reduce((total, hunk) => total + hunk[at + 1] - hunk[at], 0);
  if (hunks?.length)
    return [make("span", "", pass), make("span", "plus", `+${sum(2)}`), make("span", "minus", `−${sum(0)}`)];
  const size = counted(
    runs.reduce((total, run) => total + run[1], 0),
    "line",
  );
  return [make("span", hunks ? "faint" : "", pass), make("span", "faint", hunks ? "no change" : size)];
}

/** @returns {import("./model").View} */
export function passesView() {
  let [stage, changes] = [0, changesOf(0, false)];
  const brief = Object.assign(make("input"), { type: "checkbox", checked: changes.length > MOST_LINES_SHOWN_WHOLE });
  const list = new List(
    changes.length,
    (at) => ("line" in changes[at] ? changes[at].line[0] : ""),
    (at) => {
      const change = changes[at];
      if ("hidden" in change)
        return listingRow("heading", "⋯", false, make("span", "faint", `${change.hidden} lines are unchanged`));
      const { line, sign } = change;
      const row = listingRow(
        { "": "", "+": "new", "−": "gone" }[sign],
        sign,
        isRelated(line),
        make("span", "", tokens(line[0], page.stages[stage].form)),
      );
      return clickable(row, () => selectLine(line));
    },
  );
  const buttons = page.stages.map((each, at) => {
    const element = button(null, () => open(at));
    element.append(...passLabel(each));
    return element;
  });
  const heading = make("b");
  /** @param {number} next */
  function open(next) {
    const isRelatedChange = (/** @type {Change} */ change) => "line" in change && isRelated(change.line);
    [stage, changes] = [next, changesOf(next, brief.checked)];
    // What the user is following must not be among the hidden lines.
    if (!changes.some(isRelatedChange) && linesOf(next).some((line) => isRelated(page.lines[line])))
      changes = changesOf(next, false);
    [list.count, list.found] = [changes.length, -1];
    buttons.forEach((element, at) => element.setAttribute("aria-pressed", String(at === next)));
    heading.textContent = next === 0 ? "As it was read" : `After ${page.stages[next].pass}`;
    const related = changes.findIndex(isRelatedChange);
    list.scrollTo(
      related >= 0
        ? related
        : Math.max(
            0,
            changes.findIndex((change) => "sign" in change && change.sign !== ""),
          ),
    );
  }
  brief.addEventListener("change", () => open(stage));
  const toolbar = make("div", "toolbar", heading, make("label", "faint", brief, " hide unchanged lines"));
  return {
    element: make(
      "div",
      "view",
      make("div", "beside", make("div", "passes", ...buttons), make("div", "view", toolbar, list.element)),
    ),
    refresh: () => list.refresh(),
    reveal: (to) => open(to.stage ?? stage),
    find: (text) => list.find(text),
    guide: () => [
      paragraph(
        "The function after each pass, in the order in which the passes ran. Green lines are new, and red ones are gone.",
      ),
      paragraph(
        "Up to legalize it is a graph, whose values are %1, %2 and so on. A value keeps its name for as long as the passes leave it alone. A phi takes its value from the arguments of the jump to its block.",
      ),
      paragraph(
        "select turns it into machine code, whose values are v1, v2 and so on, and numbers the blocks anew. allocate gives those values registers, and finish adds the frame and lays the blocks out.",
      ),
    ],
  };
}

/** @returns {import("./model").View} */
export function assemblyView() {
  const isChosen = (/** @type {number} */ at) => {
    const row = page.assembly[at];
    return row !== null && (row === selection.now?.row || isRelated(rowLines[row]));
  };
  const list = new List(
    assemblyLines.length,
    (at) => assemblyLines[at][0],
    (at) => {
      const [[text], row] = [assemblyLines[at], page.assembly[at]];
      const reasons = (row === null ? [] : (rows[row].reasons ?? [])).filter(
        ({ kind }) => kind !== "perm" && kind !== "eviction",
      );
      const remarks = reasons.map(({ kind, brief }) => make("span", "remark", badge(kind), tokens(brief, "machine")));
      const element = listingRow(
        text.startsWith(" ") ? "" : "heading",
        "",
        isChosen(at),
        make("span", "", tokens(text.padEnd(40), "assembly")),
        ...remarks,
      );
      return clickable(element, () => row !== null && selectRow(row));
    },
  );
  return {
    element: make("div", "view", list.element),
    refresh: () => list.refresh(),
    reveal: ({ row }) =>
      list.scrollTo(page.assembly.findIndex((own, at) => (row === undefined ? isChosen(at) : own === row))),
    find: (text) => list.find(text),
    guide: () => [
      paragraph("The finished code, in its final order and without directives. A label is called after its block."),
      paragraph("An instruction that the allocator added has its reason beside it."),
    ],
  };
}
