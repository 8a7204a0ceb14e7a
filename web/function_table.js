// Every function with samples in the selection, sortable by each column.
import { baseName, byId, element } from "./dom.js";
import { swatch } from "./palette.js";
import { RowList } from "./row_list.js";
import { comparisonColumns, profileColumns } from "./table_columns.js";

/** @import { Baseline } from "./baseline.js" */
/** @import { Counts } from "./counts.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Store } from "./state.js" */

export class FunctionTable {
  /** @type {number[]} */
  order = [];
  /** @type {{ counts: Counts, marks: Uint8Array | null, sort: string } | undefined} */
  shown;

  /** @param {Profile} profile @param {Store} store @param {Baseline} [baseline] */
  constructor(profile, store, baseline) {
    this.profile = profile;
    this.store = store;
    this.baseline = baseline;
    this.list = new RowList(byId("table-rows"), (index, how) =>
      store[how]({ function: this.order[index], frame: "" }),
    );
    this.columns = baseline ? comparisonColumns(baseline) : profileColumns();
    this.headings = [
      ...this.columns.map(({ key, heading, title, widths }) => {
        const button = this.#heading(key, heading, `-${key}`);
        button.style.gridColumn = `span ${widths.length}`;
        return Object.assign(button, { title, className: "number" });
      }),
      this.#heading("name", "Function", "name"),
      this.#heading("place", "File", "place"),
    ];
    byId("table-head").append(...this.headings);
    const widths = this.columns.flatMap((column) => column.widths);
    byId("table").style.setProperty("--figures", widths.join(" "));
  }

  get #sort() {
    return this.store.state.sort || `-${this.columns[0].key}`;
  }

  /** @param {string} key @param {string} text @param {string} first Its order at first. */
  #heading(key, text, first) {
    const second = first === key ? `-${key}` : key;
    const onclick = () => this.store.go({ sort: this.#sort === first ? second : first });
    return element("button", { id: `sort-${key}`, value: key, onclick }, text);
  }

  /** @param {Counts} counts @param {Uint8Array | null} marks The functions that were found. */
  show(counts, marks) {
    const [sort, shown] = [this.#sort, this.shown];
    const changed = shown?.counts !== counts || shown.marks !== marks || shown.sort !== sort;
    this.shown = { counts, marks, sort };
    if (changed) this.order = this.#sorted(counts, marks, sort);
    for (const heading of this.headings) {
      const directions = { [heading.value]: "ascending", [`-${heading.value}`]: "descending" };
      heading.dataset.sort = directions[sort] ?? "";
    }
    const current = this.order.indexOf(this.store.state.function);
    this.list.show(this.order.length, (index) => this.#row(counts, this.order[index]), current);
    if (changed) this.list.center(shown ? 0 : current);
  }

  /** @param {Counts} counts @param {Uint8Array | null} marks @param {string} sort */
  #sorted(counts, marks, sort) {
    const { functions } = this.profile;
    const total = counts.totalByFunction;
    const name = sort.replace(/^-/, "");
    const column = this.columns.find(({ key }) => key === name) ?? this.columns[0];
    /** @param {number} id */
    const keyOf = (id) => {
      if (name === "name") return functions[id].label.toLowerCase();
      return name === "place" ? this.#place(id) : column.value(counts, id);
    };
    const direction = sort.startsWith("-") ? -1 : 1;
    return [...functions.keys()]
      .filter((id) => id > 0 && (this.baseline?.hasRow(id) ?? total[id]) && (!marks || marks[id]))
      .map((id) => ({ id, key: keyOf(id) }))
      .sort((a, b) => {
        if (a.key === b.key) return total[b.id] - total[a.id];
        return a.key < b.key ? -direction : direction;
      })
      .map(({ id }) => id);
  }

  /** @param {number} id */
  #place(id) {
    const { functions, frames, modules, framesOfFunction } = this.profile;
    const { code } = frames[framesOfFunction[id]?.[0] ?? 0];
    return baseName(functions[id].file || modules[code.module]);
  }

  /** @param {Counts} counts @param {number} id */
  #row(counts, id) {
    const { label } = this.profile.functions[id];
    const tier = this.baseline ? "" : swatch(counts.selfByCategory(id)[0][0]);
    return element(
      "div",
      {},
      ...this.columns.flatMap((column) => column.cells(counts, id)),
      element("span", { className: "name", title: label }, tier, label),
      element("span", { className: "muted" }, this.#place(id)),
    );
  }
}
