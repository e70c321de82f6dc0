import {
  Button, Card, ClassLink, Empty, formatNumber, html, Loaded, PageHeader, plural, session, Table,
  useFrozen, useState,
} from "../../shell.js";
import { NewClass } from "./new-class.js";
import { Filter, Pager, usePagedList } from "./paging.js";
import { OwnNames } from "./rights.js";

const COLUMNS = [
  {
    label: "Class",
    cell: ({ class_id: name, description }) => html`
      <${ClassLink} name=${name} />
      ${description && html`<div class="classes-description muted small">${description}</div>`}
    `,
  },
  { label: "Hosts", class: "number", cell: ({ count }) => formatNumber(count) },
];

export default function Classes({ query }) {
  const list = usePagedList("/class", query, { settings: true });
  const [isCreating, setCreating] = useState(false);
  const mayCreate = !useFrozen() && (session.isAdmin || session.classGlobs.length > 0);
  const creator = (label) => mayCreate &&
    html`<${Button} kind="primary" icon="plus" onClick=${() => setCreating(true)}>${label}<//>`;

  return html`
    <${PageHeader} title=${session.reads ? "Classes" : "Your classes"}
      subtitle="A class is a set of hosts that get the same software or settings."
    >${creator("New class")}<//>
    <${Card} flush>
      <div class="classes-toolbar row">
        <${Filter} label="Filter classes" query=${query} />
        <span class="muted small" role="status">
          ${list.data && plural(list.data.total, "class", "classes")}
        </span>
      </div>
      <${Loaded} state=${list} lines=${6}>${({ data: rows, total, offset, contains }) => html`
        <${Table} label="Classes" columns=${COLUMNS} rows=${rows} rowKey=${(row) => row.class_id}
          empty=${contains
            ? html`<${Empty} icon="search" title="No class has “${contains}” in its name" />`
            : html`<${NoClasses} action=${creator("Create the first class")} />`} />
        <${Pager} total=${total} offset=${offset} />
      `}<//>
    <//>
    ${isCreating && html`<${NewClass} onClose=${() => setCreating(false)} />`}
  `;
}

const NoClasses = ({ action }) => html`<${Empty} icon="class" action=${action}
  title=${session.reads ? "There are no classes yet" : "You have no classes yet"}
>
  ${session.reads
    ? "A class is listed once it is created, or given to a host or a group."
    : html`You may use <${OwnNames} />.`}
<//>`;
