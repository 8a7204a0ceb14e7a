// Every function with samples in the selection, sortable by each column.
import { baseName, byId, element, formatShare } from "./dom.js";
import { cssColor, swatch } from "./palette.js";
import { RowList } from "./row_list.js";

/** @import { Counts } from "./counts.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Store } from "./state.js" */

export class FunctionTable {
  /** @type {number[]} */
  order = [];
  headings = [...byId("table-head").querySelectorAll("button")];

  /** @param {Profile} profile @param {Store} store */
  constructor(profile, store) {
    this.profile = profile;
    this.store = store;
    this.list = new RowList(byId("table-rows"), (index) =>
      store.adjust({ function: this.order[index], frame: "" }),
    );
    /** @type {number[][]} */
    this.framesOfFunction = profile.functions.map(() => []);
    profile.frames.forEach((frame, id) => this.framesOfFunction[frame.function].push(id));
    for (const { value: key } of this.headings) {
      const [first, second] = ["self", "total"].includes(key) ? [`-${key}`, key] : [key, `-${key}`];
      byId(`sort-${key}`).onclick = () =>
        store.go({ sort: store.state.sort === first ? second : first });
    }
  }

  /** @param {Counts} counts @param {Uint8Array | null} marks The functions that were found. */
  show(counts, marks) {
    const { sort, function: selected } = this.store.state;
    const { shown } = this;
    const changed = shown?.counts !== counts || shown.marks !== marks || shown.sort !== sort;
    this.shown = { counts, marks, sort };
    if (changed) this.order = this.#sorted(counts, marks, sort);
    for (const heading of this.headings) {
      const directions = { [heading.value]: "ascending", [`-${heading.value}`]: "descending" };
      heading.dataset.sort = directions[sort] ?? "";
    }
    const current = this.order.indexOf(selected);
    this.list.show(this.order.length, (index) => this.#row(counts, this.order[index]), current);
    if (changed) this.list.center(shown ? 0 : current);
  }

  /** @param {Counts} counts @param {Uint8Array | null} marks @param {string} sort */
  #sorted({ selfByFunction: self, totalByFunction: total }, marks, sort) {
    const { functions } = this.profile;
    /** @type {Map<string, (id: number) => string | number>} */
    const keys = new Map();
    keys.set("total", (id) => total[id]);
    keys.set("name", (id) => functions[id].label.toLowerCase());
    keys.set("place", (id) => this.#place(id));
    const keyOf = keys.get(sort.replace("-", "")) ?? ((id) => self[id]);
    const direction = sort.startsWith("-") ? -1 : 1;
    return [...functions.keys()]
      .filter((id) => id > 0 && total[id] > 0 && (!marks || marks[id]))
      .map((id) => ({ id, key: keyOf(id) }))
      .sort((a, b) => {
        if (a.key === b.key) return total[b.id] - total[a.id];
        return a.key < b.key ? -direction : direction;
      })
      .map(({ id }) => id);
  }

  /** @param {number} id */
  #place(id) {
    const { functions, frames, modules } = this.profile;
    const path = functions[id].file || modules[frames[this.framesOfFunction[id][0]].code.module];
    return baseName(path);
  }

  /** @param {Counts} counts @param {number} id */
  #row(counts, id) {
    const { functions, frames, categories } = this.profile;
    const [self, total] = [counts.selfByFunction[id], counts.totalByFunction[id]];
    /** @type {Map<number, number>} */
    const tiers = new Map();
    for (const frame of this.framesOfFunction[id]) {
      const { category } = frames[frame];
      tiers.set(category, (tiers.get(category) ?? 0) + counts.selfByFrame[frame]);
    }
    const ranked = [...tiers].sort((a, b) => b[1] - a[1]);
    const bar = ranked.map(([category, weight]) => {
      const title = `${categories[category]}: ${counts.formatNumber(weight)}`;
      const part = element("i", { title });
      part.style.width = `${(100 * weight) / counts.largestSelf}%`;
      part.style.backgroundColor = cssColor(categories[category]);
      return part;
    });
    const { label } = functions[id];
    return element(
      "div",
      {},
      element("span", { className: "bar" }, ...bar),
      element("span", { className: "number self" }, formatShare(self, counts.all)),
      element("span", { className: "number muted" }, counts.formatNumber(self)),
      element("span", { className: "number total" }, formatShare(total, counts.all)),
      element("span", { className: "number muted" }, counts.formatNumber(total)),
      element("span", { className: "name", title: label }, swatch(categories[ranked[0][0]]), label),
      element("span", { className: "muted" }, this.#place(id)),
    );
  }
}
