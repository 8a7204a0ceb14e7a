// Loads the profile, and redraws the views whenever the state changes.
import { Baseline } from "./baseline.js";
import { readBlock } from "./block.js";
import { Counts, matchFunctions } from "./counts.js";
import { byId } from "./dom.js";
import { Events } from "./events.js";
import { FlameGraph } from "./flame_graph.js";
import { FlameTree } from "./flame_tree.js";
import { FunctionTable } from "./function_table.js";
import { Inspector } from "./inspector.js";
import { Listings } from "./listing.js";
import { Profile } from "./profile.js";
import { showQuality } from "./quality.js";
import { remembering } from "./remembering.js";
import { Store } from "./state.js";
import { Timeline } from "./timeline.js";
import { Toolbar, VIEWS } from "./toolbar.js";

/** @import { State } from "./state.js" */

/** A URL may have been edited, or made for another page.
 * @param {Profile} profile @param {State} state @returns {State} */
function mendState(profile, state) {
  const timed = profile.facts.hasTimes && (!state.to || state.to > state.from);
  return {
    ...state,
    view: VIEWS.includes(state.view) ? state.view : VIEWS[0],
    theme: ["light", "dark"].includes(state.theme) ? state.theme : "",
    measure: profile.measures.some(({ name }) => name === state.measure) ? state.measure : "",
    focus: state.focus in profile.functions ? state.focus : 0,
    function: state.function in profile.functions ? state.function : 0,
    from: timed ? state.from : 0,
    to: timed ? state.to : 0,
  };
}

/** @param {Counts} counts @param {Uint8Array} marks */
function countMatches(counts, marks) {
  return {
    functions: counts.totalByFunction.filter((total, id) => total && marks[id]).length,
    samples: counts.outermost(marks).reduce((sum, node) => sum + counts.total(node), 0),
  };
}

async function readBaseline() {
  if (!document.getElementById("baseline-data")) return undefined;
  const block = await readBlock("baseline-data");
  return new Baseline(new Profile(block), block.head.terms, block.head.verdicts);
}

/** @param {Events} events @param {Profile} profile @param {Listings} listings
 * @param {Baseline} [baseline] */
function start(events, profile, listings, baseline) {
  const unselected = baseline ? { threads: [], from: 0, to: 0 } : {};
  const store = new Store((state) => mendState(profile, { ...state, ...unselected }));
  const flameGraph = new FlameGraph(store, baseline);
  const table = new FunctionTable(profile, store);
  const timeline = new Timeline(profile, store);
  const inspector = new Inspector(profile, listings, store);
  const toolbar = new Toolbar(profile, store, (step) =>
    store.state.view === "table" ? toolbar.focusView() : flameGraph.selectMatch(step),
  );

  const countsFor = remembering(
    (threads, from, to, measure) => new Counts(profile, { threads, from, to, measure }),
  );
  const treeFor = remembering((counts, inverted, focus) => new FlameTree(counts, inverted, focus));
  const marksFor = remembering((text) => (text ? matchFunctions(profile, text) : null));
  const matchesFor = remembering(countMatches);
  const applyTheme = remembering((theme) => {
    document.documentElement.style.colorScheme = theme;
    timeline.draw();
  });

  store.onChange = () => {
    if (events.follow(store.state.event)) return;
    const { view, threads, from, to, search, focus, theme } = store.state;
    const counts = countsFor(threads, from, to, store.state.measure);
    const marks = marksFor(search);
    applyTheme(theme);
    byId("flame").hidden = view === "table";
    byId("table").hidden = view !== "table";
    byId("empty").hidden = counts.all > 0;
    toolbar.show(counts, marks && matchesFor(counts, marks));
    timeline.show();
    inspector.show(counts);
    if (view === "table") table.show(counts, marks);
    else flameGraph.show(treeFor(counts, view === "inverted", focus), marks);
  };
  matchMedia("(prefers-color-scheme: dark)").onchange = () => {
    timeline.draw();
    flameGraph.draw();
  };

  showQuality(profile.facts);
  events.offer(store);
  toolbar.showsTiers = !baseline;
  baseline?.takeOverPage();
  byId("loading").hidden = true;
  byId("page").hidden = false;
  store.onChange();
  toolbar.focusView();
}

try {
  const events = await Events.read();
  const { suffix } = events.shown;
  const block = await readBlock(`profile-data${suffix}`);
  start(events, new Profile(block), new Listings(block, suffix), await readBaseline());
} catch (error) {
  byId("page").hidden = true;
  byId("loading").hidden = false;
  byId("loading").textContent =
    `Cannot show this profile (${error}). If the file was cut or changed, export it again; ` +
    "otherwise try a newer browser.";
}
