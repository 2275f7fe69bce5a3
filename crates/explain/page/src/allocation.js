// The allocation: the code with a lane for each register and spill slot, the pressure, and the allocator's reasons.

import { badge, clickable, coloured, tokens } from "./code.js";
import { assemblyOfRow, blockOfRow, events, lanes, page, ranges, rowLines, rows, runs } from "./data.js";
import { button, legend, make, paragraph } from "./dom.js";
import { List } from "./list.js";
import { isRelated, selectRow, selection } from "./selection.js";
import { eventEntry } from "./trail.js";

/** What the allocator can do, as the toolbar calls it, and as the legend explains it. */
const KINDS = [
  ["spill", "spills", "A store to a stack slot, so that the value can lose its register."],
  ["reload", "reloads", "A load of it back into a register."],
  ["folded", "folded reloads", "An instruction reads the slot itself."],
  ["recompute", "recomputed", "A constant or an address, made where it is needed."],
  ["copy", "copies", "A move to another register."],
  ["swap", "swaps", "Two registers exchange their values."],
  ["perm", "Perms", "Moves that happen as if at once. A bar joins them."],
  [
    "eviction",
    "evictions",
    "The point at which a value had to give up its register. Its bar ends earlier, at its last use.",
  ],
];
const ADDED = ["spill", "reload", "recompute", "copy", "swap"];
/** In pixels, as in page.css. */
const [REGISTER_WIDTH, SLOT_WIDTH] = [13, 10];
/** More lanes for slots would push the code out of sight. The last is shared, and shows the selected value's slot. */
const MOST_SLOT_LANES = 7;
/** With fewer pixels beside the lanes, the assembly would push the reasons out of sight, so it starts hidden. */
const ROOM_FOR_ASSEMBLY = 1200;
const HOTTEST_SHOWN = 8;

const firstSlot = lanes.filter((lane) => lane.kind !== "slot").length;
const sharedLane = lanes.length - firstSlot > MOST_SLOT_LANES ? firstSlot + MOST_SLOT_LANES - 1 : Infinity;
/** @param {number} lane */
const laneLeft = (lane) =>
  Math.min(lane, firstSlot) * REGISTER_WIDTH + Math.max(0, Math.min(lane, sharedLane) - firstSlot) * SLOT_WIDTH;
const lanesWidth = `${laneLeft(lanes.length) + (sharedLane < Infinity ? SLOT_WIDTH : 0)}px`;

/** Each lane's ranges, in the order of the rows. @type {import("./model").Range[][]} */
const rangesOfLane = lanes.map(() => []);
for (const range of ranges) rangesOfLane[range[0]].push(range);

/** The classes of registers that are in use, each with the most that its bars must show. */
const classes = ["integer", "float"]
  .map((name, at) => {
    const peak = rows.reduce((most, row) => Math.max(most, row.pressure[2 * at + 1]), 0);
    const limit = page.allocation.limits[at];
    return { name, at, peak, limit, scale: Math.max(peak, limit * 1.1) };
  })
  .filter(({ at, peak }) => at === 0 || peak > 0);

/** @param {number} lane @param {number} row */
function rangesAt(lane, row) {
  const own = rangesOfLane[lane];
  let [low, high] = [0, own.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (own[middle][3] < 2 * row) low = middle + 1;
    else high = middle;
  }
  return own.slice(low, low + 2).filter((range) => range[2] <= 2 * row + 1);
}

/** @param {string} classes @param {number} lane */
function mark(classes, lane) {
  const element = make("i", classes);
  element.style.left = `${laneLeft(lane)}px`;
  return element;
}

/** @param {number} row */
function drawLanes(row) {
  const [cell, chosen] = [make("div", "lanes"), selection.now?.value];
  cell.style.width = lanesWidth;
  lanes.forEach(({ name }, lane) => {
    for (const [, value, first, last] of rangesAt(lane, row)) {
      if (lane >= sharedLane && value !== chosen) continue;
      const piece = coloured(mark("range", lane), lane);
      piece.classList.toggle("starts", first === 2 * row + 1);
      piece.classList.toggle("ends", last === 2 * row);
      piece.classList.toggle("dimmed", chosen !== undefined && value !== chosen);
      piece.style.top = first > 2 * row ? "55%" : "0";
      piece.style.bottom = last === 2 * row ? "55%" : last === 2 * row + 1 ? "2px" : "0";
      piece.dataset.value = String(value);
      piece.title = `v${value} in ${name}`;
      cell.append(piece);
    }
  });
  cell.append(...(rows[row].reads ?? []).filter((lane) => lane < firstSlot).map((lane) => mark("read", lane)));
  cell.append(...(rows[row].clobbers ?? []).map((lane) => mark("clobber", lane)));
  return cell;
}

