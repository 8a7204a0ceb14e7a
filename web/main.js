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
import { Matches } from "./matches.js";
import { keepOwnFrames } from "./own_frames.js";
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

/** Why the view has nothing to show, if it has not. @param {State} state @param {Counts} counts
 * @param {number} amount What it shows. */
function explainEmptiness({ view, focus }, counts, amount) {
  if (amount) return "";
  if (!counts.all) return "No sample is selected. Esc widens the selection.";
  if (view === "table") return "No function matches the search.";
  return `${counts.profile.functions[focus].label} has no samples here. Esc shows all stacks.`;
}

/** @param {Profile} later */
async function readBaseline(later) {
  if (!document.getElementById("baseline-data")) return undefined;
  const block = await readBlock("baseline-data");
  return new Baseline(new Profile(block), later, block.head.terms, block.head.verdicts);
}

/** @param {Events} events @param {Profile} profile @param {Listings} listings
 * @param {Baseline} [baseline] */
function start(events, profile, listings, baseline) {
  const unselected = baseline ? { threads: [], from: 0, to: 0, measure: "", frames: "all" } : {};
  const store = new Store((state) => mendState(profile, { ...state, ...unselected }));
  const flameGraph = new FlameGraph(store, baseline);
  const table = new FunctionTable(profile, store, baseline);
  const timeline = new Timeline(profile, store);
  const inspector = new Inspector(profile, listings, store, baseline);
  const toolbar = new Toolbar(profile, store, (step) => {
    if (store.state.view !== "table") return flameGraph.selectMatch(step);
    table.list.step(step);
    toolbar.focusView();
  });

  const ownProfile = remembering(() => keepOwnFrames(profile));
  const [exactCountsFor, ownCountsFor] = [() => profile, ownProfile].map((stacks) =>
    remembering(
      (threads, from, to, measure) => new Counts(stacks(), { threads, from, to, measure }),
    ),
  );
  const boxesFor = remembering((tree, marks) => marks && new Matches(tree, marks));
  const treeFor = remembering((counts, inverted, focus) => new FlameTree(counts, inverted, focus));
  const marksFor = remembering((text) => (text ? matchFunctions(profile, text) : null));
  const matchesFor = remembering(countMatches);
  const applyTheme = remembering((theme) => {
    document.documentElement.style.colorScheme = theme;
    timeline.draw();
  });

  store.onChange = () => {
    if (events.follow(store.state.event)) return;
    const focused = document.activeElement;
    const { view, threads, from, to, measure, frames, search, focus, theme } = store.state;
    const exact = exactCountsFor(threads, from, to, measure);
    const isOwn = frames ? frames === "own" : profile.hasRuntime;
    const counts = isOwn ? ownCountsFor(threads, from, to, measure) : exact;
    const marks = marksFor(search);
    const tree = view === "table" ? null : treeFor(counts, view === "inverted", focus);
    applyTheme(theme);
    byId("flame").hidden = !tree;
    byId("table").hidden = Boolean(tree);
    toolbar.show(counts, marks && matchesFor(counts, marks));
    if (!baseline) toolbar.showLegend(exact);
    timeline.follow(counts.measure);
    timeline.show();
    inspector.show(counts, exact);
    if (tree) flameGraph.show(tree, boxesFor(tree, marks));
    else table.show(counts, marks);
    const excuse = explainEmptiness(store.state, counts, tree?.root.total ?? table.order.length);
    Object.assign(byId("empty"), { textContent: excuse, hidden: !excuse });
    toolbar.keepFocus(focused);
  };
  matchMedia("(prefers-color-scheme: dark)").onchange = () => {
    timeline.draw();
    flameGraph.draw();
  };

  showQuality(profile.facts);
  events.offer(store);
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
  const profile = new Profile(block);
  start(events, profile, new Listings(block, suffix), await readBaseline(profile));
} catch (error) {
  byId("page").hidden = true;
  byId("loading").hidden = false;
  byId("loading").textContent =
    `Cannot show this profile (${error}). If the file was cut or changed, export it again; ` +
    "otherwise try a newer browser.";
}
