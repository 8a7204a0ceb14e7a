// A scrolling list of equal rows, of which only those in view exist as elements.
import { clamp, element } from "./dom.js";

const ROW_HEIGHT = 20;

export class RowList {
  count = 0;
  /** The row that the arrow keys move from, or -1. */
  current = -1;
  /** @type {(index: number) => HTMLElement} */
  render = () => element("div");

  /** @param {HTMLElement} scroller
   * @param {(index: number, how: "go" | "adjust") => void} choose Keys only adjust. */
  constructor(scroller, choose) {
    this.scroller = scroller;
    this.choose = choose;
    this.rows = scroller.appendChild(element("div", { className: "rows" }));
    new ResizeObserver(() => this.draw()).observe(scroller);
    scroller.onscroll = () => this.draw();
    scroller.onkeydown = (event) => this.#press(event);
  }

  /** @param {number} count @param {(index: number) => HTMLElement} render
   * @param {number} current */
  show(count, render, current) {
    Object.assign(this, { count, render, current });
    this.rows.style.height = `${count * ROW_HEIGHT}px`;
    this.draw();
  }

  draw() {
    const { scrollTop, clientHeight } = this.scroller;
    const first = clamp(Math.floor(scrollTop / ROW_HEIGHT) - 4, 0, this.count);
    const last = Math.min(Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + 4, this.count);
    const rows = [];
    this.scroller.removeAttribute("aria-activedescendant");
    for (let index = first; index < last; index++) {
      const row = this.render(index);
      row.classList.add("row");
      row.id = `${this.scroller.id}-${index}`;
      row.role = "option";
      row.ariaSelected = String(index === this.current);
      row.onclick = () => getSelection()?.type === "Range" || this.choose(index, "go");
      if (index === this.current) this.scroller.setAttribute("aria-activedescendant", row.id);
      rows.push(row);
    }
    this.rows.style.paddingTop = `${first * ROW_HEIGHT}px`;
    this.rows.replaceChildren(...rows);
  }

  /** Scrolls a row into view: by a step if it is next to the view, else to the middle.
   * @param {number} index */
  reveal(index) {
    const { scrollTop, clientHeight } = this.scroller;
    const y = index * ROW_HEIGHT;
    const nearest = clamp(scrollTop, y + ROW_HEIGHT - clientHeight, y);
    if (index < 0 || nearest === scrollTop) return;
    if (Math.abs(nearest - scrollTop) > ROW_HEIGHT) return this.center(index);
    this.scroller.scrollTop = nearest;
    this.draw();
  }

  /** @param {number} index */
  center(index) {
    this.scroller.scrollTop = (index - Math.floor(this.#pageRows() / 2)) * ROW_HEIGHT;
    this.draw();
  }

  #pageRows() {
    return Math.floor(this.scroller.clientHeight / ROW_HEIGHT);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    /** @type {Record<string, number | undefined>} */
    const steps = {
      ArrowUp: -1,
      ArrowDown: 1,
      PageUp: -this.#pageRows(),
      PageDown: this.#pageRows(),
      Home: -Infinity,
      End: Infinity,
    };
    const step = steps[event.key];
    if (step === undefined) return;
    event.preventDefault();
    this.step(step);
  }

  /** @param {number} rows */
  step(rows) {
    if (!this.count) return;
    const index = clamp(this.current + rows, 0, this.count - 1);
    this.choose(index, "adjust");
    this.reveal(index);
  }
}
