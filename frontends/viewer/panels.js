// The side panels. Text from the dump enters only as text nodes.
"use strict";

const MOST_LISTED = 30;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children.map((child) => (child instanceof Node ? child : String(child))));
  return made;
}

function button(text, onclick) {
  return Object.assign(element("button", shortened(text, 80)), {type: "button", onclick});
}

function table(rows) {
  return element("table", ...rows.map((cells) => element("tr", ...cells.map((cell) => element("td", cell)))));
}

function count(number) {
  return number.toLocaleString("en");
}

function rounded(number) {
  return Number(number.toPrecision(4));
}

// A heading and the first few items, or nothing. `cells` gives the contents of an item's line.
function listing(title, items, cells) {
  if (items.length === 0) return [];
  const lines = items.slice(0, MOST_LISTED).map((item) => element("li", ...cells(item)));
  if (items.length > MOST_LISTED) lines.push(element("li", `… and ${count(items.length - MOST_LISTED)} more`));
  return [element("h2", title), element("ul", ...lines)];
}

function nodeButton(node, goTo) {
  return button(labelOf(node).join(" ").trim(), () => goTo(node));
}

function nodeLine(egraph, node, goTo) {
  return [nodeButton(node, goTo), ` in ${shortened(nameOf(egraph.classOf(node)), 40)}`];
}

function resultsPanel(egraph, query, found, goTo) {
  if (query.trim() === "") return [];
  if (found.length === 0) return [element("h2", "Nothing found")];
  return listing(`${count(found.length)} found`, found, (node) => nodeLine(egraph, node, goTo));
}

function detailsPanel(dump, egraph, node, goTo) {
  const eclass = egraph.classOf(node);
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const origin = node.rule === undefined ? [] : [["made by", node.rule], ["iteration", node.iteration]];
  const equation = dump.story.rules?.find((rule) => rule.name === node.rule)?.equation;
  const merges = (dump.story.merges ?? []).filter((merge) => {
    return merge.iteration <= egraph.iteration && egraph.classOf(dump.nodes.get(merge.nodes[0])) === eclass;
  });
  const costLine = (member) => {
    return [nodeButton(member, goTo), ` cost ${rounded(member.cost)}${member.chosen ? ", chosen" : ""}`];
  };
  return [
    element("h2", node.op),
    table([["node", node.id], ["cost", rounded(node.cost)], ...origin, ...(equation ? [["rule", equation]] : [])]),
    ...listing("Operands", egraph.operandsOf(node), (operand) => {
      return nodeLine(egraph, operand.nodes.find((member) => member.chosen) ?? operand.nodes[0], goTo);
    }),
    element("h2", `Class ${eclass.id}`),
    table(Object.entries(eclass.facts).map(([name, value]) => [name, text(value)])),
    ...listing("Equal nodes", eclass.nodes.filter((member) => member !== node), costLine),
    ...listing("Merged by", merges, (merge) => [`${merge.rule}, in iteration ${merge.iteration}`]),
    ...listing("Read by", eclass.readers, (reader) => nodeLine(egraph, reader, goTo)),
  ];
}

// The rules that have changed the e-graph so far. A click on one finds its nodes.
function rulesPanel(story, iteration, find) {
  const totals = new Map();
  const steps = (story.iterations ?? []).filter((step) => step.number <= iteration);
  for (const rule of steps.flatMap((step) => step.rules)) {
    const earlier = totals.get(rule.name) ?? [0, 0, 0];
    totals.set(rule.name, [rule.matches, rule.new_nodes, rule.merges].map((number, at) => number + earlier[at]));
  }
  const tick = (name) => (story.needed_rules?.includes(name) ? "✓" : "");
  const rows = [...totals].filter(([, [, made, merges]]) => made + merges > 0).sort((a, b) => b[1][1] - a[1][1])
      .map(([name, numbers]) => [button(name, () => find(`rule:${name}`)), tick(name), ...numbers.map(count)]);
  if (rows.length === 0) return [];
  const note = story.needed_rules ? [element("p", "✓ The result needed it.")] : [];
  return [element("h2", "Rules so far"), table([["", "", "matches", "nodes", "merges"], ...rows]), ...note];
}

function statusText(story, egraph, drawnNodes, isPartial) {
  const parts = [`${count(egraph.nodes.length)} nodes in ${count(egraph.classes.length)} classes`];
  if (isPartial) parts.push(`showing ${count(drawnNodes)}; double-click a node to show its neighbourhood`);
  if (story.stop_reason) parts.push(`stop reason: ${story.stop_reason}`);
  if (story.graphs) {
    const [before, after] = [story.graphs.before, story.graphs.after].map((graph) => rounded(graph.cost ?? Infinity));
    parts.push(`cost (${story.cost_model}): ${before} → ${after}`);
  }
  return parts.join(" · ");
}
