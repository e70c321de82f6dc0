// The hosts of a class, and how each comes to be in it.
import {
  api, Badge, Button, Card, Empty, ErrorState, formatNumber, html, Loaded, NodeLink, Notice, path,
  save, Segmented, session, setQuery, Table, term, to, url, useLoad, useState,
} from "../../shell.js";
import { Filter, Pager } from "../classes/paging.js";

const FIRST_GROUPS = 20;

const WAYS = new Map([
  ["", { label: "All", none: "This class has no hosts yet" }],
  ["direct", {
    label: "Direct", badge: "Direct", tone: "accent", none: "No host was added directly",
    meaning: "These hosts were added to the class by name.",
  }],
  ["inherited", {
    label: "Inherited", badge: "Inherited", none: "No host inherits this class",
    meaning: "These hosts get the class from a group that they belong to.",
  }],
  ["cancelled", {
    label: "Exceptions", badge: "Exception", tone: "warn", none: "There are no exceptions",
    meaning: "These hosts are kept out of the class, whatever their groups say.",
  }],
]);

export const wayOf = (query) => (WAYS.has(query.how) ? query.how : "");

function actionFor(name, { name: host, how, inherits }) {
  if (how === "cancelled") {
    return {
      label: "Put back", title: `Put back ${host}`, method: "PUT",
      query: inherits ? { uncancel: true } : {},
      says: inherits ? `This ends the exception. The host gets ${name} from its group again.`
        : `This ends the exception, and adds the host to ${name} directly, since no group gives it.`,
    };
  }
  if (inherits) {
    return {
      label: "Make an exception", title: `Make an exception for ${host}`, method: "DELETE",
      query: { cancel: true }, danger: true,
      says: `This host gets ${name} from a group. An exception keeps it out of the class, and ` +
        "changes nothing for the rest of the group.",
    };
  }
  return {
    label: "Remove", title: `Remove ${host}`, method: "DELETE", danger: true,
    says: `The host will no longer be in ${name}. The host itself is not deleted.`,
  };
}

function Action({ name, member }) {
  const { label, says, ...write } = actionFor(name, member);
  const act = () => save({
    ...write,
    path: path`/class/${name}/member/${member.name}`,
    confirmLabel: label,
    detail: html`<p>${says}</p>`,
  });
  return html`<${Button} small aria-label=${write.title} onClick=${act}>${label}<//>`;
}

function Way({ how, inherits, source }) {
  const { badge, tone } = WAYS.get(how);
  const lead = { direct: "and from", inherited: "from", cancelled: "would get it from" }[how];
  return html`<div class="row">
    <${Badge} tone=${tone}>${badge}<//>
    ${inherits && html`<span class="muted small">
      ${lead} ${source ? html`<${NodeLink} name=${source} />` : "a group"}
    </span>`}
  </div>`;
}

export function Members({ name, query, list, mayEdit }) {
  const [how, about] = [wayOf(query), list.data?.data];
  const options = [...WAYS].map(([value, { label }]) => ({
    value,
    label: about ? `${label} ${formatNumber(about[value || "count"])}` : label,
  }));
  const action = (member) => mayEdit && html`<${Action} name=${name} member=${member} />`;
  const host = (member) => html`
    <${NodeLink} name=${member.name} />
    <div class="class-phone-only row spread"><${Way} ...${member} />${action(member)}</div>
  `;
  const columns = [
    { label: "Host", cell: host },
    { label: "How", class: "wide-only", cell: (member) => html`<${Way} ...${member} />` },
    mayEdit && { label: "Action", hideLabel: true, class: "number wide-only", cell: action },
  ].filter(Boolean);
  const csv = { format: "csv", how, contains: list.data?.contains };
  const { meaning, none } = WAYS.get(how);

  return html`
    ${session.reads && html`<${Groups} name=${name} enabled=${Boolean(about)}
      isInherited=${about?.inherited > 0} />`}
    <${Card} flush>
      <div class="classes-toolbar row">
        <${Filter} label="Filter hosts" query=${query} />
        <${Segmented} label="Show" options=${options} value=${how}
          onChange=${(value) => setQuery({ how: value, page: null })} />
        ${list.data?.total > 0 && html`<${Button} icon="download" download="${name}.csv"
          href=${url(path`/class/${name}/member`, csv)}>Download CSV<//>`}
        ${meaning && html`<p class="class-meaning muted small">${meaning}</p>`}
      </div>
      <${Loaded} state=${list} lines=${6}>${({ data, total, offset, contains }) => html`
        ${contains && !how && about.cancelled > 0 &&
          html`<${KeptOut} name=${name} contains=${contains} />`}
        <${Table} label="Hosts" columns=${columns} rows=${data.member} rowKey=${(row) => row.name}
          empty=${contains
            ? html`<${Empty} icon="search" title="No host ${how ? "here" : "in the class"} has “${contains}” in its name" />`
            : html`<${Empty} icon="host" title=${none} />`} />
        <${Pager} total=${total} offset=${offset} />
      `}<//>
    <//>
  `;
}

/** "All" lists the hosts in the class, and someone who looks for one must hear of its exception. */
function KeptOut({ name, contains }) {
  const query = { how: "cancelled", contains, limit: 3 };
  const load = (signal) => api.get(path`/class/${name}/member`, query, signal);
  const found = useLoad(load, [contains], { live: true }).data?.member ?? [];
  return found.length > 0 && html`<div class="card-body"><${Notice} tone="warn">
    <p>An exception keeps ${found.map((host) => host.name).join(", ")} out of this class.</p>
    <${Button} small onClick=${() => setQuery({ how: "cancelled", page: null })}>
      Show the exceptions
    <//>
  <//></div>`;
}

function Groups({ name, enabled, isInherited }) {
  const [limit, setLimit] = useState(FIRST_GROUPS);
  const load = (signal) =>
    api.get(path`/class/${name}`, { view: "declared", kind: "group", limit }, signal);
  const { data, error, reload } = useLoad(load, [limit], { live: true, enabled });
  if (error) return html`<${ErrorState} error=${error} retry=${reload} />`;
  const more = data ? data.count - data.member.length : 0;
  return html`<div class="class-groups row spread">
    <div class="chips" role="group" aria-label="Groups that give this class">
      ${data && html`<span class="muted">
        ${data.count ? "Groups that give this class:"
          : isInherited ? "Hosts inherit this class only through a rollout, or from other hosts."
          : "No group gives this class."}
      </span>`}
      ${data?.member.map((group) => html`<${NodeLink} chip icon="group" name=${group} />`)}
      ${more > 0 && html`<button type="button" class="link" onClick=${() => setLimit(limit * 5)}>
        and ${formatNumber(more)} more
      </button>`}
    </div>
    <a href=${to.search(term("class", name))}>Open in Search</a>
  </div>`;
}
