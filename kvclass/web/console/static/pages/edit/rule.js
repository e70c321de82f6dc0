import {
  api, Card, ErrorState, Field, html, NodeLink, plural, to, useDebounced, useLoad, Warnings,
} from "../../shell.js";
import { slot } from "./draft.js";

export const MATCH = slot("match");
const PRIORITY = slot("priority");
const EXAMPLES = 5;
const LONGEST_QUERY = 4096;
const QUOTED_OR_REGEX = /"(?:[^"\\]|\\.)*"|(?<=[:\s(]|^)\/(?:[^/\\]|\\.)*\//gs;

// A search would count terms that a rule may not have. This only decides whether to count:
// the gateway judges the rule when it is saved.
function whyNotCounted(rule) {
  if (encodeURIComponent(rule).length > LONGEST_QUERY) {
    return "Too long to count here. Saving shows its effect first.";
  }
  const bare = rule.replace(QUOTED_OR_REGEX, (found) => found.match(/^"(\w+\.)/)?.[1] ?? "x");
  const count = (mark) => bare.split(mark).length;
  if (/"|(:[<>=]*|\bAND|\bOR|\bNOT)\s*$/.test(bare) || count("(") !== count(")")) {
    return "The rule is not finished.";
  }
  const terms = bare.split(/[\s()]+/).filter((word) => !/^(AND|OR|NOT|-*)$/.test(word));
  if (terms.every((word) => /^-*(name|(fact|trusted)\.[^:]*):/.test(word))) return "";
  return "Each term needs the field fact.PATH, trusted.PATH or name, then a colon and a value.";
}

export function Rule({ editor: { draft, set } }) {
  const rule = draft.get(MATCH) ?? "";
  const isOnHost = rule && draft.get(slot("kind")) === "host";
  const typed = (key) => (event) => set(key, event.currentTarget.value || undefined);
  return html`<${Card} title="Rule" subtitle="Hosts that match become children of this group.">
    <div class="stack">
      <div class="edit-pair reversed">
        <${Field} label="Match" hint="For example: fact.os.family:Debian -name:test*"
          error=${isOnHost && "Only a group can have a rule. Clear it, or make this a group."}
        >
          ${(control) => html`<textarea ...${control} class="mono" rows="2" spellcheck=${false}
            autocapitalize="off" value=${rule} onInput=${typed(MATCH)} />`}
        <//>
        <${Field} label="Priority" hint="The highest wins.">
          ${(control) => html`<input ...${control} size="10" placeholder="0" autocomplete="off"
            pattern="-?[0-9]{1,10}" title="A whole number" value=${draft.get(PRIORITY) ?? ""}
            onInput=${typed(PRIORITY)} />`}
        <//>
      </div>
      <div class="stack tight" role="group" aria-label="Matches" aria-live="polite">
        <${Matches} rule=${rule.trim()} />
      </div>
    </div>
  <//>`;
}

function Matches({ rule }) {
  const q = useDebounced(rule, 300);
  const excuse = q ? whyNotCounted(q) : "Without a rule, only nodes that name it are its children.";
  const { data: reply, error, loading } = useLoad(
    (signal) => api.read("/search", { q, view: "names", limit: EXAMPLES }, signal),
    [q],
    { enabled: !excuse, live: true },
  );
  if (excuse) return html`<p class="muted">${excuse}</p>`;
  if (error) return html`<${ErrorState} error=${error} title="The rule cannot be counted" />`;
  if (!reply || loading) return html`<p class="muted">Counting…</p>`;
  const total = Number(reply.headers.get("X-Kvclass-Total"));
  return html`
    <div class="chips">
      <strong>${plural(total, "host matches", "hosts match")}</strong>
      ${reply.data.map((name) => html`<${NodeLink} name=${name} chip />`)}
      ${total > EXAMPLES && html`<a href=${to.search(q)} target="_blank">See all in a new tab</a>`}
    </div>
    <${Warnings} warnings=${reply.warnings} />
  `;
}
