// The ancestry as a drawing.
import { html, session, to, useLayoutEffect, useMemo, useRef, useState } from "../../shell.js";
import { BOX_HEIGHT, layOut } from "./layout.js";

export const LINKS = { declared: "declared", matched: "by its rule", default: "by default" };

const LONGEST_LABEL = 36;
const PADDING = 28;
const LEAST_SCALE = 0.65; // A drawing that would have to shrink more to fit is scrolled.

function labelOf(name) {
  const letters = [...name];
  if (letters.length <= LONGEST_LABEL) return name;
  return `${letters.slice(0, LONGEST_LABEL - 11).join("")}…${letters.slice(-10).join("")}`;
}

function measurer() {
  const pen = document.createElement("canvas").getContext("2d");
  const { fontSize, fontFamily } = getComputedStyle(document.body);
  pen.font = `500 ${fontSize} ${fontFamily}`;
  return (node) => pen.measureText(labelOf(node.node_id)).width + PADDING;
}

/** The boxes on any path between the first one and `name`. */
function leadingTo(name, boxes) {
  const found = new Set([name]);
  for (const { node } of boxes.toReversed()) {
    if (node.parent.some((parent) => found.has(parent.node_id))) found.add(node.node_id);
  }
  return found;
}

export function Graph({ ancestry, at }) {
  const { width, height, boxes, edges } = useMemo(() => layOut(ancestry, measurer()), [ancestry]);
  const [pointed, point] = useState(null);
  const frame = useRef();
  useLayoutEffect(() => {
    const { scrollWidth, clientWidth } = frame.current;
    frame.current.scrollLeft = (boxes[0].x * scrollWidth) / width - clientWidth / 2;
  }, []);
  const lit = leadingTo(pointed, boxes);
  const light = ({ node }) => (lit.has(node.node_id) ? "lit" : "");

  return html`<div class="node-graph" ref=${frame} role="group" aria-label="Ancestry graph"
    tabindex="0"
  ><svg viewBox="0 0 ${width} ${height}" width=${width} style=${{ minWidth: `${width * LEAST_SCALE}px` }}>
    ${edges.map(({ link, parent, outline }) =>
      html`<path class="node-edge ${link} ${light(parent)}" d=${outline} />`)}
    ${boxes.map((box, index) => html`<${Box} key=${box.node.node_id} box=${box} at=${at}
      isSelf=${!index} light=${light(box)} point=${point} />`)}
    ${edges.map(({ order, port: { x, y }, parent }) => order && html`<g aria-hidden="true"
      class="node-port ${light(parent)}"
    ><circle cx=${x} cy=${y + 2} r="9" /><text x=${x} y=${y + 2}>${order}</text></g>`)}
  </svg></div>`;
}

function Box({ box: { node, x, y, width }, at, isSelf, light, point }) {
  const name = node.node_id;
  const href = !isSelf && session.mayReadNode(name) ? to.node(name, { at, tab: "ancestry" }) : null;
  const [enter, leave] = [() => point(name), () => point(null)];
  const parents = node.parent.map((parent) => `${parent.node_id} (${LINKS[parent.link]})`);
  // Browsers take focus listeners on an SVG element as a reason to make it a tab stop.
  const linked = href && { href, "aria-label": name, onFocus: enter, onBlur: leave };
  return html`<${href ? "a" : "g"} class="node-box ${isSelf ? "self" : ""} ${light}" ...${linked}
    onMouseEnter=${enter} onMouseLeave=${leave}
  >
    <title>${name}${parents.length ? ` inherits from ${parents.join(", then ")}` : ""}</title>
    <rect x=${x - width / 2} y=${y} width=${width} height=${BOX_HEIGHT}
      rx=${node.kind === "host" ? BOX_HEIGHT / 2 : 7} />
    <text x=${x} y=${y + BOX_HEIGHT / 2 - 1}>${labelOf(name)}</text>
  <//>`;
}

export function Legend() {
  return html`<div class="row node-legend hint">
    ${Object.entries(LINKS).map(([link, text]) => html`<span>
      <svg width="28" height="8" aria-hidden="true">
        <path class="node-edge ${link}" d="M0 4H28" />
      </svg> ${text}
    </span>`)}
  </div>`;
}
