// The controls above the graph, the legend below it, and the keys that work everywhere.
import { byId, element, formatShare, plural } from "./dom.js";
import { CATEGORY_MEANINGS, swatch } from "./palette.js";
import { remembering } from "./remembering.js";
import { busiestThreads, threadLabel } from "./timeline.js";

/** @import { Counts } from "./counts.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Store } from "./state.js" */

export const VIEWS = ["flame", "inverted", "table"];

/** @param {Element | null} control */
const isShown = (control) => Boolean(control?.checkVisibility());

export class Toolbar {
  search = byId("search", HTMLInputElement);
  threads = byId("threads", HTMLSelectElement);
  measure = byId("measure", HTMLSelectElement);
  own = byId("own-frames", HTMLInputElement);
  several = element("option", { hidden: true, value: "several" });

  /** @param {Profile} profile @param {Store} store @param {(step: number) => void} nextMatch */
  constructor(profile, store, nextMatch) {
    this.profile = profile;
    this.store = store;
    for (const view of VIEWS) byId(`view-${view}`).onclick = () => this.#switchTo(view);
    this.search.oninput = () => store.adjust({ search: this.search.value });
    this.search.onkeydown = ({ key, shiftKey }) => {
      if (key === "Enter") nextMatch(shiftKey ? -1 : 1);
    };
    this.#listThreads();
    this.#listMeasures();
    byId("own").hidden = !profile.frames.some(({ helper }) => helper);
    this.own.onchange = () =>
      store.go({ frames: this.own.checked ? "own" : "all", zoom: "", frame: "" });
    byId("focus").onclick = () => store.go({ focus: 0, zoom: "", frame: "" });
    byId("unzoom").onclick = () => store.go({ zoom: "" });
    byId("help-open").onclick = () => byId("help", HTMLDialogElement).showModal();
    byId("theme").onclick = () => {
      const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
      store.adjust({ theme: (store.state.theme || system) === "dark" ? "light" : "dark" });
    };
    for (const dialog of document.querySelectorAll("dialog"))
      dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
    addEventListener("keydown", (event) => this.#press(event));
  }

  /** @param {Counts} counts @param {{ functions: number, samples: number } | null} found */
  show(counts, found) {
    const { view, search, threads, focus, zoom } = this.store.state;
    for (const each of VIEWS) byId(`view-${each}`).ariaPressed = String(each === view);
    if (this.search.value !== search) this.search.value = search;
    byId("found").textContent = found
      ? `${formatShare(found.samples, counts.all)} in ${plural(found.functions, "function")}`
      : "";
    this.several.textContent = plural(threads.length, "thread");
    this.threads.value = String(threads);
    if (this.threads.selectedIndex < 0) this.several.selected = true;
    byId("focus").hidden = !focus || view === "table";
    const relation = view === "inverted" ? "Callers" : "Callees";
    byId("focus-name").textContent = `${relation} of ${this.profile.functions[focus].label}`;
    byId("unzoom").hidden = !zoom || view === "table";
    this.own.checked = counts.profile !== this.profile;
    this.#showMeasures(counts);
    const { whole } = counts.measure;
    byId("selected").textContent =
      counts.format(counts.all) +
      (counts.all < whole ? ` selected, ${formatShare(counts.all, whole)} of all` : "");
  }

  /** Each state has its share of the selected threads and range. */
  #showMeasures = remembering((/** @type {Counts} */ counts) => {
    const { measures } = this.profile;
    const sums = measures.some(({ period }) => period) ? counts.measuresUnder(0) : [];
    measures.forEach(({ label, period }, i) => {
      const share = i && period ? ` (${formatShare(sums[i], sums[0])})` : "";
      this.measure.options[i].text = label + share;
    });
    this.measure.value = counts.measure.name;
  });

  /** The colours of tiers, with the samples that were taken in each.
   * @param {Counts} counts With every frame. */
  showLegend(counts) {
    const { categories, frames } = this.profile;
    const used = new Set(frames.map((frame) => categories[frame.category]));
    if (!this.own.checked) used.delete("runtime");
    const entries = Object.entries(CATEGORY_MEANINGS)
      .filter(([name]) => used.has(name))
      .map(([name, title]) => {
        const self = counts.selfByKind[categories.indexOf(name)];
        const share = element("span", { className: "muted" }, ` ${formatShare(self, counts.all)}`);
        return element("span", { className: "tag", title }, swatch(name), name, self ? share : "");
      });
    byId("legend").replaceChildren(...entries);
  }

  #listMeasures() {
    const { measures } = this.profile;
    for (const { name, label } of measures)
      this.measure.append(element("option", { value: name }, label));
    this.measure.hidden = measures.length < 2;
    this.measure.onchange = () => this.store.go({ measure: this.measure.value });
  }

  #listThreads() {
    const threads = busiestThreads(this.profile);
    /** @param {string} label @param {typeof threads} members */
    const option = (label, members) => {
      const weight = members.reduce((sum, thread) => sum + thread.weight, 0);
      const text = `${label} (${formatShare(weight, this.profile.facts.samples)})`;
      return element("option", { value: String(members.map(({ key }) => key)) }, text);
    };
    const pids = new Set(threads.map(({ pid }) => pid));
    for (const pid of pids) {
      const members = threads.filter((thread) => thread.pid === pid);
      const group = element("optgroup", { label: `${members[0].process || "Process"} ${pid}` });
      if (pids.size > 1 && members.length > 1) group.append(option(`All of ${pid}`, members));
      for (const name of new Set(members.map(({ pool }) => pool))) {
        const pool = members.filter((thread) => thread.pool === name);
        if (name) group.append(option(`${name}, ${plural(pool.length, "thread")}`, pool));
      }
      for (const thread of members) group.append(option(threadLabel(thread), [thread]));
      this.threads.append(group);
    }
    this.threads.append(this.several);
    this.threads.hidden = threads.length < 2;
    this.threads.onchange = () =>
      this.store.go({ threads: this.threads.value.split(",").filter(Boolean).map(Number) });
  }

  /** @param {string} view */
  #switchTo(view) {
    const isOther = view !== this.store.state.view;
    this.store.go({ large: 0, ...(isOther && { view, zoom: "", frame: "" }) });
    this.focusView();
  }

  focusView() {
    ["flame", "table-rows", "assembly", "source"]
      .map((id) => byId(id))
      .find(isShown)
      ?.focus();
  }

  /** Keys need somewhere to go after what had the focus is hidden, or has done its work.
   * @param {Element | null} focused Before the change. */
  keepFocus(focused) {
    if (focused?.isConnected && (!isShown(focused) || focused.closest(".inspector-head")))
      this.focusView();
  }

  /** Undoes one thing: the most local first. */
  #stepBack() {
    const { store } = this;
    const { search, zoom, focus, from, to, threads } = store.state;
    if (search) store.go({ search: "" });
    else if (store.state.large) store.go({ large: 0 });
    else if (store.state.function) store.go({ function: 0 });
    else if (zoom) store.go({ zoom: "" });
    else if (focus) store.go({ focus: 0, frame: "" });
    else if (from || to) store.go({ from: 0, to: 0 });
    else if (threads.length) store.go({ threads: [] });
    this.focusView();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"))
      return;
    const typing = target instanceof HTMLInputElement && target !== this.own;
    if (key === "Escape") {
      event.preventDefault();
      return typing && !this.store.state.search ? this.focusView() : this.#stepBack();
    }
    // A control names its own key, so the markup is the one list of them.
    const controls = document.querySelectorAll("[aria-keyshortcuts]");
    const control = [...controls].find((each) => each.getAttribute("aria-keyshortcuts") === key);
    if (typing || !(control instanceof HTMLElement)) return;
    if (control.closest("nav, main")) this.store.go({ large: 0 });
    if (!isShown(control)) return;
    event.preventDefault();
    if (control instanceof HTMLButtonElement || control === this.own) control.click();
    else control.focus();
  }
}
