import { Card, html, inPlainWords, plural, sentence, session, Time, to } from "../../shell.js";

const WORDS = {
  sent: "Asked for", staged: "Rollout began", expired: "Ended", missed: "Missed its start",
  stuck: "Paused", undecided: "Paused", reached: "Went on", completed: "Made whole",
};

function Event({ event, time, actor, comment, cause, revision, stage, hosts }) {
  const name = `revision ${revision}`;
  return html`<li>
    <strong>${WORDS[event] ?? sentence(event.replaceAll("_", " "))}</strong>
    ${actor && ` by ${actor}`}
    ${stage && `: stage ${stage} added ${plural(hosts, "host")}`}
    ${comment && html`<p><q>${comment}</q></p>`}
    ${cause && html`<p class="small">${inPlainWords(cause)}</p>`}
    <div class="hint">
      <${Time} value=${time} absolute />
      ${revision > 0 && [" · ", session.reads ? html`<a href=${to.revision(revision)}>${name}</a>` : name]}
    </div>
  </li>`;
}

export const Events = ({ events }) => html`<${Card} title="What has happened">
  <ol class="plain-list stack tight changes-events" aria-label="What has happened">
    ${events.map((event) => html`<${Event} ...${event} />`)}
  </ol>
<//>`;
