// Switches between what was sampled: time, allocations, locks. Each has its own stacks and
// functions, so the page loads again. src/export/format_html.c lists them.
import { readBlock } from "./block.js";
import { byId, element } from "./dom.js";

/** @import { Store } from "./state.js" */
/** @typedef {{ name: string, suffix: string }} SampledEvent */

/** @type {Record<string, string | undefined>} */
const LABELS = {
  cpu: "CPU time",
  wall: "Wall time",
  alloc: "Allocated bytes",
  objects: "Allocated objects",
  lock: "Waits for locks",
  holder: "Holders of locks",
};

export class Events {
  /** @param {SampledEvent[]} all */
  constructor(all) {
    this.all = all;
    this.shown = this.#named(new URLSearchParams(location.hash.slice(1)).get("event"));
  }

  static async read() {
    return new Events((await readBlock("events")).head.events);
  }

  /** @param {string | null} wanted */
  #named(wanted) {
    return this.all.find(({ name }) => name === wanted) ?? this.all[0];
  }

  /** @param {Store} store */
  offer(store) {
    const select = byId("event", HTMLSelectElement);
    for (const { name } of this.all)
      select.append(element("option", { value: name }, LABELS[name] ?? name));
    select.value = this.shown.name;
    select.hidden = this.all.length < 2;
    const unselected = { measure: "", threads: [], focus: 0, zoom: "", frame: "", function: 0 };
    select.onchange = () => store.go({ ...unselected, event: select.value });
  }

  /** Whether the page is leaving for another. @param {string} wanted */
  follow(wanted) {
    if (this.#named(wanted) === this.shown) return false;
    // By then the state is in the URL.
    setTimeout(() => location.reload());
    return true;
  }
}
