import {
  api, Button, Card, ClassLink, Empty, html, Loaded, NodeLink, PageHeader, to, useLoad,
} from "../../shell.js";
import { Entry, ITEMS_IN_LIST } from "./entry.js";
import { clearFilters, Filters, filtersOf, hasChoices } from "./filters.js";

const PAGE = 20;

export function RevisionList({ query }) {
  const [filters, { before }] = [filtersOf(query), query];
  const asked = { ...filters, before, limit: PAGE, items: ITEMS_IN_LIST };
  const list = useLoad(
    (signal) => api.read("/history", asked, signal),
    Object.values(asked),
    { live: !before },
  );
  const actors = [...new Set(list.data?.data.map((entry) => entry.actor).filter(Boolean))];

  return html`
    <${PageHeader} title="History" subtitle=${html`<${Subject} filters=${filters} />`} />
    <${Filters} filters=${filters} actors=${actors} />
    <${Card} flush class=${list.loading && list.data ? "history-loading" : ""}>
      <${Loaded} state=${list} lines=${6}>${({ data }) => data.length
        ? html`<ol class="plain-list" aria-label="Revisions" aria-busy=${list.loading}>
            ${data.map((entry) =>
              html`<${Entry} key=${entry.revision} entry=${entry} filters=${filters} />`)}
          </ol>`
        : html`<${Nothing} filters=${filters} before=${before} />`}
      <//>
    <//>
    <${Pages} filters=${filters} before=${before} next=${list.data?.next} />
  `;
}

function Subject({ filters: { node, class: name } }) {
  if (!node && !name) return "Every change to the fleet, newest first.";
  return html`<p>
    Changes
    ${node && html` to <${NodeLink} name=${node} /> and to what it inherits`}
    ${name && html` that name the class <${ClassLink} name=${name} />`}.
  </p>`;
}

function Nothing({ filters, before }) {
  if (before) return html`<${Empty} icon="history" title="No older changes" />`;
  if (!hasChoices(filters)) {
    return html`<${Empty} icon="history" title="No changes yet">
      Each save appears here, with who made it and why.
    <//>`;
  }
  const action = html`<${Button} onClick=${clearFilters}>Clear the filters<//>`;
  return html`<${Empty} icon="search" title="No changes match" action=${action}>
    Names must be whole, and history keeps only the newest revisions.
  <//>`;
}

function Pages({ filters, before, next }) {
  if (!before && !next) return null;
  const link = (query, label) => html`<${Button} href=${to.history(query)}
    onClick=${() => scrollTo(0, 0)}>${label}<//>`;
  return html`<nav class="row spread" aria-label="Pages">
    ${before ? link(filters, "Newest") : html`<span />`}
    ${next && link({ ...filters, before: next.before }, "Older")}
  </nav>`;
}
