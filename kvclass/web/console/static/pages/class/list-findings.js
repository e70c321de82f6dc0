// What the check of a list found: the known hosts, unknown names and what could not be read.
import {
  Button, CopyButton, Empty, formatNumber, html, Loaded, Notice, plural, sentence, Warnings,
} from "../../shell.js";

const MOST_SHOWN = 100;

export function Findings({ check, count, picks, onPicks }) {
  if (check.question) {
    return html`<div class="class-findings" role="group" aria-label="Check of the list">
      <${Notice} tone="warn" title="This list can be read in more than one way">
        Choose how, and it will be checked.
      <//>
    </div>`;
  }
  const isBlank = !check.data && !check.error && !check.loading;
  return html`<div class="class-findings stack tight" role="group" aria-label="Check of the list">
    ${isBlank && html`<${Empty} icon="check" title="Your list is checked here">
      You will see any name that is not known before you save.
    <//>`}
    <${Loaded} state=${check}>${({ unknown, invalid, warning }) => html`
      <${Notice} tone=${count ? "good" : "info"} title="${plural(count, "host")} found" />
      ${unknown.length > 0 &&
        html`<${Unknown} unknown=${unknown} picks=${picks} onPicks=${onPicks} />`}
      ${invalid.length > 0 && html`<${Notice} tone="warn" title="Not host names, and left out">
        <ul class="class-remarks plain-list" tabindex="0" aria-label="Not host names">
          ${invalid.map((text) => html`<li>${text.replace(/^list:(\d+):/, "Line $1:")}</li>`)}
        </ul>
      <//>`}
      <${Warnings} warnings=${warning?.map(sentence)} />
    `}<//>
  </div>`;
}

function Unknown({ unknown, picks, onPicks }) {
  const open = unknown.filter(({ name }) => !picks.get(name));
  const clear = open.filter((item) => item.did_you_mean.length === 1);
  const pick = (pairs) => onPicks(new Map([...picks, ...pairs]));
  const title = open.length ? plural(open.length, "unknown name") : "Every name is corrected";

  return html`<${Notice} tone=${open.length ? "warn" : "info"} title=${title}>
    <div class="stack tight">
      ${open.length > 0 && html`<p>Unknown names are left out, unless you correct them.</p>`}
      <ul class="class-remarks plain-list" tabindex="0" aria-label="Unknown names">
        ${unknown.slice(0, MOST_SHOWN).map(({ name, did_you_mean: near }) => html`
          <li key=${name}>
            <code>${name}</code>
            ${near.length > 0 && html`<div class="row small">
              <span>Did you mean</span>
              ${near.map((host) => html`<label class="check">
                <input type="checkbox" aria-label="Use ${host} for ${name}"
                  checked=${picks.get(name) === host}
                  onChange=${({ target }) => pick([[name, target.checked ? host : null]])} />
                <span class="name">${host}</span>
              </label>`)}
            </div>`}
          </li>
        `)}
        ${unknown.length > MOST_SHOWN &&
          html`<li>and ${formatNumber(unknown.length - MOST_SHOWN)} more</li>`}
      </ul>
      ${open.length > 0 && html`<div class="row">
        ${clear.length > 1 && html`<${Button} small icon="check"
          onClick=${() => pick(clear.map((item) => [item.name, item.did_you_mean[0]]))}
        >Use ${clear.length} suggestions<//>`}
        <${CopyButton} text=${open.map(({ name }) => name).join("\n")}>Copy unknown names<//>
      </div>`}
    </div>
  <//>`;
}
