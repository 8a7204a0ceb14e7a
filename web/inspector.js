// The selected function: its shares, its compiled versions, and the code of one of them.
import { Annotation } from "./annotation.js";
import { CodeView } from "./code_view.js";
import { byId, formatShare } from "./dom.js";
import { describeMeasures } from "./measures.js";
import { remembering } from "./remembering.js";
import { describeCode, findVersions, heaviestVersion, versionButton } from "./versions.js";

/** @import { Counts } from "./counts.js" */
/** @import { Listings } from "./listing.js" */
/** @import { Code, Profile } from "./profile.js" */
/** @import { Store } from "./state.js" */
/** @import { Version } from "./versions.js" */

export class Inspector {
  /** The code that is shown, or will be once it is unpacked. @type {Code | undefined} */
  code;
  /** @type {Version[]} */
  versions = [];
  versionsFor = remembering(findVersions);
  annotationFor = remembering((listing, code, counts) => new Annotation(listing, code, counts));
  #showVersions = remembering(this.#listVersions.bind(this));

  /** @param {Profile} profile @param {Listings} listings @param {Store} store */
  constructor(profile, listings, store) {
    this.profile = profile;
    this.listings = listings;
    this.store = store;
    this.view = new CodeView(store);
    this.hasCode = listings.blockOfCode.length > 0;
    byId("inspector").classList.toggle("with-code", this.hasCode);
    byId("inspector-code").hidden = byId("enlarge").hidden = !this.hasCode;

    /** @param {string} view */
    const focus = (view) =>
      store.go({ view, focus: store.state.function, zoom: "", frame: "", large: 0 });
    byId("show-callers").onclick = () => focus("inverted");
    byId("show-callees").onclick = () => focus("flame");
    byId("enlarge").onclick = () => store.go({ large: Number(!store.state.large) });
    byId("inspector-close").onclick = () => store.go({ function: 0 });
    byId("next-version").onclick = () => {
      const next = this.versions.findIndex(({ code }) => code === this.code) + 1;
      store.adjust({ code: this.versions[next % this.versions.length].code.id });
    };
  }

  /** @param {Counts} counts */
  show(counts) {
    const { function: id, code: wanted, large } = this.store.state;
    byId("inspector").hidden = !id;
    byId("page").classList.toggle("large-inspector", Boolean(id && large && this.hasCode));
    byId("enlarge").ariaPressed = String(Boolean(large));
    this.code = undefined;
    if (!id) return;
    const name = byId("inspector-name");
    name.textContent = name.title = this.profile.functions[id].label;
    const self = formatShare(counts.selfByFunction[id], counts.all);
    const total = formatShare(counts.totalByFunction[id], counts.all);
    byId("inspector-shares").textContent = [
      `self ${self}`,
      `total ${total}`,
      ...describeMeasures(counts, id),
    ].join(" · ");
    if (!this.hasCode) return;

    this.versions = this.versionsFor(counts, id);
    const chosen = this.versions.find(({ code }) => code.id === wanted);
    this.code = (chosen ?? heaviestVersion(this.versions)).code;
    this.#showVersions(counts, this.versions, this.code);
    this.#showCode(counts, this.code);
  }

  /** @param {Counts} counts @param {Version[]} versions @param {Code} chosen */
  #listVersions(counts, versions, chosen) {
    const hadFocus = byId("versions").contains(document.activeElement);
    const buttons = versions.map((version) => {
      const button = versionButton(counts, version);
      button.ariaPressed = String(version.code === chosen);
      button.onclick = () => this.store.go({ code: version.code.id });
      return button;
    });
    byId("versions").replaceChildren(...buttons);
    byId("next-version").hidden = versions.length < 2;
    const pressed = buttons[versions.findIndex(({ code }) => code === chosen)];
    pressed.scrollIntoView({ block: "nearest", inline: "nearest" });
    if (hadFocus) pressed.focus();
  }

  /** @param {Counts} counts @param {Code} code */
  async #showCode(counts, code) {
    const { state } = this.store;
    byId("inspector-code").ariaBusy = "true";
    const listing = await this.listings.get(code.id);
    if (state !== this.store.state) return;
    const annotation = this.annotationFor(listing, code, counts);
    const facts = [counts.format(annotation.total), describeCode(this.profile, code)];
    byId("code-facts").textContent = byId("code-facts").title = facts.filter(Boolean).join(" · ");
    this.view.show(annotation, this.profile.functions[state.function].label);
    byId("inspector-code").ariaBusy = "false";
  }
}
