// The revisions that changed a node, or what it inherits.
import {
  Actor, api, Badge, Button, Card, ChangeList, Empty, fitsGlob, html, Loaded, session, setQuery,
  Time, to, useLoad, useRef,
} from "../../shell.js";
import { MomentForm } from "./past.js";

const PAGE = { limit: 20, items: 8 };

export const mayReadHistory = (id) =>
  session.reads || session.nodeGlobs.some((glob) => fitsGlob(glob, id));

export function useHistory(id, before, options) {
  const last = useRef(null);
  async function load(signal) {
    const known = last.current;
    last.current = null; // After an error, the store may be another one.
    const stands = known?.id === id && !before && (await unchanged(known, signal));
    const page = stands || (await api.read("/history", { node: id, before, ...PAGE }, signal));
    if (!before) last.current = { id, page };
    return page;
  }
  return useLoad(load, [before], { live: !before, ...options });
}

/** The page again, if no newer revision concerns the node. A whole page may read all of history. */
async function unchanged({ id, page }, signal) {
  const query = { node: id, since: page.revision, limit: 1, items: 0 };
  const newer = await api.read("/history", query, signal).catch(() => null);
  return newer?.revision > page.revision && !newer.data.length
    && { ...page, revision: newer.revision };
}

export function History({ node: { id, at, revision }, query }) {
  const state = useHistory(id, query.before);
  return html`
    ${session.reads && html`<${Card}><${MomentForm} id=${id} /><//>`}
    <${Loaded} state=${state} lines=${6}>${(page) => html`<${Revisions} id=${id} page=${page}
      before=${query.before} shown=${at ? revision : Infinity} />`}<//>
  `;
}

/** Revisions after `shown` are marked as not part of the version on the page. */
export function Revisions({ id, page: { data, next }, before, shown = Infinity }) {
  const turn = (start) => () => setQuery({ before: start }, { push: true });
  return html`<${Card} title="Changes" flush
    subtitle="Its own, and those of its ancestors that changed what it gets."
  >
    ${!data.length && html`<${Empty} icon="history" title="No changes">
      History holds none for this node.
    <//>`}
    <ol class="plain-list">${data.map((entry) => html`<${Revision} key=${entry.revision} id=${id}
      entry=${entry} isLater=${entry.revision > shown} />`)}</ol>
    ${(before || next) && html`<div class="row node-footer">
      ${before && html`<${Button} small icon="left" onClick=${turn(null)}>Newest<//>`}
      ${next && html`<${Button} small icon="right" onClick=${turn(next.before)}>Older<//>`}
    </div>`}
  <//>`;
}

function Revision({ id, entry, isLater }) {
  const { revision, time, actor, comment, change, more } = entry;
  const names = { before: entry.name_before ?? id, after: entry.name_after ?? id };
  const existed = (when) => !change.some((item) => item.node_id === names[when] && !item[when]);
  const view = (at, when) => existed(when) && html`<${Button} small
    href=${to.node(names[when], { at })}
    label="View ${when} revision ${revision}">View ${when}<//>`;
  return html`<li class="stack tight node-revision">
    <div class="row spread">
      <div class="row">
        <${session.reads ? "a" : "span"} class="name"
          href=${session.reads ? to.revision(revision) : undefined}>Revision ${revision}<//>
        <span class="muted">
          <${Time} value=${time} />${actor && html` by <${Actor} name=${actor} />`}
        </span>
        ${isLater && html`<${Badge} tone="warn">after the version shown<//>`}
      </div>
      ${session.reads && html`<div class="row">
        ${view(revision - 1, "before")}
        ${view(revision, "after")}
      </div>`}
    </div>
    ${comment && html`<p class="node-comment">${comment}</p>`}
    <${ChangeList} change=${change} more=${more} />
  </li>`;
}
