// Every save: a dry run, its effect, a comment, then the write, held to the effect that was shown.
import { api } from "../lib/api.js";
import { inPlainWords } from "../lib/changes.js";
import { plural } from "../lib/format.js";
import { useDebounced, useLoad } from "../lib/hooks.js";
import { to } from "../lib/links.js";
import { html, useEffect, useState } from "../lib/preact.js";
import { navigate } from "../lib/router.js";
import { session } from "../lib/session.js";
import { madeAfterAll, noteIfUnconfirmed } from "../lib/unconfirmed.js";
import { Button, Field } from "./controls.js";
import { Effect } from "./effect.js";
import { Notice, Warnings } from "./layout.js";
import { Modal, openDialog } from "./modal.js";
import { Overrule } from "./overrule.js";
import { ErrorState, Loading } from "./states.js";
import { NO_TERMS, readTerms, Terms } from "./terms.js";
import { toast } from "./toasts.js";

// What was typed for a save that did not go through, by its route, for the next try.
const unsentComments = new Map();
const NOT_WHOLE = {
  proposed: "It waits for approval. Nothing has changed yet.",
  scheduled: "It is scheduled. Nothing has changed yet.",
  rolling: "The rollout has begun.",
  paused: "It is stored, but paused.",
};
// The dialog has notices of its own for these.
const isPolicyWarning = (text) => /^this (needs approval|goes in stages)/.test(text);
const PLAN_AGAIN = ["effect-changed", "too-many-affected", "needs-approval"];

/**
 * Gives the write's reply, or null if it was cancelled. Throws a 412, and the problems whose codes
 * are in `handBack`; the dialog shows the others. A write that waits or goes in stages is not yet
 * what its caller expects, so that gives null too, and leads to its own page unless it `stays`.
 */
export async function save(write) {
  const end = await openDialog((close) => html`<${SaveDialog} write=${write} close=${close} />`);
  if (end?.error) throw end.error;
  if (!NOT_WHOLE[end?.reply.data.state]) return end?.reply ?? null;
  if (!write.stays) navigate(to.change(end.reply.data.change_id), { force: true });
  return null;
}

function send({ method, path, query, body, headers, ifMatch }, options, signal) {
  const request = { query: { ...query, ...options }, body, headers, ifMatch, signal };
  return api.request(method, path, request);
}

function outcome({ data: { changed, revision, state, change_id: id }, wasLost }) {
  if (NOT_WHOLE[state]) return NOT_WHOLE[state];
  if (state === "temporary") return html`Saved as a <a href=${to.change(id)}>temporary change</a>.`;
  if (wasLost) return "Your earlier save went through.";
  const name = `revision ${revision}`;
  const link = session.reads ? html`<a href=${to.revision(revision)}>${name}</a>` : name;
  return changed ? html`Saved as ${link}.` : "Nothing needed to change.";
}

function announce(reply, alreadyShown = []) {
  toast(outcome(reply));
  const news = reply.warnings.filter((text) => !alreadyShown.includes(text) && !isPolicyWarning(text));
  if (news.length) toast(news.join("\n"), { tone: "warn" });
}

