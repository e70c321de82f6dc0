// Places an ancestry in rows: the node on top, and each ancestor below all of its children.

export const BOX_HEIGHT = 34;
const [PORT_WIDTH, GAP, MARGIN] = [22, 20, 12];
const [LEAST_ROW_GAP, MOST_ROW_GAP] = [30, 150];

/**
 * `ancestry` is explain's, children before parents. Gives `{width, height, boxes, edges}`; a box
 * has its centre as `x` and its top as `y`.
 */
export function layOut(ancestry, widthOf) {
  const { boxes, edges, rows } = connect(ancestry, widthOf);
  let y = MARGIN;
  rows.forEach((row, depth) => {
    spread(row);
    if (depth) y += BOX_HEIGHT + gapAbove(row);
    for (const cell of row) cell.y = y;
  });
  const cells = rows.flat();
  const left = cells.reduce((least, cell) => Math.min(least, cell.x - cell.width / 2), 0);
  for (const cell of cells) cell.x += MARGIN - left;
  return {
    width: cells.reduce((most, cell) => Math.max(most, cell.x + cell.width / 2), 0) + MARGIN,
    height: y + BOX_HEIGHT + MARGIN,
    boxes,
    edges: edges.map((edge) => ({ ...edge, ...draw(edge) })),
  };
}

function connect(ancestry, widthOf) {
  const boxes = new Map(ancestry.map((node) => {
    const width = Math.max(widthOf(node), (node.parent.length + 1) * PORT_WIDTH);
    return [node.node_id, { node, width, depth: 0, pulls: [] }];
  }));
  for (const { node, depth } of boxes.values()) {
    for (const { node_id: name } of node.parent) {
      boxes.get(name).depth = Math.max(boxes.get(name).depth, depth + 1);
    }
  }
  // A link that skips rows gets a lane in each, so that it passes behind no box. Links of one
  // kind to one parent share theirs.
  const lanes = new Map();
  function lane(name, link, depth) {
    const key = `${depth} ${link} ${name}`;
    if (!lanes.has(key)) lanes.set(key, { width: 0, depth, pulls: [] });
    return lanes.get(key);
  }
  const edges = [...boxes.values()].flatMap((child) =>
    child.node.parent.map(({ node_id: name, link }, index, { length: count }) => {
      const parent = boxes.get(name);
      const offset = (index - (count - 1) / 2) * (child.width / Math.max(count, 2));
      const stops = Array.from({ length: parent.depth - child.depth - 1 }, (_, i) =>
        lane(name, link, child.depth + 1 + i)).concat(parent);
      stops.forEach((stop, i) => stop.pulls.push(i ? [stops[i - 1], 0] : [child, offset]));
      return { child, parent, link, offset, stops, order: count > 1 ? index + 1 : null };
    }));
  const rows = [];
  for (const cell of [...boxes.values(), ...lanes.values()]) (rows[cell.depth] ??= []).push(cell);
  return { boxes: [...boxes.values()], edges, rows };
}

/** Each cell wants to be under its children. Those that would overlap move as one block. */
function spread(row) {
  for (const cell of row) {
    const sum = cell.pulls.reduce((total, [above, offset]) => total + above.x + offset, 0);
    cell.x = sum / (cell.pulls.length || 1);
  }
  row.sort((a, b) => a.x - b.x);
  const blocks = [];
  for (const cell of row) {
    let block = { cells: [cell], width: cell.width + GAP, left: cell.x - (cell.width + GAP) / 2 };
    while (blocks.length && blocks.at(-1).left + blocks.at(-1).width > block.left) {
      const first = blocks.pop();
      const cells = [...first.cells, ...block.cells];
      const sum = first.left * first.cells.length + (block.left - first.width) * block.cells.length;
      block = { cells, width: first.width + block.width, left: sum / cells.length };
    }
    blocks.push(block);
  }
  for (let { cells, left } of blocks) {
    for (const cell of cells) {
      cell.x = left + (cell.width + GAP) / 2;
      left += cell.width + GAP;
    }
  }
}

/** Links that go far sideways need more height to be told apart. */
function gapAbove(row) {
  const reach = (cell) => cell.pulls.map(([above, offset]) => Math.abs(above.x + offset - cell.x));
  const furthest = row.flatMap(reach).reduce((a, b) => Math.max(a, b), 0);
  return Math.min(MOST_ROW_GAP, LEAST_ROW_GAP + Math.sqrt(furthest) * 2.5);
}

function draw({ child, offset, stops }) {
  const port = { x: child.x + offset, y: child.y + BOX_HEIGHT };
  let [{ x, y }, outline] = [port, `M${port.x} ${port.y}`];
  for (const stop of stops) {
    const middle = (y + stop.y) / 2;
    outline += `C${x} ${middle} ${stop.x} ${middle} ${stop.x} ${stop.y}`;
    [x, y] = [stop.x, stop.y + BOX_HEIGHT];
    if (!stop.node) outline += `V${y}`;
  }
  return { port, outline };
}
