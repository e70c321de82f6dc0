// Adds a list of hosts to a class, or makes it the class's list.
import {
  api, ask, Button, Card, ErrorState, formatNumber, html, Loaded, Notice, path, plural, save,
  useFrozen, useGuard, useLoad, useState,
} from "../../shell.js";
import { readHistory, Revisions } from "./history.js";
import { Findings } from "./list-findings.js";
import { ListSource, NO_SOURCE, useCheck } from "./list-source.js";

export function ListEditor({ name, about, onClose }) {
  const route = path`/class/${name}`;
  const [source, setSource] = useState(NO_SOURCE);
  const [picks, setPicks] = useState(new Map()); // From an unknown name to the host that it means.
  const [replaces, setReplaces] = useState(false);
  const [missedSince, setMissedSince] = useState(null);
  // The class as it was when the list was begun. A replacement holds only against this.
  const base = useLoad((signal) => api.read(route, { view: "declared", limit: 1 }, signal), []);
  const check = useCheck(source, name);
  const isFrozen = useFrozen();
  const hasTyping = Boolean(source.text.trim() || source.file);
  useGuard(hasTyping);

  const unknown = check.data?.unknown ?? [];
  const meant = unknown.map((item) => picks.get(item.name)).filter(Boolean);
  const hosts = [...new Set([...(check.data?.host ?? []), ...meant])];
  const hasBase = Boolean(base.data) && !base.loading;
  const isReady = check.isCurrent && hosts.length > 0 && !isFrozen && (hasBase || !replaces);

  async function review(force) {
    const leftOut = unknown.length - meant.length;
    const hasInvalid = check.data.invalid.length > 0;
    try {
      const reply = await save({
        title: replaces ? `Replace the hosts of ${name}` : `Add hosts to ${name}`,
        method: replaces ? "PUT" : "PATCH",
        path: route,
        query: force ? { force } : {},
        body: replaces ? { member: hosts } : { add: hosts },
        ifMatch: replaces ? base.data.etag : undefined,
        danger: replaces,
        handBack: ["unknown-nodes", "removes-most"],
        detail: (plan) => html`<${Plan} ...${{ plan, hosts, leftOut, hasInvalid }} />`,
      });
      if (reply) onClose();
    } catch (error) {
      if (error.code === "unknown-nodes") return check.reload(); // Deleted since the check.
      if (error.code === "removes-most") return (await meansMost(error.problem)) && review(true);
      if (error.status !== 412) throw error;
      setMissedSince(missedSince ?? base.data.revision);
      base.reload();
    }
  }

  async function cancel() {
    const question = {
      title: "Discard this list?", message: "It has not been saved.", confirmLabel: "Discard",
    };
    if (!hasTyping || (await ask(question))) onClose();
  }

  const choice = (value, label, hint) => html`<label class="class-choice">
    <input type="radio" name="class-list-use" checked=${replaces === value}
      onChange=${() => setReplaces(value)} />
    <span><strong>${label}</strong> <span class="muted">${hint}</span></span>
  </label>`;

  return html`<${Card} title="Add or replace hosts"
    subtitle="Nothing changes until you have seen the effect and saved."
  >
    <div class="stack">
      <div class="grid">
        <${ListSource} source=${source} question=${check.question} onChange=${setSource} />
        <${Findings} check=${check} count=${hosts.length} picks=${picks} onPicks=${setPicks} />
      </div>
      <fieldset class="stack tight">
        <legend>What should happen?</legend>
        ${choice(false, "Add", "these hosts, and keep those already in the class.")}
        ${choice(true, "Replace", "the direct hosts: those not on this list are removed. " +
          (about?.inherited ? "Hosts that get the class from a group keep it." : ""))}
      </fieldset>
      ${replaces && base.error && html`<${ErrorState} error=${base.error} retry=${base.reload} />`}
      ${missedSince !== null && hasBase &&
        html`<${Missed} key=${base.data.revision} name=${name} since=${missedSince} />`}
      <div class="row">
        <${Button} kind="primary" disabled=${!isReady} onClick=${() => review(false)}>Review changes<//>
        <${Button} onClick=${cancel}>Cancel<//>
        ${isFrozen && html`<span class="muted">You can save when the freeze is lifted.</span>`}
      </div>
    </div>
  <//>`;
}

const meansMost = ({ removed, declaring }) => ask({
  title: "Remove most of the hosts?",
  message: `This list leaves out ${formatNumber(removed)} of the ` +
    `${plural(declaring, "direct host")}. Check that it is the right list, and that it is whole.`,
  confirmLabel: "The list is right",
});

function Plan({ plan: { added, removed, skipped }, hosts, leftOut, hasInvalid }) {
  const already = hosts.length - added - skipped.length;
  const lines = [
    [added, `${plural(added, "host")} will be added.`],
    [removed, `${plural(removed, "direct host")} will be removed.`],
    [already, `${plural(already, "host is", "hosts are")} already in the class.`],
    [
      skipped.length,
      `${plural(skipped.length, "host has", "hosts have")} an exception, and will stay out. ` +
        "To end one, choose Put back under Exceptions.",
    ],
    [leftOut, `${plural(leftOut, "unknown name")} will be left out.`],
    [hasInvalid, "Entries that are not host names will be left out."],
  ];
  return html`<ul class="class-plan">
    ${lines.filter(([applies]) => applies).map(([, text]) => html`<li>${text}</li>`)}
  </ul>`;
}

function Missed({ name, since }) {
  const history = useLoad((signal) => readHistory(name, since, signal), []);
  return html`<${Notice} tone="warn" title="Nothing was saved: this class changed meanwhile">
    <div class="stack tight">
      <p>
        Replacing its hosts could undo that. Your list is kept: change it if you need to, then
        review it again.
      </p>
      <${Loaded} state=${history}>
        ${(reply) => html`<${Revisions} name=${name} reply=${reply} />`}
      <//>
    </div>
  <//>`;
}
