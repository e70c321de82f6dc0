// A report as bars. The gateway says which terms find each row's hosts.
import {
  allOf, api, Empty, formatNumber, formatPercent, html, json, Loaded, plural, to, useState,
  visibleJson, Warnings,
} from "../../shell.js";
import { useFresh } from "./fresh.js";

const FEW = 6;
const MANY = 50;
const NOUNS = { host: "host", group: "group", all: "node" };
// Text that could be taken for another type, for no value, or for other text.
const NEEDS_QUOTES = /^(|true|false|null|not set|-?\d+(\.\d+)?(e[-+]?\d+)?|["[{ ].*|.* )$/s;

function labelOf(value) {
  if (value === null) return "not set";
  const shown = visibleJson(value);
  return shown === `"${value}"` && !NEEDS_QUOTES.test(value) ? value : shown;
}

function Bar({ values, count, total, largest, href, noun }) {
  const label = values.map(labelOf).join(" · ");
  const isUnset = values.every((value) => value === null);
  const summary = `${label.slice(0, 200)}: ${plural(count, noun)}`;
  return html`<li>
    <${href ? "a" : "div"} class="dash-bar ${isUnset ? "unset" : ""}" href=${href}
      aria-label=${href && summary} title=${href ? summary : `${summary}. Too long to search for.`}
    >
      <span class="truncate">${label.slice(0, 200)}</span>
      <span class="number">${formatNumber(count)}</span>
      <span class="number hint">${formatPercent(count, total)}</span>
      <span class="meter"><span style=${{ width: `${(100 * count) / largest}%` }} /></span>
    <//>
  </li>`;
}

/** Runs `report` (`{by, q, kind}`), and shows its largest rows. */
export function Bars({ label, report: { by, q = "", kind = "host" } }) {
  const [limit, setLimit] = useState(FEW);
  const asked = { by: by.join(","), q, kind, limit, terms: true };
  const state = useFresh((signal) => api.get("/report", asked, signal), [asked.by, q, kind, limit]);
  const hrefOf = (term) =>
    term ? to.search(allOf(q, term), kind === "host" ? {} : { kind }) : undefined;

  return html`<${Loaded} state=${state} lines=${FEW}>
    ${({ row: rows, term, total, more, warning }) => html`<div class="stack tight">
      <${Warnings} warnings=${warning} />
      ${rows.length === 0
        ? html`<${Empty} title="Nothing matches" />`
        : html`<ul class="plain-list" aria-label=${label}>
          ${rows.map((row, index) => html`<${Bar} key=${term[index] ?? index} count=${row.count}
            values=${by.map((field) => json.get(row, field))} href=${hrefOf(term[index])}
            total=${total} largest=${rows[0].count} noun=${NOUNS[kind]} />`)}
        </ul>`}
      ${(more > 0 || rows.length > FEW) && html`<div class="row spread small">
        <span class="muted">${more > 0 && plural(more, "more value")}</span>
        <button type="button" class="link" onClick=${() => setLimit(limit === FEW ? MANY : FEW)}>
          ${limit === FEW ? "Show more" : "Show fewer"}
        </button>
      </div>`}
    </div>`}
  <//>`;
}