function SaveDialog({ write, close }) {
  const { title, detail, confirmLabel = "Save", danger, handBack = [] } = write;
  const route = `${write.method} ${write.path}`;
  const [comment, setComment] = useState(unsentComments.get(route) ?? write.comment ?? "");
  const [{ busy, failure, hasChanged }, setProgress] = useState({});
  const [forced, setForced] = useState({});
  const [terms, setTerms] = useState(NO_TERMS);
  const [wantsOverride, setOverride] = useState(false);
  const { options: chosen, gap } = readTerms(terms);
  const asked = JSON.stringify(chosen ?? {});
  const settled = useDebounced(asked, 300);
  const dryRun = (more, signal) =>
    send(write, { ...forced, ...JSON.parse(settled), ...more, dry_run: true }, signal);
  const load = async (signal) => (await madeAfterAll(write)) ?? dryRun({}, signal);
  const preview = useLoad(load, [forced, settled]);
  const isPlanning = preview.loading || asked !== settled || Boolean(preview.data?.wasLost);
  const effect = isPlanning || preview.error ? undefined : preview.data?.data;
  const policyStages = terms.staged ? null : effect?.stages;
  const overrides = wantsOverride && Boolean(effect?.needs_approval || policyStages);
  const needsApproval = Boolean(effect?.needs_approval) && !overrides;
  // To state a temporary value again changes no host, but moves its end.
  const canSave = Boolean(effect && (effect.changed || terms.ends)) && !busy && !gap;
  const isForCaller = (error) => error.status === 412 || handBack.includes(error.code);

  function finish(reply) {
    unsentComments.delete(route);
    announce(reply, preview.data?.warnings);
    close({ reply });
  }

  function planAgain() {
    setProgress({ hasChanged: true });
    preview.reload();
  }

  useEffect(() => {
    if (preview.data?.wasLost) finish(preview.data);
    else if (preview.error && isForCaller(preview.error)) close({ error: preview.error });
  }, [preview.data, preview.error]);

  async function submit() {
    if (!canSave) return;
    setProgress({ busy: true });
    const own = { ...chosen, ...(needsApproval && { propose: true }) };
    const options = { ...forced, ...own, comment: comment.trim(), if_effect: effect.effect };
    try {
      finish((await madeAfterAll(write)) ?? (await send(write, { ...options, override: overrides || null })));
    } catch (error) {
      const isStored = Object.keys(own).length > 0 || Boolean(policyStages && !overrides);
      noteIfUnconfirmed(write, error, { preview: preview.data, comment: options.comment, isStored });
      if (isForCaller(error)) close({ error });
      else if (PLAN_AGAIN.includes(error.code)) planAgain();
      else setProgress({ failure: error });
    }
  }

  async function listHosts(examples, signal) {
    const { data } = await dryRun({ examples }, signal);
    if (data.effect !== effect.effect) planAgain();
    return data.difference;
  }

  function type({ currentTarget: { value } }) {
    unsentComments.set(route, value);
    setComment(value);
  }

  const cancel = busy ? undefined : () => close();
  const label = needsApproval || terms.propose ? "Ask for approval"
    : terms.later ? "Schedule"
    : terms.staged || (policyStages && !overrides) ? "Start the rollout"
    : confirmLabel;
  // These are in the footer, where a long effect cannot push them out of sight.
  const footer = html`
    <div class="save-comment stack tight">
      <${Terms} terms=${terms} onChange=${setTerms} needsApproval=${needsApproval} />
      <${Field} label="Comment" hint="Say why. It is kept in history with the change.">
        ${(control) => html`<input ...${control} autofocus autocomplete="off" maxlength="1000"
          required=${overrides} value=${comment} onInput=${type} />`}
      <//>
      ${failure && html`<${Refusal} error=${failure} />`}
    </div>
    ${gap && html`<p class="field-error grow" role="status">${gap}</p>`}
    <${Button} onClick=${cancel} disabled=${busy}>Cancel<//>
    <${Button} type="submit" kind=${danger ? "danger" : "primary"} disabled=${!canSave}>
      ${busy ? "Saving…" : label}
    <//>
  `;
  return html`<${Modal} title=${title} footer=${footer} onClose=${cancel} onSubmit=${submit} wide>
    ${typeof detail === "function" ? effect && detail(effect) : detail}
    ${hasChanged && html`<${Notice} tone="warn" title="Nothing was saved">
      The fleet changed meanwhile, and this would now do something else. Check the new effect.
    <//>`}
    <${ByPolicy} cause=${effect?.needs_approval} stages=${policyStages} overrides=${overrides}
      onOverride=${setOverride} />
    <div class="stack" role="group" aria-label="Effect" aria-live="polite" tabindex="0">
      <${Preview} ...${preview} loading=${isPlanning} listHosts=${listHosts} undoes=${write.undoes} />
      <${Overrule} error=${!isPlanning && preview.error}
        onForce=${(options) => setForced({ ...forced, ...options })}
        onSaveFirst=${async (first) => (await save({ ...first, stays: true })) && preview.reload()} />
    </div>
  <//>`;
}

function ByPolicy({ cause, stages, overrides, onOverride }) {
  if (!cause && !stages) return null;
  return html`<${Notice} tone="warn" title=${cause ? "This needs approval" : "This goes in stages"}>
    ${cause && html`<p>${inPlainWords(cause)}. It is made once someone else approves it.</p>`}
    ${stages && html`<p>
      The policy has a change of this size reach ${stages.join(", then ")}, then the rest.
    </p>`}
    ${session.isAdmin && html`<label class="check">
      <input type="checkbox" checked=${overrides}
        onChange=${({ currentTarget }) => onOverride(currentTarget.checked)} />
      Emergency: skip the policy. The audit trail keeps your name and reason.
    </label>`}
  <//>`;
}

/** `undoes` is the change, if any, whose revision the save would revert. */
function Refusal({ error, retry, undoes }) {
  const other = error.status === 409 && error.problem.change_id;
  if (!other) {
    return html`<${ErrorState} error=${error} words=${inPlainWords} retry=${retry} />`;
  }
  if (other === undoes) {
    return html`<${Notice} tone="bad" title="This is part of a change that is not finished">
      <p>To undo it, stop it on <a href=${to.change(other)}>the page of the change</a>.</p>
    <//>`;
  }
  return html`<${Notice} tone="bad" title="Another change is in the way">
    <p>It is not finished, and it edits the same things. Wait for it, or abort it first.</p>
    <div class="row">
      <a href=${to.change(other)} target="_blank">Open that change in a new tab</a>
      ${retry && html`<${Button} small onClick=${() => retry()}>Try again<//>`}
    </div>
  <//>`;
}

function Preview({ data: reply, error, loading, reload, listHosts, undoes }) {
  if (loading) return html`<${Loading} label="Working out the effect" />`;
  if (error?.code === "too-many-affected") {
    return html`
      <${Notice} tone="bad" title="This affects too many hosts">
        Your token may change ${plural(session.maxAffected, "host")} at a time.
      <//>
      <${Effect} effect=${error.problem} />
    `;
  }
  if (error) {
    const mayPass = [0, 409, 503].includes(error.status);
    return html`<${Refusal} error=${error} retry=${mayPass && reload} undoes=${undoes} />`;
  }
  return html`
    ${reply.data.changed
      ? html`<${Effect} effect=${reply.data} listHosts=${listHosts} />`
      : html`<${Notice} title="Nothing to save">
        The fleet is already like this. If that is temporary, choose "Only until" to move its end.
      <//>`}
    <${Warnings} warnings=${reply.warnings.filter((text) => !isPolicyWarning(text))} />
  `;
}
