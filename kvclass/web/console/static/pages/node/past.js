// Going to a moment in the past, and saying so while there.
import {
  api, Button, Field, html, navigate, Notice, path, setQuery, Time, to, useLoad, useState,
} from "../../shell.js";

export function PastNotice({ at, revision }) {
  // The time is an extra: history may have been trimmed just up to this revision.
  const { data } = useLoad(
    (signal) => api.get(path`/history/${revision}`, { items: 0 }, signal),
    [revision],
    { enabled: revision > 0 },
  );
  const [isRevision, isAge] = [/^\d+$/.test(at), /^[\d.]+[a-z]$/.test(at)];
  const moment = isRevision ? `at revision ${at}` : isAge ? `${at} ago` : `at ${at}`;
  return html`<div class="node-past"><${Notice} tone="warn" icon="history">
    <div class="row spread">
      <p>
        <strong>As it was ${moment}.</strong>
        ${data && html` <a href=${to.revision(revision)}>
          ${isRevision ? "That revision" : `Revision ${revision}`}
        </a> was made <${Time} value=${data.time} absolute />.`}
      </p>
      <${Button} small onClick=${() => setQuery({ at: null }, { push: true })}>Back to now<//>
    </div>
  <//></div>`;
}

export function MomentForm({ id }) {
  const [text, setText] = useState("");
  function pick({ target: { value } }) {
    const time = new Date(value);
    if (!Number.isNaN(time.getTime())) setText(time.toISOString().replace(".000", ""));
  }
  function onSubmit(event) {
    event.preventDefault();
    navigate(to.node(id, { at: text.trim() }));
  }
  return html`<form class="row node-moment" onSubmit=${onSubmit}>
    <${Field} label="Revision, time or age">${(control) => html`<input ...${control} required
      placeholder="42, 2h or 7d" value=${text}
      onInput=${(event) => setText(event.target.value)} />`}<//>
    <${Field} label="Or pick a local time">
      ${(control) => html`<input ...${control} type="datetime-local" onInput=${pick} />`}
    <//>
    <${Button} type="submit" icon="history">View as it was<//>
  </form>`;
}