/** @param {number} row @param {(typeof classes)[0]} of */
function drawPressure(row, { at, name, limit, scale }) {
  const [held, live] = rows[row].pressure.slice(2 * at);
  const bar = (/** @type {string} */ kind, /** @type {number} */ from, /** @type {number} */ to) => {
    const element = make("i", kind);
    element.style.left = `${(100 * from) / scale}%`;
    if (kind !== "limit") element.style.width = `${(100 * (to - from)) / scale}%`;
    return element;
  };
  const cell = make("div", "pressure", bar("held", 0, held), bar("waiting", held, live), bar("limit", limit, limit));
  cell.append(make("span", "", String(live)));
  cell.title = `${held} of ${limit} ${name} registers are taken, and ${live - held} more values wait in slots`;
  return cell;
}

/** @param {import("./model").Reason[]} reasons */
function remarks(reasons) {
  const evicted = reasons.filter(({ kind }) => kind === "eviction").map(({ brief }) => brief);
  const others = reasons
    .filter(({ kind }) => kind !== "eviction")
    .map(({ kind, brief, full }) => {
      const remark =
        kind === "perm"
          ? make("span", "remark", badge(kind, brief))
          : make("span", "remark", badge(kind), tokens(brief, "machine"));
      remark.title = full;
      return remark;
    });
  return [
    ...others,
    evicted.length > 0 && make("span", "remark", badge("eviction", "evicts"), tokens(evicted.join(", "), "machine")),
  ];
}

/** @param {number} row */
function drawRow(row) {
  const { block, perm, reasons = [] } = rows[row];
  const instruction = make("span", "instruction", tokens(rowLines[row][0].trim(), "machine"));
  if (ADDED.includes(reasons[0]?.kind)) instruction.classList.add("added", reasons[0].kind);
  instruction.classList.toggle(
    "together",
    perm !== undefined && [row - 1, row + 1].some((other) => rows[other]?.perm === perm),
  );
  const assembly = make("span", "assembly", assemblyOfRow[row]?.join("; "));
  assembly.title = assemblyOfRow[row]?.join("\n") ?? "";
  const cells = [
    drawLanes(row),
    ...classes.map((of) => drawPressure(row, of)),
    assembly,
    instruction,
    ...remarks(reasons),
  ];
  const element = make("div", block ? "row heading" : "row", ...cells);
  element.classList.toggle("related", isRelated(rowLines[row]));
  element.classList.toggle("current", selection.now?.row === row);
  return clickable(element, () => selectRow(row));
}

/** @param {number} row */
const rowText = (row) => [rowLines[row][0], assemblyOfRow[row], rows[row].reasons?.map(({ brief }) => brief)].join(" ");

function drawColumns() {
  const names = lanes.slice(0, sharedLane + 1).map(({ name, kind }, lane) => {
    const label = coloured(make("b", kind, lane === sharedLane ? "others" : name), lane);
    label.style.left = `${laneLeft(lane)}px`;
    return label;
  });
  const cell = make("div", "lanes", ...names);
  cell.style.width = lanesWidth;
  const pressures = classes.map(({ name, limit }) => make("span", "pressure", `live ${name}s, limit ${limit}`));
  return make(
    "div",
    "row columns",
    cell,
    ...pressures,
    make("span", "assembly", "assembly"),
    make("span", "instruction", "machine code, and why it is there"),
  );
}

/** The pressure along the whole function, with the part in sight and the selected value. @param {HTMLCanvasElement} canvas @param {List} list */
function drawOverview(canvas, list) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.round(size * devicePixelRatio));
  const pen = Object.assign(canvas, { width, height }).getContext("2d");
  if (!pen) return;
  /** @param {string} colour @param {number} alpha */
  const dip = (colour, alpha) => {
    canvas.style.color = `var(${colour})`;
    Object.assign(pen, { fillStyle: getComputedStyle(canvas).color, globalAlpha: alpha });
  };
  const [{ scale, limit }, step] = [classes[0], width / rows.length];
  const bars = Array.from({ length: width }, (_, x) => rows.slice(x / step, Math.max(x / step + 1, (x + 1) / step)));
  for (const [at, colour] of /** @type {const} */ ([
    [1, "--reload"],
    [0, "--accent"],
  ])) {
    dip(colour, 0.45);
    bars.forEach((within, x) => {
      const [top, bottom] = [at, at - 1].map((at) => Math.max(0, ...within.map((row) => row.pressure[at] ?? 0)));
      pen.fillRect(x, height * (1 - top / scale), 1, (height * (top - bottom)) / scale);
    });
  }
  dip("--spill", 0.9);
  pen.fillRect(0, height * (1 - limit / scale), width, 1);
  dip("--ink", 0.9);
  for (const [, value, first, last] of ranges) {
    if (value === selection.now?.value)
      pen.fillRect((first / 2) * step, height - 3, Math.max(1, ((last - first) / 2) * step), 3);
  }
  const [top, bottom] = list.inSight();
  dip("--ink", 0.16);
  if (bottom - top < rows.length) pen.fillRect(top * step, 0, Math.max(3, (bottom - top) * step), height);
}

