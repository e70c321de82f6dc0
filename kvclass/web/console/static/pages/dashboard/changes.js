import {
  Actor, api, Button, Card, ClassLink, Empty, formatNumber, html, Loaded, NodeLink, Time, to,
  useLoad,
} from "../../shell.js";

const SHOWN = 6;

function Subject({ item }) {
  const name = item.node_id ?? item.class_id ?? item.attribute_id;
  if (item.staged_id) return html`<span>staged change ${item.staged_id}</span>`;
  if (item.renamed_from) return html`<span>renamed ${item.renamed_from} to ${name}</span>`;
  if (item.renamed_to) return html`<span>renamed ${name} to ${item.renamed_to}</span>`;
  if (item.after === null) return html`<span>${item.retired ? "retired" : "deleted"} ${name}</span>`;
  if (item.node_id) return html`<${NodeLink} name=${name} />`;
  if (item.class_id) return html`<${ClassLink} name=${name} />`;
  return html`<span>attribute ${name}</span>`;
}

function Change({ entry: { revision, time, actor, comment, change, more } }) {
  return html`<li>
    <a class="dash-comment" href=${to.revision(revision)}>${comment || `Revision ${revision}`}</a>
    <p class="small muted truncate">
      ${change.map((item) => html`<${Subject} item=${item} />`)}
      ${more > 0 && ` and ${formatNumber(more)} more`}
    </p>
    <div class="hint truncate">
      ${comment && `Revision ${revision} · `}
      ${actor && html`<${Actor} name=${actor} />${" · "}`}
      <${Time} value=${time} />
    </div>
  </li>`;
}

export function Changes() {
  const load = (signal) => api.get("/history", { limit: SHOWN, items: 1 }, signal);
  const state = useLoad(load, [], { live: true });
  const all = html`<${Button} small kind="ghost" href=${to.history()}>All history<//>`;
  return html`<${Card} title="Recent changes" actions=${all} class="grow" flush>
    <${Loaded} state=${state} lines=${SHOWN}>${(entries) => entries.length
      ? html`<ol class="plain-list dash-changes" aria-label="Recent changes">
        ${entries.map((entry) => html`<${Change} key=${entry.revision} entry=${entry} />`)}
      </ol>`
      : html`<${Empty} icon="history" title="No changes yet" />`}
    <//>
  <//>`;
}
