// Everything that the user has chosen. It lives in the URL's fragment, so that a view can be
// reloaded, sent to somebody with the file, or left with the Back button.

const INITIAL_STATE = {
  /** "flame", "inverted" or "table" */
  view: "flame",
  /** The keys of threads; none means all. */
  threads: /** @type {number[]} */ ([]),
  /** Seconds; a `to` of 0 means the end. */
  from: 0,
  to: 0,
  /** What was sampled, such as "alloc"; "" for the first that the page has. */
  event: "",
  /** What is summed: a thread's state or an event, by its name; "" for all samples. */
  measure: "",
  /** "own" or "all"; "" is the program's own if it ran in a runtime that is known. */
  frames: "",
  search: "",
  /** The function whose calls the graph merges. */
  focus: 0,
  /** Addresses of boxes: the one that fills the width, and the one that is selected. */
  zoom: "",
  frame: "",
  /** The function in the inspector, and which of its compiled versions. */
  function: 0,
  code: 0,
  /** The selected row of that version's assembly, or else of its source, from 1. */
  instruction: 0,
  line: 0,
  /** 1 if the inspector fills the page. */
  large: 0,
  /** A column of the table, after "-" when descending; "" for the table's own order. */
  sort: "",
  /** "light", "dark", or "" for the system's. */
  theme: "",
};

/** @typedef {typeof INITIAL_STATE} State */

/** What makes no sense is left at its initial value. @param {string} fragment @returns {State} */
function parseState(fragment) {
  const given = new URLSearchParams(fragment);
  /** @param {string} text */
  const number = (text) => (Number.isFinite(Number(text)) ? Math.max(0, Number(text)) : 0);
  const entries = Object.entries(INITIAL_STATE).map(([key, initial]) => {
    const text = given.get(key);
    if (!text) return [key, initial];
    if (Array.isArray(initial)) return [key, text.split(",").map(number)];
    return [key, typeof initial === "number" ? number(text) : text];
  });
  return Object.fromEntries(entries);
}

/** @param {State} state */
function formatState(state) {
  const keys = /** @type {(keyof State)[]} */ (Object.keys(state));
  const changed = keys.filter((key) => String(state[key]) !== String(INITIAL_STATE[key]));
  return String(new URLSearchParams(changed.map((key) => [key, String(state[key])])));
}

/** A version belongs to its function, and a row to its version.
 * @param {Partial<State>} change @param {State} state @returns {Partial<State>} */
function outdatedBy({ function: id, code }, state) {
  if (id === 0) return { code: 0, instruction: 0, line: 0, large: 0 };
  if (id !== undefined && id !== state.function) return { code: 0, instruction: 0, line: 0 };
  return code !== undefined && code !== state.code ? { instruction: 0, line: 0 } : {};
}

export class Store {
  /** What the newest step of the history adjusted, if that is how it came about. */
  #adjusted = "";

  /** @param {(state: State) => State} mend Drops what this profile does not have. */
  constructor(mend) {
    this.mend = mend;
    this.state = mend(parseState(location.hash.slice(1)));
    this.onChange = () => {};
    addEventListener("hashchange", () => {
      this.#adjusted = "";
      this.#enter(parseState(location.hash.slice(1)));
    });
  }

  /** Makes a change that Back undoes. @param {Partial<State>} change */
  go(change) {
    this.#change(change, "");
  }

  /** Makes a small change, such as a keystroke. Back undoes a run of the same kind at once.
   * @param {Partial<State>} change */
  adjust(change) {
    this.#change(change, String(Object.keys(change)));
  }

  /** @param {Partial<State>} change @param {string} adjusted */
  #change(change, adjusted) {
    const state = { ...this.state, ...outdatedBy(change, this.state), ...change };
    if (formatState(state) === formatState(this.state)) return;
    const record = adjusted && adjusted === this.#adjusted ? "replaceState" : "pushState";
    this.#adjusted = adjusted;
    this.#enter(state);
    try {
      history[record](null, "", `#${formatState(this.state)}`);
    } catch {
      // Sandboxed frames have no history, and Safari rations it. The view works without.
    }
  }

  /** @param {State} state */
  #enter(state) {
    this.state = this.mend(state);
    this.onChange();
  }
}
