// A table of any length, of which only the rows in view are in the document.
import {
  Component, html, json, navigate, Time, to, useId, useLayoutEffect, useRef, useState, Value,
} from "../../shell.js";
import { AGES } from "./syntax.js";
import { columnLabel, columnWidth } from "./columns.js";

const ROW_PX = 36;
const OVERSCAN = 6;
const NAMES = new Set(["parent", "under", "class", "environment", "has", "is"]);

const within = (number, most) => Math.max(0, Math.min(number, most));

function content(field, value) {
  if (value === null) return html`<span class="muted" role="img" aria-label="No value">–</span>`;
  if (field === "name") {
    return html`<a class="name" href=${to.node(value)} title=${value} tabindex="-1">${value}</a>`;
  }
  if (AGES.has(field)) return html`<${Time} value=${value} />`;
  if (!NAMES.has(field)) return html`<${Value} value=${value} inline />`;
  const names = [value].flat().join(", ");
  return html`<span title=${names}>${names}</span>`;
}

class Row extends Component {
  // Scrolling leaves most rows as they are.
  shouldComponentUpdate(next) {
    return Object.keys(next).some((key) => next[key] !== this.props[key]);
  }

  render({ id, index, row, fields, activeColumn, onPoint }) {
    const waiting = (column) => html`<span class="search-waiting">
      ${column === 0 && html`<span class="visually-hidden">Loading</span>`}
    </span>`;
    return html`<div role="row" aria-rowindex=${index + 2} style=${{ top: `${index * ROW_PX}px` }}>
      ${fields.map((field, column) => html`<div role=${column ? "gridcell" : "rowheader"}
        id="${id}-${index}-${column}" class=${column === activeColumn ? "active" : undefined}
        onPointerDown=${() => onPoint({ row: index, column })}
      >${row ? content(field, json.get(row, field)) : waiting(column)}</div>`)}
    </div>`;
  }
}

function moved({ row, column }, { key, ctrlKey, metaKey }, pageRows) {
  const inRow = !ctrlKey && !metaKey;
  switch (key) {
    case "ArrowDown": return { row: row + 1, column };
    case "ArrowUp": return { row: row - 1, column };
    case "ArrowRight": return { row, column: column + 1 };
    case "ArrowLeft": return { row, column: column - 1 };
    case "PageDown": return { row: row + pageRows, column };
    case "PageUp": return { row: row - pageRows, column };
    case "Home": return { row: inRow ? row : 0, column: 0 };
    case "End": return inRow ? { row, column: Infinity } : { row: Infinity, column };
    default: return null;
  }
}

/** `part` is the data of `useRows`. The focus stays on the grid, since its rows come and go. */
export function Grid({ label, part: { search, fields, total, offset, rows }, onView }) {
  const [id, grid] = [useId(), useRef()];
  const [top, setTop] = useState(0);
  const [height, setHeight] = useState(1); // Both in rows.
  const [chosen, choose] = useState({ row: 0, column: 0 });
  const bounded = ({ row, column }) => (
    { row: within(row, total - 1), column: within(column, fields.length - 1) }
  );
  const active = bounded(chosen);
  const [first, last] = [within(top - OVERSCAN, total), within(top + height + OVERSCAN, total)];
  const shown = Array.from({ length: last - first }, (_, place) => first + place);
  const isActiveShown = first <= active.row && active.row < last;

  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ target }]) => {
      setHeight(Math.max(1, Math.floor(target.clientHeight / ROW_PX) - 1));
    });
    observer.observe(grid.current);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => onView({ search, first, last }), [first, last]);

  function reveal({ row, column }) {
    const box = grid.current;
    const { offsetLeft, offsetWidth } = box.querySelectorAll("[role=columnheader]")[column];
    const leftmost = offsetLeft + offsetWidth - box.clientWidth;
    box.scrollLeft = Math.min(Math.max(box.scrollLeft, leftmost), offsetLeft);
    const topmost = (row + 2) * ROW_PX - box.clientHeight;
    box.scrollTop = Math.min(Math.max(box.scrollTop, topmost), row * ROW_PX);
    setTop(Math.floor(box.scrollTop / ROW_PX));
  }

  function onKeyDown(event) {
    if (event.altKey) return;
    const row = rows[active.row - offset];
    if (event.key === "Enter" && row && event.target === grid.current) navigate(to.node(row.name));
    // After scrolling by other means, go on from what is in view.
    const target = moved(isActiveShown ? active : { ...active, row: top }, event, height);
    if (!target) return;
    event.preventDefault();
    choose(bounded(target));
    reveal(bounded(target));
  }

  const widths = fields.map(columnWidth);
  const style = {
    "--row": `${ROW_PX}px`,
    "--columns": widths.map((width) => `minmax(${width}rem, ${width}fr)`).join(" "),
    "--width": `${widths.reduce((sum, width) => sum + width)}rem`,
  };
  return html`
    <div ref=${grid} class="search-grid" style=${style} role="grid" tabindex="0"
      aria-label=${label} aria-describedby="${id}-keys" aria-rowcount=${total + 1}
      aria-readonly="true" aria-busy=${shown.some((index) => !rows[index - offset])}
      aria-activedescendant=${isActiveShown ? `${id}-${active.row}-${active.column}` : undefined}
      onKeyDown=${onKeyDown} onScroll=${() => setTop(Math.floor(grid.current.scrollTop / ROW_PX))}
    >
      <div role="rowgroup" class="search-head">
        <div role="row" aria-rowindex="1">
          ${fields.map((field) => html`<div role="columnheader" title=${field}>
            ${columnLabel(field)}
          </div>`)}
        </div>
      </div>
      <div role="rowgroup" class="search-body" style=${{ height: `${total * ROW_PX}px` }}>
        ${shown.map((index) => html`<${Row} key=${index} id=${id} index=${index} fields=${fields}
          row=${rows[index - offset]} activeColumn=${index === active.row ? active.column : null}
          onPoint=${choose} />`)}
      </div>
    </div>
    <p id="${id}-keys" class="search-keys hint wide-only">
      Arrows and Page keys move, Ctrl+Home and Ctrl+End go to the ends, and Enter opens the node.
    </p>
  `;
}
