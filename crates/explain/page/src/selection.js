// What the user has selected. Every view shows the same selection, which is how a value is followed among them.

import { definedName, page, rowLines, rows } from "./data.js";

/** @typedef {import("./model").Selection} Selection */

/** @type {{ now: Selection | null, changed(): void, go(view: string, to: import("./model").Destination): void }} */
export const selection = { now: null, changed() {}, go() {} };

/** @param {Selection | null} next */
export function select(next) {
  selection.now = next;
  selection.changed();
}

/** @param {number} value @param {number} [row] */
export function selectValue(value, row) {
  select({ ...page.allocation.values[value], value, row });
}

/** Selects lines of the input, and the first value of the machine code that is made from them. @param {number[]} origins */
export function selectOrigins(origins, /** @type {number | undefined} */ name = undefined) {
  const { values } = page.allocation;
  const named = name === undefined ? -1 : values.findIndex((value) => value.name === name);
  const value =
    named >= 0 ? named : values.findIndex((value) => value.origins.length === 1 && origins.includes(value.origins[0]));
  if (named >= 0 && origins.length === 0) selectValue(named);
  else
    select(origins.length > 0 || name !== undefined ? { origins, name, value: value >= 0 ? value : undefined } : null);
}

/** Selects a value of the graph. @param {number} name */
export function selectName(name) {
  const isParameter = new RegExp(`[(,] ?%${name}:`).test(page.lines[0][0]);
  const origin = isParameter ? page.lines[0][1] : page.lines.findLast(([text]) => definedName(text) === name)?.[1];
  selectOrigins(origin ? [origin] : [], name);
}

/** Selects a line of any stage. @param {[string, number]} line */
export function selectLine([text, origin]) {
  const value = /^ *v(\d+)\S* = /.exec(text);
  if (value) selectValue(Number(value[1]));
  else selectOrigins(origin ? [origin] : [], definedName(text));
}

/** Selects a row of the allocation, with the value that it makes or moves. @param {number} row */
export function selectRow(row) {
  const [text, origin] = rowLines[row];
  const value = /^ *(?:spill )?v(\d+)/.exec(text);
  if (value && !rows[row].block) selectValue(Number(value[1]), row);
  else select({ origins: origin ? [origin] : [], row });
}

/** Whether a line of any stage belongs to the selection. @param {[string, number]} line */
export function isRelated([text, origin]) {
  const { now } = selection;
  if (!now) return false;
  // Parameters share their origin, and a phi may have those of its arguments, so both go by their names.
  if (now.name === undefined) return now.origins.includes(origin) || defines(text, now);
  const isHeader = text.startsWith("func ") && now.origins.includes(origin);
  const isOwn = now.origins.length === 1 && page.allocation.values[now.value ?? -1]?.name === undefined;
  return isHeader || (isOwn && now.origins.includes(origin)) || defines(text, now);
}

/** @param {string} text @param {Selection} now */
function defines(text, { name, value }) {
  if (!/^ *(?:spill )?v\d/.test(text)) return name !== undefined && definedName(text) === name;
  return text.split(" = ")[0].split(/\W/).includes(`v${value}`);
}
