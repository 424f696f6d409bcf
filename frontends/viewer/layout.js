// A layered layout of boxes, in Sugiyama's steps: break cycles, assign rows, order each row, then place it.
// A box is {width, height} and gains x (its middle) and y (its top). A link is {from, to, offset}, where `offset` is
// its start's distance from the middle of `from`; it gains `via`, the thin boxes that keep its lane free on the way.
"use strict";

const BOX_GAP = 22;
const LANE_GAP = 9;
const ROW_GAP = 46;
const SWEEPS = 12;

// Breadth first from the first box, so that rows follow the distance from the roots where there are cycles; but a box
// waits for its readers whenever some box has none left.
function topDownOrder(boxes) {
  const waiting = new Map(boxes.map((box) => [box, box.incoming.length]));
  const reached = new Set();
  const ready = boxes.filter((box) => box.incoming.length === 0).reverse();
  const order = [];
  while (waiting.size > 0) {
    const box = ready.pop() ?? reached.values().next().value ?? waiting.keys().next().value;
    reached.delete(box);
    waiting.delete(box);
    order.push(box);
    for (const {to} of box.outgoing) {
      if (!waiting.has(to)) continue;
      reached.add(to);
      waiting.set(to, waiting.get(to) - 1);
      if (waiting.get(to) === 0) ready.push(to);
    }
  }
  return order;
}

// Each box goes right under its lowest reader, and one without readers then sinks to its operands.
function assignRows(order) {
  order.forEach((box, place) => Object.assign(box, {place, row: 0}));
  const later = (box) => [...box.outgoing.map((link) => link.to), ...box.incoming.map((link) => link.from)]
      .filter((other) => other.place > box.place);
  for (const box of order) {
    for (const other of later(box)) other.row = Math.max(other.row, box.row + 1);
  }
  for (const box of order) {
    if (box.row === 0 && later(box).length > 0) box.row = Math.min(...later(box).map((other) => other.row)) - 1;
  }
}

// Ties are {other, shift}: the box would like to be at other.x + shift.
function buildRows(order, links) {
  const rows = [];
  const enter = (box) => (rows[box.row] ??= []).push(Object.assign(box, {above: [], below: []}));
  const tie = (a, b, offset) => {
    (a.row < b.row ? a.below : a.above).push({other: b, shift: -offset});
    (a.row < b.row ? b.above : b.below).push({other: a, shift: offset});
  };
  order.forEach(enter);
  // The links that go one way into one class share their lanes.
  const lanes = new Map();
  for (const link of links) {
    const step = Math.sign(link.to.row - link.from.row);
    link.via = [];
    for (let row = link.from.row + step; row !== link.to.row; row += step) {
      const key = `${link.to.place} ${row}`;
      if (!lanes.has(key)) {
        lanes.set(key, {width: 0, height: 0, row});
        enter(lanes.get(key));
      }
      link.via.push(lanes.get(key));
    }
    [link.from, ...link.via].forEach((box, at) => tie(box, link.via[at] ?? link.to, at === 0 ? link.offset : 0));
  }
  return rows.filter(Boolean);
}

function wishedPlace(box, ties) {
  return ties.length === 0 ? box.x : ties.reduce((sum, {other, shift}) => sum + other.x + shift, 0) / ties.length;
}

// Puts a row's boxes as near to their wishes as their order allows: runs that would overlap move as one block.
function placeRow(row) {
  const blocks = [];
  let start = 0;
  row.forEach((box, at) => {
    const previous = row[at - 1];
    if (previous) start += (previous.width + box.width) / 2 + (previous.width && box.width ? BOX_GAP : LANE_GAP);
    box.x = start;
    let block = {count: 1, sum: box.wish - start};
    while (blocks.length > 0 && blocks.at(-1).sum / blocks.at(-1).count > block.sum / block.count) {
      const {count, sum} = blocks.pop();
      block = {count: count + block.count, sum: sum + block.sum};
    }
    blocks.push(block);
  });
  let at = 0;
  for (const {count, sum} of blocks) {
    for (const end = at + count; at < end; ++at) row[at].x += sum / count;
  }
}

function sweep(rows, tiesOf, mayReorder) {
  for (const row of rows) {
    for (const box of row) box.wish = wishedPlace(box, tiesOf(box));
    if (mayReorder) row.sort((a, b) => a.wish - b.wish);
    placeRow(row);
  }
}

// Returns the rows, each in order from the left.
function layOut(boxes, links) {
  for (const box of boxes) Object.assign(box, {incoming: [], outgoing: []});
  for (const link of links) {
    link.from.outgoing.push(link);
    link.to.incoming.push(link);
  }
  const order = topDownOrder(boxes);
  assignRows(order);
  const rows = buildRows(order, links);
  for (const box of rows.flat()) box.x = 0;
  for (let count = 0; count < SWEEPS; ++count) {
    sweep(rows, (box) => (box.above.length > 0 ? box.above : box.below), true);
    sweep([...rows].reverse(), (box) => (box.below.length > 0 ? box.below : box.above), true);
  }
  sweep(rows, (box) => (box.above.length > 0 ? box.above : box.below), true);
  for (let count = 0; count < SWEEPS; ++count) sweep(rows, (box) => [...box.above, ...box.below], false);
  let y = 0;
  for (const row of rows) {
    const rowHeight = row.reduce((most, box) => Math.max(most, box.height), 0);
    for (const box of row) Object.assign(box, {y, rowHeight});
    y += rowHeight + ROW_GAP + Math.min(row.reduce((sum, box) => sum + box.below.length, 0), 60);
  }
  return rows;
}
