// Shows a line of code, or a sentence about code, with its values and blocks ready to be clicked.

import { lanes, rowOfBlock } from "./data.js";
import { make } from "./dom.js";
import { selectName, selectRow, selectValue, selection } from "./selection.js";

/** Strings and symbols come first, so that nothing within a name is taken for a token. */
const NAMES = String.raw`"(?:[^"\\]|\\.)*"|@[\w.$-]+`;
const TOKENS = {
  graph: new RegExp(String.raw`${NAMES}|%(?<name>\d+)\b`, "g"),
  machine: new RegExp(
    String.raw`${NAMES}|\bv(?<value>\d+)\b(?:@(?<place>\w+))?|\{(?<requirement>[^}]*)\}|\bb(?<block>\d+)\b`,
    "g",
  ),
  assembly: new RegExp(String.raw`${NAMES}|(?<![\w.$])\.b(?<block>\d+)\b`, "g"),
};

/** Neighbouring lanes are the golden angle apart, so that no two look alike. */
const HUE_STEP = 137.5;
const laneOfName = new Map(lanes.map(({ name }, at) => [name, at]));

/** Gives an element the colour of a lane. @template {HTMLElement} T @param {T} element @param {number} lane */
export function coloured(element, lane) {
  element.classList.add(lanes[lane]?.kind === "slot" ? "slot" : "register");
  element.style.setProperty("--hue", String((250 + lane * HUE_STEP) % 360));
  return element;
}

/** @param {string} name */
export const placeChip = (name) => coloured(make("span", "place", name), laneOfName.get(name) ?? 0);

/** What an operand's requirement means. @param {string} requirement */
export function requirementInWords(requirement) {
  if (requirement === "early") return "must differ from every input";
  if (requirement.startsWith("in ")) return `must be in one of ${requirement.slice(3).replaceAll(" ", ", ")}`;
  const other = requirement.slice(1);
  if (requirement.startsWith("~")) return `is best in the register of ${other}`;
  return laneOfName.has(other) || !/^v\d+$/.test(other) ? `must be in ${other}` : `must be in the register of ${other}`;
}

/** @param {string} text @param {"value" | "name" | "block"} kind @param {string} number */
function token(text, kind, number) {
  const isChosen = kind !== "block" && selection.now?.[kind] === Number(number);
  const element = make("span", isChosen ? "chosen" : "", text);
  element.dataset[kind] = number;
  return element;
}

/** @param {string} text @param {import("./model").Form} form */
export function tokens(text, form) {
  const result = document.createDocumentFragment();
  let done = 0;
  for (const match of text.matchAll(TOKENS[form])) {
    const { name, value, place, requirement, block } = match.groups ?? {};
    result.append(text.slice(done, match.index));
    done = match.index + match[0].length;
    if (name) result.append(token(match[0], "name", name));
    else if (value) result.append(token(`v${value}`, "value", value), place ? placeChip(place) : "");
    else if (block && rowOfBlock.has(Number(block))) result.append(token(match[0], "block", block));
    else if (requirement) {
      const tag = make("span", "requirement", requirement.startsWith("in ") ? "in …" : requirement);
      tag.title = requirementInWords(requirement);
      result.append(tag);
    } else result.append(match[0]);
  }
  result.append(text.slice(done));
  return result;
}

/** @param {string} kind */
export const badge = (kind, label = kind) => make("span", `badge ${kind}`, label);

/**
 * Has a click within `element` select the token that it hits, and otherwise do `action`.
 * @template {HTMLElement} T @param {T} element @param {() => void} action
 */
export function clickable(element, action) {
  element.addEventListener("click", ({ target }) => {
    // Dragging over text is for copying it.
    if (getSelection()?.isCollapsed === false) return;
    const { value, name, block } = target instanceof HTMLElement ? target.dataset : {};
    const row = rowOfBlock.get(Number(block));
    if (value) selectValue(Number(value));
    else if (name) selectName(Number(name));
    else if (row === undefined) action();
    else {
      selectRow(row);
      selection.go("Allocation", { row });
    }
  });
  return element;
}
