// Source and assembly, side by side. Selecting a row in one marks its rows in the other.
import { addressOf, assemblyLayout, assemblyRow, describeChain, sourceRow } from "./code_rows.js";
import { byId } from "./dom.js";
import { RowList } from "./row_list.js";

/** @import { Annotation } from "./annotation.js" */
/** @import { Store } from "./state.js" */

export class CodeView {
  /** @type {{ annotation: Annotation, label: string, current: number } | undefined} */
  shown;

  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.source = new RowList(byId("source"), (row, how) => this.#choose(0, row + 1, how));
    this.assembly = new RowList(byId("assembly"), (row, how) => this.#choose(row + 1, 0, how));
    byId("assembly").addEventListener("keydown", ({ key }) => key === "Enter" && this.#follow());
    byId("assembly").ondblclick = () => this.#follow();
    byId("next-hot").onclick = () => this.#nextHottest();
  }

  /** @param {Annotation} annotation @param {string} label Of the function that was selected. */
  show(annotation, label) {
    const { listing, rows } = annotation;
    const { row, related, current } = this.#selection(annotation, label);
    const isNew = this.shown?.annotation.listing !== listing || this.shown.label !== label;
    const moved = this.shown?.current !== current;
    this.shown = { annotation, label, current };

    byId("source").hidden = !rows.length;
    byId("no-source").hidden = rows.length > 0;
    byId("assembly").hidden = Boolean(listing.missing);
    byId("no-assembly").hidden = !listing.missing;
    byId("no-assembly").textContent = `No instructions: ${listing.missing}.`;

    const layout = assemblyLayout(annotation);
    const chain = annotation.rowsOf(current);
    /** @param {HTMLElement} made @param {boolean} isRelated */
    const marked = (made, isRelated) => (made.classList.toggle("related", isRelated), made);
    this.source.show(rows.length, (i) => marked(sourceRow(annotation, i), chain.includes(i)), row);
    this.assembly.show(
      listing.lines.length,
      (i) => marked(assemblyRow(annotation, layout, i), related.has(i)),
      current,
    );
    if (isNew || moved) {
      this.source[isNew ? "center" : "reveal"](row);
      this.assembly[isNew ? "center" : "reveal"](current);
    }

    const line = listing.lines[current];
    const facts = line && [
      listing.missing ? "" : addressOf(layout, line),
      annotation.counts.format(annotation.samples[current]),
      describeChain(line.source),
    ];
    const status = byId("code-status");
    status.textContent = status.title = facts ? facts.filter(Boolean).join(" · ") : "";
  }

  /** The row of source, the lines that came from it, and the line of assembly.
   * @param {Annotation} annotation @param {string} label */
  #selection(annotation, label) {
    const { rows, listing, samples } = annotation;
    const { instruction, line } = this.store.state;
    if (line - 1 in rows) {
      const { members } = rows[line - 1];
      const current = members.reduce((a, b) => (samples[b] > samples[a] ? b : a), members[0] ?? -1);
      return { row: line - 1, related: new Set(members), current };
    }
    const current = instruction - 1 in listing.lines ? instruction - 1 : annotation.entrance(label);
    const row = annotation.rowsOf(current)[0] ?? -1;
    return { row, related: new Set(rows[row]?.members), current };
  }

  /** A place means something only in its version, so that is fixed along with it.
   * @param {number} instruction @param {number} line @param {"adjust" | "go"} [how] */
  #choose(instruction, line, how = "adjust") {
    if (this.shown) this.store[how]({ code: this.shown.annotation.code.id, instruction, line });
  }

  #follow() {
    const target = this.shown?.annotation.listing.lines[this.shown.current]?.target ?? -1;
    if (target >= 0) this.#choose(target + 1, 0, "go");
  }

  #nextHottest() {
    if (!this.shown?.annotation.hottest.length) return;
    const { hottest } = this.shown.annotation;
    this.#choose(hottest[(hottest.indexOf(this.shown.current) + 1) % hottest.length] + 1, 0);
  }
}
