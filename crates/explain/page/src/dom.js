// Makes elements. A string only ever becomes a text node, so nothing from the input can be markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {Child[]} children
 */
export function make(tag, classes = "", ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {Child} label @param {() => void} action */
export function button(label, action, classes = "") {
  const element = make("button", classes, label);
  element.addEventListener("click", action);
  return element;
}

/** @param {string} text */
export const paragraph = (text) => make("p", "", text);

/** A list of signs and what they mean. @param {[Child, string][]} entries */
export function legend(entries) {
  return make("dl", "", ...entries.flatMap(([sign, meaning]) => [make("dt", "", sign), make("dd", "", meaning)]));
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
