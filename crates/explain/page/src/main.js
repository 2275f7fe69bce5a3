// Builds the page: its heading, the tabs with their views, and the side panel.

import { allocationView } from "./allocation.js";
import { page, rowOfBlock } from "./data.js";
import { button, counted, make, paragraph } from "./dom.js";
import { frameView } from "./frame.js";
import { controlView, valuesView } from "./graph.js";
import { assemblyView, passesView, sourceView } from "./listings.js";
import { loopsView } from "./loops.js";
import { select, selection } from "./selection.js";
import { trail } from "./trail.js";

/** In the order in which the compiler works. A view is built when it is first opened. */
const VIEWS = new Map([
  ["Source", sourceView],
  ["Passes", passesView],
  ["Loops", loopsView],
  ["Values", valuesView],
  ["Control flow", controlView],
  ["Allocation", allocationView],
  ["Frame", frameView],
  ["Assembly", assemblyView],
]);

/** @type {Map<string, import("./model").View>} */
const built = new Map();
const [main, aside] = [make("main"), make("aside")];
const tabs = [...VIEWS.keys()].map((name) =>
  Object.assign(
    button(name, () => selection.go(name, {})),
    { role: "tab" },
  ),
);
const finder = Object.assign(make("input"), { type: "search", placeholder: "Find in this view", ariaLabel: "Find" });
let opened = "";

function drawPanel() {
  const invitation =
    "Click a value or a line in any view to follow it from the source to the assembly. Escape lets go of it.";
  const guide = () => [
    make("h2", "", opened),
    make("b", "", paragraph(invitation)),
    ...(built.get(opened)?.guide() ?? []),
  ];
  aside.replaceChildren(...(selection.now ? trail(selection.now) : guide()));
  aside.scrollTop = 0;
}

selection.changed = () => {
  built.get(opened)?.refresh();
  drawPanel();
};

selection.go = (name, destination) => {
  const view = built.get(name) ?? VIEWS.get(name)?.();
  if (!view) return;
  if (!built.has(name)) main.append(view.element);
  built.set(name, view);
  opened = name;
  for (const other of built.values()) other.element.hidden = other !== view;
  for (const tab of tabs) tab.setAttribute("aria-selected", String(tab.textContent === name));
  finder.hidden = !view.find;
  view.reveal(destination);
  view.refresh();
  if (!selection.now) drawPanel();
};

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  built.get(opened)?.refresh();
}

const facts = [
  page.target,
  page.level,
  counted(rowOfBlock.size, "block"),
  `${counted(page.bytes, "byte")} of code`,
  `Chordal ${page.version}`,
];
if (page.is_forced) facts.push("compiled as if exported, since the module inlines, merges or drops it");
const title = make(
  "div",
  "title",
  make("h1", "", page.function),
  make("span", "faint", facts.join(" · ")),
  button("Light or dark", switchTheme),
);
document.title = `${page.function} · chordal explain`;
document.body.append(
  make("header", "", title, make("div", "title", Object.assign(make("nav", "", ...tabs), { role: "tablist" }), finder)),
  main,
  aside,
);
finder.addEventListener("keydown", ({ key }) => {
  finder.ariaInvalid = String(key === "Enter" && built.get(opened)?.find?.(finder.value) === false);
});
addEventListener("keydown", ({ key }) => key === "Escape" && select(null));
selection.go("Allocation", {});
