// The coverage page, whose rows src/export/coverage/html.c writes: search, sorting and listings.
import { readBlock } from "../block.js";
import { byId, element, formatCount } from "../dom.js";

/** As in src/export/coverage/page_listings.c. */
const FUNCTIONS_IN_BLOCK = 64;

/** A name, a count of entries, or how many were missed.
 * @param {Element} cell @param {number} column */
function valueOf(cell, column) {
  const text = cell.textContent ?? "";
  if (column === 0) return text.toLowerCase();
  const missed = cell.getAttribute("data-missed");
  if (missed) return Number(missed);
  return Number(text.replaceAll(",", "")) || Number(cell.className === "ran");
}

class Section {
  /** @param {HTMLElement} section */
  constructor(section) {
    this.section = section;
    this.list = section.children[1];
    this.entries = [...this.list.children].map((entry) => {
      const cells = [...entry.children[0].children];
      const isMissed = cells.some((cell) => cell.matches(".never, .tally:not([data-missed='0'])"));
      return { entry, isMissed, values: cells.map(valueOf) };
    });
    this.headings = [...section.children[0].querySelectorAll("button")];
    this.headings.forEach((heading, column) => {
      heading.title = column ? "Sort by how many; for shares, by how many were missed" : "Sort";
      heading.onclick = () => this.#sort(column);
    });
  }

  /** Names ascend at first, and numbers descend. @param {number} column */
  #sort(column) {
    const [first, second] = column ? ["descending", "ascending"] : ["ascending", "descending"];
    const order = this.headings[column].dataset.sort === first ? second : first;
    this.headings.forEach((heading, i) => (heading.dataset.sort = i === column ? order : ""));
    const sign = order === "ascending" ? 1 : -1;
    this.entries.sort(({ values: a }, { values: b }) =>
      a[column] === b[column] ? 0 : a[column] < b[column] ? -sign : sign,
    );
    for (const { entry } of this.entries) this.list.append(entry);
  }

  /** Returns how many are left. @param {string} text @param {boolean} missedOnly */
  filter(text, missedOnly) {
    let count = 0;
    for (const { entry, isMissed, values } of this.entries) {
      const isShown = String(values[0]).includes(text) && (isMissed || !missedOnly);
      entry.toggleAttribute("hidden", !isShown);
      count += Number(isShown);
    }
    this.section.hidden = count === 0;
    return count;
  }
}

/** @param {string} line */
function listingLine(line) {
  const isPartial = /[#;/] (.*; )?one way only; /.test(line);
  const className = /^ *never /.test(line) ? "never" : isPartial ? "partly" : "";
  return element("div", { className }, isPartial ? line.replace(/^ /, "*") : line);
}

/** @param {HTMLDetailsElement} details */
async function showListing(details) {
  const index = Number(details.dataset.listing) - 1;
  delete details.dataset.listing;
  const { head } = await readBlock(`listings-${Math.floor(index / FUNCTIONS_IN_BLOCK)}`);
  /** @type {string} */
  const text =
    head.listings[index % FUNCTIONS_IN_BLOCK] ??
    "Its instructions were left out, to keep the page small. jitscope annotate prints them.";
  const listing = details.appendChild(element("pre"));
  for (const line of text.trimEnd().split("\n")) listing.append(listingLine(line));
}

const sections = [...document.querySelectorAll("section")].map((each) => new Section(each));
const [search, missed] = [byId("search", HTMLInputElement), byId("missed", HTMLInputElement)];

function applyFilter() {
  const counts = sections.map((each) => each.filter(search.value.toLowerCase(), missed.checked));
  const count = counts.reduce((a, b) => a + b);
  const found = count ? `${formatCount(count)} shown` : "Nothing matches";
  byId("found").textContent = search.value || missed.checked ? found : "";
}

search.oninput = missed.onchange = applyFilter;
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});
// The event does not bubble.
document.addEventListener(
  "toggle",
  ({ target }) =>
    target instanceof HTMLDetailsElement && target.dataset.listing && showListing(target),
  { capture: true },
);
applyFilter();
