// What became of each loop.

import { clickable } from "./code.js";
import { page } from "./data.js";
import { make, paragraph } from "./dom.js";
import { selectOrigins, selection } from "./selection.js";

/** The source line that a line of the input names, or else that line itself. @param {number} origin */
function placeOf(origin) {
  const [file, number] = page.files[0].lines.find((line) => line.number === origin)?.source ?? [0, origin];
  const text = page.files[file].lines.find((line) => line.number === number)?.text ?? "";
  return [origin === 0 ? "" : `${page.files[file].name}:${number}`, text.trim()];
}

/** @param {[number, string]} loop */
function drawLoop([origin, outcome]) {
  const cells = [...placeOf(origin), outcome].map((text) => make("td", "", text));
  const row = make("tr", selection.now?.origins.includes(origin) ? "related" : "", ...cells);
  return clickable(row, () => selectOrigins([origin]));
}

/** @returns {import("./model").View} */
export function loopsView() {
  const element = make("div", "view frame");
  const refresh = () => {
    const head = make("tr", "", ...["place", "source", "outcome"].map((title) => make("th", "", title)));
    element.replaceChildren(
      page.loops.length > 0
        ? make("div", "", make("table", "", head, ...page.loops.map(drawLoop)))
        : paragraph("The optimiser met no loop in this function. It runs from -O2 on."),
    );
  };
  return {
    element,
    refresh,
    reveal: refresh,
    guide: () => [
      paragraph("What was done with each loop, or the one reason why it was not vectorised."),
      paragraph("A loop that has been inlined in several places, or that has several versions, has a row for each."),
    ],
  };
}
