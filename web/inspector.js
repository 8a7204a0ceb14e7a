// The selected function.
import { byId, formatShare } from "./dom.js";

/** @import { Counts } from "./counts.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Store } from "./state.js" */

export class Inspector {
  /** @param {Profile} profile @param {Store} store */
  constructor(profile, store) {
    this.profile = profile;
    this.store = store;
    /** @param {string} view */
    const focus = (view) => store.go({ view, focus: store.state.function, zoom: "", frame: "" });
    byId("show-callers").onclick = () => focus("inverted");
    byId("show-callees").onclick = () => focus("flame");
    byId("inspector-close").onclick = () => store.go({ function: 0, code: 0 });
  }

  /** @param {Counts} counts */
  show(counts) {
    const id = this.store.state.function;
    byId("inspector").hidden = !id;
    if (!id) return;
    const name = byId("inspector-name");
    name.textContent = name.title = this.profile.functions[id].label;
    const self = formatShare(counts.selfByFunction[id], counts.all);
    const total = formatShare(counts.totalByFunction[id], counts.all);
    byId("inspector-shares").textContent = `self ${self} · total ${total}`;
  }
}
