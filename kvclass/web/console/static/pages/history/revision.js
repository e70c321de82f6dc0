import {
  Actor, api, Button, Card, ChangeList, formatNumber, html, isStoredChange, Loaded, Notice,
  PageHeader, path, plural, session, Time, to, url, useLoad, useRevision, useState,
} from "../../shell.js";
import { Comment } from "./entry.js";
import { Conflict, revert } from "./revert.js";
import { Uptake } from "./uptake.js";

const FIRST_ITEMS = 100;
const MOST_ITEMS = 2500;

export function RevisionPage({ id }) {
  const [items, setItems] = useState(FIRST_ITEMS);
  const [conflict, setConflict] = useState(null);
  const state = useLoad((signal) => api.get(path`/history/${id}`, { items }, signal), [items]);
  const newest = useRevision();
  const number = state.data?.revision;
  const mayRevert = session.isAdmin && number && !state.data.change[0]?.reload;
  const showMore = items < MOST_ITEMS && (() => setItems(items * 5));

  async function start(force) {
    try {
      if (await revert(state.data, force)) setConflict(null);
    } catch (error) {
      setConflict(error);
    }
  }

  return html`
    <${PageHeader} title="Revision ${id}" eyebrow=${html`<a href=${to.history()}>History</a>`}>
      ${number > 1 &&
        html`<${Button} icon="left" label="Previous revision" href=${to.revision(number - 1)} />`}
      ${number < newest &&
        html`<${Button} icon="right" label="Next revision" href=${to.revision(number + 1)} />`}
      ${mayRevert && html`<${Button} icon="undo" onClick=${() => start(false)}>Revert<//>`}
    <//>
    ${conflict && html`<${Conflict} error=${conflict} onForce=${() => start(true)} />`}
    <${Loaded} state=${state}>${(entry) => html`
      <${Reverted} revision=${entry.revision} />
      <${About} entry=${entry} />
      <${Uptake} revision=${entry.revision} />
      <${Changes} entry=${entry} loading=${state.loading} showMore=${showMore} />
    `}<//>
  `;
}

function Reverted({ revision }) {
  const load = (signal) => api.get(path`/history/${revision}`, { items: 0, reverted: true }, signal);
  const by = useLoad(load, [revision], { live: true }).data?.reverted_by;
  return by && html`<${Notice} tone="warn" icon="undo"><p>
    This revision was reverted by <a href=${to.revision(by)}>revision ${by}</a>.
  </p><//>`;
}

function About({ entry: { time, actor, comment, change_id: changeId, unchecked } }) {
  return html`<${Card}>
    <div class="stack">
      <dl class="properties">
        <dt>Comment</dt><dd><${Comment} text=${comment} /></dd>
        <dt>Actor</dt>
        <dd>${actor ? html`<${Actor} name=${actor} href=${to.history({ actor })} />`
          : html`<span class="muted">Not known: no token was used</span>`}</dd>
        <dt>Time</dt><dd><${Time} value=${time} absolute /></dd>
      </dl>
      ${unchecked && html`<${Notice} tone="warn">
        This was written unchecked: it was not held to the Puppet code and the schemas.
      <//>`}
      ${changeId && html`<${Notice}><p>
        This belongs to the change <a href=${to.history({ change_id: changeId, actor })}>${changeId}</a>,
        whose revisions by this actor are reverted together.${" "}
        ${isStoredChange(changeId) && html`<a href=${to.change(changeId)}>Open the change</a>`}
      </p><//>`}
    </div>
  <//>`;
}

function Changes({ entry: { revision, change, more = 0 }, loading, showMore }) {
  const subtitle = more > 0 &&
    `The first ${formatNumber(change.length)} of ${plural(change.length + more, "change")}`;
  const download = html`<${Button} small icon="download" href=${url(`/history/${revision}`)}
    download="revision-${revision}.json">Download JSON<//>`;
  return html`<${Card} title="Differences" subtitle=${subtitle} actions=${download}>
    <div class="stack">
      <${ChangeList} change=${change} more=${more} />
      ${more > 0 && showMore &&
        html`<div><${Button} disabled=${loading} onClick=${showMore}>Load more<//></div>`}
    </div>
  <//>`;
}
