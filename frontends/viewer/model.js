// The dump as data: its nodes, the e-graph after any iteration, neighbourhoods and search.
// Ids are a user's text, so they are keys of Maps and never of objects.
"use strict";

const WIDEST = 8;  // the most operands of a node, or readers of a class, that a small neighbourhood follows

function readDump(json) {
  const story = json.satura?.version === 1 ? json.satura : {};
  const facts = new Map(Object.entries(json.class_data ?? {}).filter(([, data]) => data instanceof Object));
  const commutative = new Set(story.commutative);
  const nodes = new Map();
  for (const [id, entry] of Object.entries(json.nodes)) {
    const node = {
      id,
      op: String(entry.op ?? id),
      lastClass: String(entry.eclass),
      cost: entry.subsumed || entry.cost === null ? Infinity : Number(entry.cost ?? 1),
      iteration: story.iterations ? entry.iteration : 0,
      rule: entry.rule,
      builtOn: (entry.built_on ?? entry.children ?? []).map(String),
    };
    node.survivor = node;
    node.commutes = commutative.has(node.op);
    node.chosen = facts.get(node.lastClass)?.chosen === id;
    nodes.set(id, node);
  }
  for (const [id, {of, built_on, iteration, rule}] of Object.entries(story.duplicates ?? {})) {
    nodes.set(id, {...nodes.get(of), id, builtOn: built_on, iteration, rule});
  }
  // The format has node ids for children, but some writers give class ids.
  const members = new Map([...nodes.values()].map((node) => [node.lastClass, node]));
  for (const node of nodes.values()) node.builtOn = node.builtOn.map((id) => nodes.get(id) ?? members.get(id));
  const roots = (story.root_nodes ?? json.root_eclasses ?? []).map(String)
      .map((id) => members.get(id) ?? nodes.get(id));
  return {nodes, facts, story, roots: roots.filter(Boolean)};
}

// The iterations that changed the e-graph, after 0 for the input.
function stagesOf(dump) {
  const changes = (step) => step.rules.some((rule) => rule.new_nodes > 0 || rule.merges > 0);
  return [0, ...(dump.story.iterations ?? []).filter(changes).map((step) => step.number)];
}

// A function from a node to a key of its class after `iteration`. A dump without merges has only the last classes.
function classKeys(dump, iteration) {
  if (!dump.story.merges) return (node) => node.lastClass;
  const parents = new Map();
  for (const merge of dump.story.merges) {
    if (merge.iteration <= iteration) parents.set(merge.nodes[1], merge.nodes[0]);
  }
  return (node) => {
    let id = node.id;
    while (parents.has(id)) id = parents.get(id);
    return id;
  };
}

// The e-graph after `iteration`. `classOf` and `standIn` give undefined for a node that is yet to be made.
function replay(dump, iteration) {
  const keyOf = classKeys(dump, iteration);
  const classes = new Map();
  const alike = new Map();
  const identity = (node) => {
    const operands = dump.story.merges ? node.builtOn.map(keyOf) : [];
    return `${node.survivor.id} ${node.commutes ? operands.sort() : operands}`;
  };
  const classOf = (node) => classes.get(keyOf(node));
  for (const node of dump.nodes.values()) {
    if (node.iteration > iteration || alike.has(identity(node))) continue;
    alike.set(identity(node), node);
    if (!classOf(node)) {
      const facts = dump.facts.get(node.lastClass) ?? {};
      classes.set(keyOf(node), {id: node.lastClass, facts, nodes: [], readers: []});
    }
    classOf(node).nodes.push(node);
  }
  const operandsOf = (node) => node.builtOn.map(classOf).filter(Boolean);
  for (const node of alike.values()) {
    for (const operand of new Set(operandsOf(node))) operand.readers.push(node);
  }
  return {
    iteration,
    nodes: [...alike.values()],
    classes: [...classes.values()],
    roots: [...new Set(dump.roots.map(classOf).filter(Boolean))],
    classOf,
    operandsOf,
    standIn: (node) => (node.iteration > iteration ? undefined : alike.get(identity(node))),
  };
}

function nameOf(eclass) {
  return String(eclass.facts.name ?? eclass.facts.let ?? eclass.id);
}

// Where to begin: a few roots, or else the class with the most nodes.
function startingClasses(egraph, limit) {
  if (egraph.roots.length > 0) return egraph.roots.slice(0, Math.ceil(limit / WIDEST));
  return [egraph.classes.reduce((best, eclass) => (eclass.nodes.length > best.nodes.length ? eclass : best))];
}

// A Map from classes to the nodes to draw: all, if there are at most `limit`, and else about that many around `centre`.
// `rank` puts the nodes of a crowded class in order, and `admits` leaves nodes out.
function neighbourhood(egraph, centre, limit, admits, rank) {
  const isUnusedBlank = (eclass) => eclass.facts.type === "omitted" && eclass.readers.length === 0;
  const shown = new Map();
  const isSmall = egraph.nodes.filter(admits).length <= limit;
  const widest = Math.max(WIDEST, limit / 10);
  const fullest = isSmall ? limit : Math.ceil(limit / 10) + 1;
  const starts = centre ? [centre] : startingClasses(egraph, limit);
  const waiting = new Set(isSmall ? [...egraph.roots, ...egraph.classes] : starts);
  let count = 0;
  for (const eclass of waiting) {
    if (count >= limit) break;
    const admitted = eclass.nodes.filter(admits);
    if (admitted.length === 0 || isUnusedBlank(eclass)) continue;
    const nodes = admitted.length > fullest ? admitted.sort((a, b) => rank(b) - rank(a)).slice(0, fullest) : admitted;
    shown.set(eclass, nodes);
    count += nodes.length;
    for (const node of nodes) egraph.operandsOf(node).slice(0, widest).forEach((operand) => waiting.add(operand));
    // A leaf's readers may be anywhere in the graph.
    if (!starts.includes(eclass) && nodes.some((node) => node.builtOn.length === 0)) continue;
    eclass.readers.filter(admits).slice(0, widest).forEach((reader) => waiting.add(egraph.classOf(reader)));
  }
  return shown;
}

// The nodes in which every word occurs; those with a word as a whole name come first. `rule:NAME` must fit exactly.
function search(egraph, query) {
  if (query.startsWith("rule:")) return egraph.nodes.filter((node) => node.rule === query.slice("rule:".length));
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return [];
  const whole = [];
  const partial = [];
  for (const node of egraph.nodes) {
    const eclass = egraph.classOf(node);
    const fields = [node.op, node.id, eclass.id, nameOf(eclass), node.rule ?? "", eclass.facts.type ?? ""]
        .map((field) => String(field).toLowerCase());
    if (!words.every((word) => fields.some((field) => field.includes(word)))) continue;
    (words.some((word) => fields.includes(word)) ? whole : partial).push(node);
  }
  return whole.concat(partial);
}
