// The control-flow graph and the value graph. They come laid out, in sheets, and are only drawn here.

import { definedName, page, rowOfBlock, blockOfRow, rowLines } from "./data.js";
import { button, legend, make, paragraph, shape } from "./dom.js";
import { isRelated, selectLine, selectRow, selection } from "./selection.js";

/** In pixels, as in graphs/mod.rs. */
const [LINE_HEIGHT, PADDING] = [15, 8];
/** Text that is any smaller cannot be read, so a sheet opens no smaller, and scrolls. */
const LEAST_OPENING_ZOOM = 0.75;
/** A mouse that moves fewer pixels than this is clicking. */
const LEAST_DRAG = 5;
const ZOOM_STEP = 1.3;
/** The share of the warm colour in the hottest block, in percent. */
const FULL_HEAT = 45;

/** @typedef {import("./model").Box} Box */
/** @typedef {import("./model").Sheet} Sheet */

/** A curve along an edge's points, with an arrowhead and the label. @param {Sheet["edges"][0]} edge */
function drawWire({ kind, label, points: numbers }) {
  const points = numbers.flatMap((x, at) => (at % 2 === 0 ? [[x, numbers[at + 1]]] : []));
  const middle = label ? points.shift() : undefined;
  const [before, last] = points.slice(-2);
  const bends = points.slice(1, -1).map(([x, y], at) => {
    const next = at + 3 === points.length ? last : [(x + points[at + 2][0]) / 2, (y + points[at + 2][1]) / 2];
    return `Q${x},${y} ${next}`;
  });
  const angle = (Math.atan2(last[1] - before[1], last[0] - before[0]) * 180) / Math.PI;
  return shape(
    "g",
    { class: `wire ${kind}` },
    shape("path", { d: `M${points[0]}${bends.join("")}L${last}` }),
    shape("path", { class: "head", d: "M0,0L-8,-3.5V3.5Z", transform: `translate(${last}) rotate(${angle})` }),
    middle && label ? shape("text", { x: middle[0], y: middle[1] + 3 }, label) : "",
  );
}

/** @param {Box} box @param {number} hottest */
function drawBox({ kind, lines, bounds: [x, y, width, height], frequency = 0, depth = 0 }, hottest) {
  const texts = lines.map((line, at) => shape("text", { x: PADDING, y: (at + 1) * LINE_HEIGHT }, line));
  const stripes = Array.from({ length: Math.min(depth, 8) }, (_, at) =>
    shape("rect", { class: "depth", x: 6 + 9 * at, y: -3, width: 6, height: 6, rx: 3 }),
  );
  const element = shape(
    "g",
    { class: `node is-${kind}`, transform: `translate(${x},${y})` },
    shape("rect", { width, height, rx: 5 }),
    ...stripes,
    ...texts,
  );
  if (frequency > 0)
    element.style.setProperty("--heat", `${(FULL_HEAT * Math.log1p(frequency)) / Math.log1p(Math.max(hottest, 8))}%`);
  return element;
}

/** Lets the mouse drag the picture about. @param {HTMLElement} canvas */
function allowDragging(canvas) {
  let dragged = 0;
  canvas.addEventListener("pointerdown", () => (dragged = 0));
  canvas.addEventListener("pointermove", ({ buttons, pointerType, movementX, movementY }) => {
    if (buttons !== 1 || pointerType !== "mouse") return;
    canvas.scrollBy(-movementX, -movementY);
    dragged += Math.hypot(movementX, movementY);
  });
  canvas.addEventListener("click", (event) => dragged > LEAST_DRAG && event.stopPropagation(), { capture: true });
}

/**
 * @param {Sheet[]} sheets
 * @param {() => (box: Box) => boolean} findChosen Which boxes belong to the selection as it is now.
 * @param {(box: Box) => void} choose
 * @param {() => Node[]} guide
 * @returns {import("./model").View}
 */
