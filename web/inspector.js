// The selected function: its shares, its compiled versions, and the code of one of them.
import { Annotation } from "./annotation.js";
import { CodeView } from "./code_view.js";
import { byId, formatShare } from "./dom.js";
import { describeMeasures } from "./measures.js";
import { remembering } from "./remembering.js";
import {
  describeCode,
  describeSamples,
  findVersions,
  firstVersion,
  versionButton,
} from "./versions.js";

/** @import { Baseline } from "./baseline.js" */
/** @import { Counts } from "./counts.js" */
/** @import { Listings } from "./listing.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Store } from "./state.js" */
/** @import { Version } from "./versions.js" */

export class Inspector {
  /** The version that is shown, or will be once it is unpacked. @type {Version | undefined} */
  version;
  /** @type {Version[]} */
  versions = [];
  versionsFor = remembering(findVersions);
  annotationFor = remembering((listing, code, counts) => new Annotation(listing, code, counts));
  #showVersions = remembering(this.#listVersions.bind(this));

  /** @param {Profile} profile @param {Listings} listings @param {Store} store
   * @param {Baseline} [baseline] */
  constructor(profile, listings, store, baseline) {
    this.profile = profile;
    this.listings = listings;
    this.store = store;
    this.baseline = baseline;
    this.view = new CodeView(store);

    /** @param {string} view */
    const focus = (view) =>
      store.go({ view, focus: store.state.function, zoom: "", frame: "", large: 0 });
    byId("show-callers").onclick = () => focus("inverted");
    byId("show-callees").onclick = () => focus("flame");
    byId("enlarge").onclick = () => store.go({ large: Number(!store.state.large) });
    byId("inspector-close").onclick = () => store.go({ function: 0 });
    byId("next-version").onclick = () => {
      const next = this.versions.findIndex((each) => each === this.version) + 1;
      store.adjust({ code: this.versions[next % this.versions.length].code.id });
    };
  }

  /** @param {Counts} counts As the graph has them. @param {Counts} exact With every frame. */
  show(counts, exact) {
    const { function: id, code: wanted, large } = this.store.state;
    this.versions = id && this.listings.blockOfCode.length ? this.versionsFor(exact, id) : [];
    const hasCode = this.versions.length > 0;
    byId("inspector").hidden = !id;
    byId("inspector").classList.toggle("with-code", hasCode);
    byId("inspector-code").hidden = byId("enlarge").hidden = !hasCode;
    byId("page").classList.toggle("large-inspector", Boolean(large && hasCode));
    byId("enlarge").ariaPressed = String(Boolean(large));
    if (!id) return;
    const name = byId("inspector-name");
    name.textContent = name.title = this.profile.functions[id].label;
    const shares = this.baseline?.describeFunction(counts, id) ?? describeShares(counts, exact, id);
    byId("inspector-shares").textContent = shares.join(" · ");
    if (!hasCode) return;

    const chosen = this.versions.find(({ code }) => code.id === wanted);
    this.version = chosen ?? firstVersion(this.versions);
    this.#showVersions(exact, this.versions, this.version);
    this.#showCode(exact, this.version);
  }

  /** @param {Counts} counts @param {Version[]} versions @param {Version} chosen */
  #listVersions(counts, versions, chosen) {
    const hadFocus = byId("versions").contains(document.activeElement);
    const buttons = versions.map((version) => {
      const button = versionButton(counts, version);
      button.ariaPressed = String(version === chosen);
      button.onclick = () => this.store.go({ code: version.code.id });
      return button;
    });
    byId("versions").replaceChildren(...buttons);
    byId("next-version").hidden = versions.length < 2;
    const pressed = buttons[versions.indexOf(chosen)];
    pressed.scrollIntoView({ block: "nearest" });
    if (hadFocus) pressed.focus();
  }

  /** @param {Counts} counts @param {Version} version */
  async #showCode(counts, version) {
    const [{ state }, { code }] = [this.store, version];
    byId("inspector-code").ariaBusy = "true";
    const listing = await this.listings.get(code.id);
    if (state !== this.store.state) return;
    const annotation = this.annotationFor(listing, code, counts);
    const samples = describeSamples(counts, version, annotation.total);
    const facts = [samples, describeCode(this.profile, code)];
    byId("code-facts").textContent = facts.filter(Boolean).join(" · ");
    this.view.show(annotation, this.profile.functions[state.function].label);
    byId("inspector-code").ariaBusy = "false";
  }
}

/** @param {Counts} counts @param {Counts} exact @param {number} id */
function describeShares(counts, exact, id) {
  const self = counts.selfByFunction[id];
  const lent = exact.totalByFunction[id] && self - exact.selfByFunction[id];
  const helpers = lent > 0 ? ` (${formatShare(lent, counts.all)} in helpers)` : "";
  return [
    `self ${formatShare(self, counts.all)}${helpers}`,
    `total ${formatShare(counts.totalByFunction[id], counts.all)}`,
    ...describeMeasures(counts, id),
  ];
}
