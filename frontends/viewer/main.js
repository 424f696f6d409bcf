// The page's state, and what the controls and keys do to it.
"use strict";

const byId = (id) => document.getElementById(id);
addEventListener("error", (event) => {
  byId("status").textContent = `This dump cannot be shown, and may be damaged: ${event.message}`;
});
const dump = readDump(JSON.parse(byId("dump").textContent));
const stages = stagesOf(dump);
// `centre` and `selected` are nodes of any iteration, so that they outlast a move of the slider.
const state = {egraph: undefined, drawing: undefined, centre: undefined, selected: undefined, found: []};

function selectedNode() {
  return state.selected && state.egraph.standIn(state.selected);
}

function showMarks() {
  const {egraph, drawing} = state;
  const selected = selectedNode();
  const found = new Set(state.found);
  for (const [node, pill] of drawing.pills) {
    pill.classList.toggle("chosen", node.chosen);
    pill.classList.toggle("fresh", node.iteration > 0 && node.iteration === egraph.iteration);
    pill.classList.toggle("found", found.has(node));
    pill.classList.toggle("selected", node === selected);
  }
  for (const {link, element: edge} of drawing.edges) {
    edge.classList.toggle("chosen", link.node.chosen);
    edge.classList.toggle("selected", link.node === selected);
  }
  byId("details").replaceChildren(...(selected ? detailsPanel(dump, egraph, selected, goTo) : []));
}

function showScene() {
  const {egraph} = state;
  const selected = selectedNode();
  const centre = state.centre && egraph.standIn(state.centre);
  const onlyChosen = byId("only-chosen").checked;
  const admits = (node) => !onlyChosen || node.chosen || node === selected || node === centre;
  const found = new Set(state.found);
  const rank = (node) => 4 * (node === selected || node === centre) + 2 * node.chosen + found.has(node);
  const shown = neighbourhood(egraph, centre && egraph.classOf(centre), Number(byId("limit").value), admits, rank);
  state.drawing = draw(egraph, shown);
  const {pills} = state.drawing;
  const hidden = egraph.nodes.filter((node) => !pills.has(node) && egraph.classOf(node).facts.type !== "omitted");
  byId("status").textContent = statusText(dump.story, egraph, pills.size, hidden.length > 0);
  showMarks();
  fit(SMALLEST_READABLE);
  const anchor = pills.get(centre) ?? pills.values().next().value;
  if (anchor) reveal(anchor);
}

function showResults() {
  const query = byId("search").value;
  state.found = search(state.egraph, query);
  byId("results").replaceChildren(...resultsPanel(state.egraph, query, state.found, goTo));
}

function showIteration() {
  const stage = Number(byId("slider").value);
  byId("iteration").textContent = `${stages[stage]} of ${stages.at(-1)}`;
  byId("slider").setAttribute("aria-valuetext", byId("iteration").textContent);
  state.egraph = replay(dump, stages[stage]);
  byId("rules").replaceChildren(...rulesPanel(dump.story, stages[stage], find));
  showResults();
  showScene();
}

function select(node) {
  state.selected = node;
  showMarks();
}

function centreOn(node) {
  state.centre = state.selected = node;
  showScene();
}

// Selects a node, and moves the neighbourhood if the node is not in it.
function goTo(node) {
  if (!node) return;
  if (state.drawing.pills.has(node)) select(node);
  else centreOn(node);
  const pill = state.drawing.pills.get(node);
  if (pill) reveal(pill);
  canvas.focus();
}

function find(query) {
  byId("search").value = query;
  showResults();
  showMarks();
}

function goToNextFound() {
  goTo(state.found[(state.found.indexOf(selectedNode()) + 1) % state.found.length]);
}

function stepIteration(step) {
  byId("slider").value = Number(byId("slider").value) + step;
  showIteration();
}

// `next` gives where to go from the selected node. With none selected, the walk starts at the first one drawn.
function walk(next) {
  const node = selectedNode();
  goTo(node && state.drawing.pills.has(node) ? next(node) : state.drawing.pills.keys().next().value);
}

function nearest(nodes = []) {
  const drawn = nodes.filter((node) => state.drawing.pills.has(node));
  return drawn.find((node) => node.chosen) ?? drawn[0] ?? nodes[0];
}

function beside(node, step) {
  const row = state.drawing.rows.find((nodes) => nodes.includes(node));
  return row[row.indexOf(node) + step];
}

const CANVAS_KEYS = new Map([
  ["ArrowDown", () => walk((node) => nearest(state.egraph.operandsOf(node)[0]?.nodes))],
  ["ArrowUp", () => walk((node) => nearest(state.egraph.classOf(node).readers))],
  ["ArrowLeft", () => walk((node) => beside(node, -1))],
  ["ArrowRight", () => walk((node) => beside(node, 1))],
  ["Enter", () => centreOn(selectedNode())],
]);
const PAGE_KEYS = new Map([
  ["/", () => byId("search").select()],
  ["n", goToNextFound],
  ["[", () => stepIteration(-1)],
  ["]", () => stepIteration(1)],
  ["+", () => zoom(1.25)],
  ["=", () => zoom(1.25)],
  ["-", () => zoom(0.8)],
  ["f", () => fit()],
  ["Escape", () => select(undefined)],
]);
const SEARCH_KEYS = new Map([
  ["Enter", goToNextFound],
  ["Escape", () => {
    find("");
    canvas.focus();
  }],
]);

addEventListener("keydown", (event) => {
  // Some keyboards need AltGr, which shows as Ctrl and Alt together, for the brackets.
  if (event.metaKey || (event.ctrlKey && !event.altKey) || (event.altKey && event.key.length > 1)) return;
  const isOnControl = event.target !== canvas && event.target !== document.body;
  const action = event.target === byId("search")
      ? SEARCH_KEYS.get(event.key)
      : PAGE_KEYS.get(event.key) ?? (isOnControl ? undefined : CANVAS_KEYS.get(event.key));
  if (!action) return;
  event.preventDefault();
  action();
});
followPointer(select);
canvas.addEventListener("dblclick", () => state.selected && centreOn(selectedNode()));
byId("search").addEventListener("input", (event) => find(event.target.value));
byId("slider").addEventListener("input", showIteration);
byId("limit").addEventListener("change", showScene);
byId("only-chosen").addEventListener("change", showScene);
byId("fit").addEventListener("click", () => fit());
byId("home").addEventListener("click", () => centreOn(undefined));

byId("slider").max = stages.length - 1;
byId("slider").value = stages.length - 1;
byId("timeline").hidden = stages.length === 1;
byId("only").hidden = ![...dump.nodes.values()].some((node) => node.chosen);
showIteration();
