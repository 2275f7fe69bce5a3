// A list of rows of one height, of which only those in sight exist. A function may have a hundred thousand.

import { make } from "./dom.js";

/** As in page.css. */
const ROW_HEIGHT = 20;
/** Drawn above and below what is in sight, so that scrolling shows no gap. */
const SPARE_ROWS = 12;

export class List {
  /**
   * @param {number} count
   * @param {(at: number) => string} textOf What a search sees of a row.
   * @param {(at: number) => HTMLElement} drawRow
   * @param {HTMLElement} [columns]
   */
  constructor(count, textOf, drawRow, columns) {
    this.textOf = textOf;
    this.found = -1;
    this.drawRow = drawRow;
    this.count = count;
    this.extent = make("div", "extent");
    this.element = make("div", "list", columns, this.extent);
    this.element.tabIndex = 0;
    this.element.addEventListener("scroll", () => this.refresh());
    new ResizeObserver(() => this.refresh()).observe(this.element);
  }

  /** The first row in sight, and the one after the last. */
  inSight() {
    const { scrollTop, clientHeight } = this.element;
    return [Math.floor(scrollTop / ROW_HEIGHT), Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT)];
  }

  refresh() {
    const [top, bottom] = this.inSight();
    const end = Math.min(this.count, bottom + SPARE_ROWS);
    const first = Math.min(end, Math.max(0, top - SPARE_ROWS));
    this.extent.style.height = `${this.count * ROW_HEIGHT}px`;
    this.extent.style.paddingTop = `${first * ROW_HEIGHT}px`;
    this.extent.replaceChildren(...Array.from({ length: end - first }, (_, at) => this.drawRow(first + at)));
    this.extent.children[this.found - first]?.classList.add("found");
  }

  /** Goes to the next row that has `text`, since the browser's own search sees only what is drawn. @param {string} text */
  find(text) {
    const order = Array.from({ length: this.count }, (_, at) => (this.found + 1 + at) % this.count);
    this.found = order.find((at) => this.textOf(at).includes(text)) ?? -1;
    this.scrollTo(this.found);
    return this.found >= 0;
  }

  /** Brings a row into sight, unless it is negative. @param {number} row */
  scrollTo(row) {
    this.extent.style.height = `${this.count * ROW_HEIGHT}px`;
    const [top, bottom] = this.inSight();
    const isWellInSight = row >= top && row < bottom - 4;
    if (row >= 0 && !isWellInSight) this.element.scrollTop = row * ROW_HEIGHT - this.element.clientHeight / 3;
    this.refresh();
  }
}
