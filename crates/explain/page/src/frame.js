// The stack frame, from the highest address down.

import { clickable, tokens } from "./code.js";
import { page } from "./data.js";
import { counted, make, paragraph } from "./dom.js";

/** @type {Record<string, string>} */
const USES = { spill: "spill slot", variable: "variable", canary: "stack protector's canary" };

/** @param {import("./model").Area} area */
function drawArea({ kind, name, address, bytes, values }) {
  const held = make("td", "", tokens(values.map((value) => `v${value}`).join(" "), "machine"));
  const label = make("td", "area", USES[kind] ? `${name}: ${USES[kind]}` : name);
  return clickable(make("tr", kind, make("td", "", address), label, make("td", "", String(bytes)), held), () => {});
}

/** @returns {import("./model").View} */
export function frameView() {
  const [{ size, notes, areas }, element] = [page.frame, make("div", "view frame")];
  const refresh = () => {
    const head = make("tr", "", ...["address", "contents", "bytes", "values"].map((title) => make("th", "", title)));
    const table = make("table", "", head);
    for (const area of areas) table.append(drawArea(area));
    element.replaceChildren(
      paragraph([`The frame takes ${counted(size, "byte")}.`, ...notes].join(" ")),
      areas.length > 0 ? make("div", "", table) : "",
    );
  };
  return {
    element,
    refresh,
    reveal: refresh,
    guide: () => [
      paragraph(
        "The function's part of the stack, with the highest address at the top. Addresses are as they are after the prologue.",
      ),
      paragraph(
        "Values share a spill slot if they are never in it at the same time. The slots that are used most lie nearest to their base register, where offsets are short.",
      ),
    ],
  };
}