/** A button for each kind of thing that the allocator did, which goes to the next one. @param {List} list */
function drawToolbar(list) {
  const buttons = KINDS.map(([kind, label]) => {
    const own = events.filter(({ reason }) => reason.kind === kind).map(({ row }) => row);
    const next = () => {
      const row = own.find((row) => row > (selection.now?.row ?? -1)) ?? own[0];
      selectRow(row);
      list.scrollTo(row);
    };
    return Object.assign(button(`${label} ${own.length}`, next, `kind ${kind}`), { disabled: own.length === 0 });
  });
  const box = Object.assign(make("input"), {
    type: "checkbox",
    checked: innerWidth - laneLeft(lanes.length) > ROOM_FOR_ASSEMBLY,
  });
  const follow = () => list.element.classList.toggle("without-assembly", !box.checked);
  box.addEventListener("change", follow);
  follow();
  return make("div", "toolbar", make("span", "faint", "Next:"), ...buttons, make("label", "faint", box, " assembly"));
}

function allocationGuide() {
  const costs = events.filter(({ reason }) => ADDED.includes(reason.kind) || reason.kind === "folded");
  costs.sort((a, b) => blockOfRow[b.row].frequency - blockOfRow[a.row].frequency);
  const hottest = costs.slice(0, HOTTEST_SHOWN).map(({ row, reason }) => eventEntry(row, reason, reason.brief));
  const sample = (/** @type {string} */ text) => make("span", "code", tokens(text, "machine"));
  return [
    paragraph(
      "The code runs from top to bottom. Each register has a lane, and a bar in it is a live range: the time for which one value holds that register. A dot is a read, and a red dash means that the instruction destroys the register. Underlined registers survive calls. Grey lanes are stack slots.",
    ),
    paragraph(
      "Pressure counts the live values: blue in registers, orange only in memory. The red line is the number of registers. The strip at the top shows it for the whole function.",
    ),
    make("h3", "", "What the allocator adds"),
    legend(KINDS.map(([kind, , meaning]) => [badge(kind), meaning])),
    make("h3", "", "What an operand requires"),
    legend([
      [sample(`{=${lanes[0]?.name ?? "r0"}}`), "This register and no other."],
      [sample("{=v1}"), "The register of the input v1, which it overwrites."],
      [sample("{~v1}"), "That register would be best."],
      [sample("{in a set}"), "One of a few registers."],
      [sample("{early}"), "No register that holds an input."],
    ]),
    make("h3", "", "What costs most"),
    paragraph(
      costs.length > 0
        ? `By estimate, added code runs ${runs(costs.reduce((sum, { row }) => sum + blockOfRow[row].frequency, 0))} times for each call.`
        : "The allocator added nothing.",
    ),
    ...hottest,
  ];
}

/** @returns {import("./model").View} */
export function allocationView() {
  const [list, overview] = [new List(rows.length, rowText, drawRow, drawColumns()), make("canvas", "overview")];
  overview.title = "The pressure on the integer registers, from the first row to the last";
  overview.addEventListener("click", ({ offsetX }) =>
    list.scrollTo(Math.floor((offsetX / overview.clientWidth) * rows.length)),
  );
  list.element.addEventListener("scroll", () => drawOverview(overview, list));
  new ResizeObserver(() => drawOverview(overview, list)).observe(overview);
  return {
    element: make("div", "view", drawToolbar(list), overview, list.element),
    refresh() {
      list.refresh();
      drawOverview(overview, list);
    },
    reveal: ({ row }) => list.scrollTo(row ?? selection.now?.row ?? rowLines.findIndex(isRelated)),
    find: (text) => list.find(text),
    guide: allocationGuide,
  };
}
