// The readable differences of a revision's `change` items.
import { isStoredChange } from "../lib/changes.js";
import { summarise } from "../lib/differences.js";
import { formatNumber, plural } from "../lib/format.js";
import { to } from "../lib/links.js";
import { html, useMemo, useState } from "../lib/preact.js";
import { session } from "../lib/session.js";
import { Badge, ClassLink, NodeLink } from "./chips.js";
import { Value, ValueChange } from "./value.js";

const FIRST_NAMES = 6;
const EVENT_TONES = {
  created: "good", reinstated: "good", deleted: "bad", retired: "bad", renamed: "accent",
  repaired: "warn",
};
const LABELS = {
  cancel: "cancel of",
  class_parameter: "parameter",
  match: "rule",
  matched: "matches the rule of",
  parent: "parents",
  rule_order: "order of its rule groups",
  unclassified: "has only sent facts",
  unset: "unset of",
};
const LINKS = { class: ClassLink, cancel: ClassLink, matched: NodeLink };
const WITHOUT_VALUE = ["class", "cancel", "unset", "matched", "unclassified"];

/**
 * Nodes that changed alike share a row. `more` is the number of items that the reply left out, and
 * `firstLines` how many lines of a row show at first.
 */
export function ChangeList({ change, more, firstLines = 8 }) {
  const groups = useMemo(() => summarise(change), [change]);
  return html`<ul class="changes plain-list">
    ${groups.map((group) => html`<${Group} key=${group.names[0] + group.subject} ...${group}
      firstLines=${firstLines} />`)}
    ${more > 0 && html`<li class="muted small">and ${plural(more, "more change")}</li>`}
  </ul>`;
}

function useFirst(items, most) {
  const [showsAll, setShowsAll] = useState(false);
  if (showsAll || items.length <= most + 1) return [items, null];
  const button = html`<button type="button" class="link small" onClick=${() => setShowsAll(true)}>
    Show ${formatNumber(items.length - most)} more
  </button>`;
  return [items.slice(0, most), button];
}

const ChangeLink = ({ name }) => session.reads && isStoredChange(name)
  ? html`<a class="name" href=${to.change(name)}>${name}</a>`
  : html`<span class="name">${name}</span>`;

function Group({ subject, kind, event, names, from, lines, firstLines }) {
  const [shownNames, moreNames] = useFirst(names, FIRST_NAMES);
  const [shownLines, moreLines] = useFirst(lines, firstLines);
  const isSetting = ["class", "attribute", "change"].includes(subject);
  const Link = event !== "deleted" &&
    { node: NodeLink, class: ClassLink, change: ChangeLink }[subject];
  const named = (name) =>
    Link ? html`<${Link} name=${name} />` : html`<span class="name">${name}</span>`;
  return html`<li class="change">
    <div class="change-subject">
      ${isSetting && html`<span class="muted">${subject}</span>`}
      ${from && html`<span class="name">${from}</span><${Becomes} />`}
      ${shownNames.map((name, index) =>
        html`<span>${named(name)}${index < shownNames.length - 1 && ","}</span>`)}
      ${moreNames}
      ${event && html`<${Badge} tone=${EVENT_TONES[event]}>${kind && `${kind} `}${event}<//>`}
    </div>
    ${lines.length > 0 && html`<ul class="change-lines plain-list">
      ${shownLines.map((line) => html`<${Line} ...${line} />`)}
      ${moreLines && html`<li>${moreLines}</li>`}
    </ul>`}
  </li>`;
}

const Becomes = () => html`<span class="muted" role="img" aria-label="becomes">→</span>`;

function Line({ field, name, before, after }) {
  const [tone, sign, word] = before === undefined ? ["good", "+", "added"]
    : after === undefined ? ["bad", "−", "removed"]
    : ["warn", "~", "changed"];
  const Link = LINKS[field];
  return html`<li class="change-line">
    <span class="badge ${tone}" role="img" aria-label=${word}>${sign}</span>
    <div>
      <span class="muted">${LABELS[field] ?? field}</span>${" "}
      ${name !== null &&
        (Link ? html`<${Link} name=${name} />` : html`<span class="name">${name}</span>`)}${" "}
      ${!WITHOUT_VALUE.includes(field) &&
        html`<${Values} field=${field} before=${before} after=${after} />`}
    </div>
  </li>`;
}

function Values({ field, before, after }) {
  const sides = [before, after].filter((side) => side !== undefined);
  if (field === "parent" || field === "rule_order") {
    const chips = (names) => names.map((name) => html`<${NodeLink} chip name=${name} />`);
    return html`<span class="value-change">
      ${chips(sides[0])}${sides[1] && html`<${Becomes} />${chips(sides[1])}`}
    </span>`;
  }
  if (sides.length === 1) return html`<span><${Value} value=${sides[0]} /></span>`;
  return html`<${ValueChange} before=${before} after=${after} />`;
}