function graphView(sheets, findChosen, choose, guide) {
  const hottest = sheets.flatMap(({ nodes }) => nodes).reduce((most, box) => Math.max(most, box.frequency ?? 0), 0);
  const [canvas, chooser] = [
    make("div", "canvas"),
    make("select", "", ...sheets.map(({ title }) => make("option", "", title))),
  ];
  const up = button("Up", () => open(sheets[chooser.selectedIndex].parent ?? 0));
  let [zoom, picture, boxes] = [1, shape("svg", {}), /** @type {SVGElement[]} */ ([])];
  const sheet = () => sheets[chooser.selectedIndex];
  const fitting = () => Math.min(1.25, canvas.clientWidth / sheet().width, canvas.clientHeight / sheet().height);

  /** Zooms, and keeps the point `middle` of the sheet in the middle. @param {number} next */
  function zoomTo(
    next,
    middle = [(canvas.scrollLeft + canvas.clientWidth / 2) / zoom, (canvas.scrollTop + canvas.clientHeight / 2) / zoom],
  ) {
    zoom = next;
    picture.setAttribute("width", String(Math.floor(sheet().width * zoom)));
    picture.setAttribute("height", String(Math.floor(sheet().height * zoom)));
    canvas.scrollTo(middle[0] * zoom - canvas.clientWidth / 2, middle[1] * zoom - canvas.clientHeight / 2);
  }

  function refresh() {
    const isChosen = findChosen();
    boxes.forEach((element, at) => element.classList.toggle("related", isChosen(sheet().nodes[at])));
  }

  /** @param {number} at */
  function open(at) {
    chooser.selectedIndex = at;
    const { width, height, nodes, edges, parent } = sheet();
    up.hidden = parent === null;
    boxes = nodes.map((box) => {
      const element = drawBox(box, hottest);
      element.addEventListener("click", () => (box.opens === undefined ? choose(box) : open(box.opens)));
      return element;
    });
    picture = shape("svg", { viewBox: `0 0 ${width} ${height}` }, ...edges.map(drawWire), ...boxes);
    canvas.replaceChildren(picture);
    const [x, y, boxWidth] = (nodes.find(findChosen()) ?? nodes[0]).bounds;
    zoomTo(Math.max(LEAST_OPENING_ZOOM, fitting()), [x + boxWidth / 2, y]);
    refresh();
  }

  chooser.setAttribute("aria-label", "Part of the graph");
  chooser.addEventListener("change", () => open(chooser.selectedIndex));
  chooser.hidden = sheets.length === 1;
  allowDragging(canvas);
  const zooms = [
    button("Zoom in", () => zoomTo(zoom * ZOOM_STEP)),
    button("Zoom out", () => zoomTo(zoom / ZOOM_STEP)),
    button("Fit", () => zoomTo(fitting())),
  ];
  return {
    element: make("div", "view", make("div", "toolbar", chooser, up, ...zooms), canvas),
    refresh,
    reveal() {
      const isChosen = findChosen();
      const home = sheets.findIndex(({ nodes }) => nodes.some(isChosen));
      open(home >= 0 ? home : chooser.selectedIndex);
    },
    guide,
  };
}

/** A small picture for a legend. @param {SVGElement} drawing */
const sign = (drawing) => shape("svg", { width: 34, height: 18, viewBox: "-3 -3 34 18" }, drawing);
const boxSign = (/** @type {string} */ kind, more = {}) =>
  sign(drawBox({ kind, lines: [], bounds: [0, 0, 28, 12], ...more }, 8));
const wireSign = (/** @type {string} */ kind) => sign(drawWire({ kind, from: 0, to: 0, points: [0, 6, 30, 6] }));

export function controlView() {
  const findChosen = () => {
    const chosen = new Set(
      blockOfRow.filter((_, row) => row === selection.now?.row || isRelated(rowLines[row])).map(({ number }) => number),
    );
    return (/** @type {Box} */ box) => chosen.has(box.block ?? -1);
  };
  const choose = (/** @type {Box} */ { block }) => block !== undefined && selectRow(rowOfBlock.get(block) ?? 0);
  return graphView(page.control, findChosen, choose, () => [
    paragraph(
      "The blocks of the allocated code. Each says how often it is estimated to run for one call of the function, and each way out of a branch how likely it is.",
    ),
    legend([
      [boxSign("block", { frequency: 8 }), "The warmer a block, the more often it runs."],
      [boxSign("block", { depth: 2 }), "A dot for each loop that it is in."],
      [boxSign("header"), "The header of a loop."],
      [wireSign("back"), "The way back to a header."],
      [boxSign("folded"), "Many blocks. A click opens them."],
      [boxSign("elsewhere"), "A block of another part. A click goes there."],
    ]),
  ]);
}

export function valuesView() {
  /** @param {Box} box @returns {[string, number]} */
  const lineOf = (box) => [box.lines[0], box.origin ?? 0];
  const isChosen = (/** @type {Box} */ box) => box.origin !== undefined && isRelated(lineOf(box));
  const choose = (/** @type {Box} */ box) =>
    (box.origin || definedName(box.lines[0]) !== undefined) && selectLine(lineOf(box));
  return graphView(
    page.values,
    () => isChosen,
    choose,
    () => [
      paragraph(
        "The function as the optimiser leaves it: a graph in which each node points to the nodes that use it. Constants stand in their users' text.",
      ),
      legend([
        [wireSign("data"), "A value."],
        [wireSign("memory"), "Memory: from a write to the accesses that come next."],
        [wireSign("back"), "Either, round a loop."],
        [boxSign("pure"), "A pure operation, which may run anywhere after its inputs."],
        [boxSign("read"), "A read of memory, or a merge of its states."],
        [boxSign("write"), "A write, or a call."],
        [boxSign("phi"), "A parameter, or a phi, which picks a value by the way that control came."],
        [boxSign("control"), "A branch or a return."],
        [boxSign("elsewhere"), "A node of another part. A click goes there."],
      ]),
    ],
  );
}
