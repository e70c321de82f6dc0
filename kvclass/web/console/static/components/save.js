// Every save: a dry run, its effect, a comment, then the write, held to the effect that was shown.
import { api } from "../lib/api.js";
import { plural } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { to } from "../lib/links.js";
import { html, useEffect, useState } from "../lib/preact.js";
import { session } from "../lib/session.js";
import { Button, Field } from "./controls.js";
import { Effect } from "./effect.js";
import { Notice, Warnings } from "./layout.js";
import { Modal, openDialog } from "./modal.js";
import { Overrule } from "./overrule.js";
import { ErrorState, Loading } from "./states.js";
import { toast } from "./toasts.js";

// By path: the comment of a save that did not go through, for the next try.
const unsentComments = new Map();

/**
 * Gives the write's reply, or null if it was cancelled. Throws a 412, and the problems whose codes
 * are in `handBack`; the dialog shows the others.
 */
export async function save(write) {
  const end = await openDialog((close) => html`<${SaveDialog} write=${write} close=${close} />`);
  if (end?.error) throw end.error;
  return end?.reply ?? null;
}

function send({ method, path, query, body, headers, ifMatch }, options, signal) {
  const request = { query: { ...query, ...options }, body, headers, ifMatch, signal };
  return api.request(method, path, request);
}

function announce({ data: { changed, revision }, warnings }, alreadyShown) {
  const name = `revision ${revision}`;
  const link = session.reads ? html`<a href=${to.revision(revision)}>${name}</a>` : name;
  toast(changed ? html`Saved as ${link}.` : "Nothing needed to change.");
  const news = warnings.filter((warning) => !alreadyShown.includes(warning));
  if (news.length) toast(news.join("\n"), { tone: "warn" });
}

function SaveDialog({ write, close }) {
  const { title, detail, confirmLabel = "Save", danger, handBack = [] } = write;
  const [comment, setComment] = useState(unsentComments.get(write.path) ?? write.comment ?? "");
  const [{ busy, failure, hasChanged }, setProgress] = useState({});
  const [forced, setForced] = useState({});
  const preview = useLoad((signal) => send(write, { ...forced, dry_run: true }, signal), [forced]);
  const effect = preview.loading ? undefined : preview.data?.data;
  const canSave = Boolean(effect?.changed) && !busy;
  const isForCaller = (error) => error.status === 412 || handBack.includes(error.code);

  useEffect(() => {
    if (preview.error && isForCaller(preview.error)) close({ error: preview.error });
  }, [preview.error]);

  async function submit() {
    if (!canSave) return;
    setProgress({ busy: true });
    try {
      const options = { ...forced, comment: comment.trim(), if_effect: effect.effect };
      const reply = await send(write, options);
      unsentComments.delete(write.path);
      announce(reply, preview.data.warnings);
      close({ reply });
    } catch (error) {
      unsentComments.set(write.path, comment);
      if (isForCaller(error)) {
        close({ error });
      } else if (["effect-changed", "too-many-affected"].includes(error.code)) {
        setProgress({ hasChanged: true });
        preview.reload();
      } else {
        setProgress({ failure: error });
      }
    }
  }

  const cancel = busy ? undefined : () => close();
  // The comment is in the footer, where a long effect cannot push it out of sight.
  const footer = html`
    <div class="save-comment stack tight">
      <${Field} label="Comment" hint="Say why. It is kept in history with the change.">
        ${(control) => html`<input ...${control} autofocus autocomplete="off" maxlength="1000"
          value=${comment} onInput=${(event) => setComment(event.currentTarget.value)} />`}
      <//>
      ${failure && html`<${ErrorState} error=${failure} />`}
    </div>
    <${Button} onClick=${cancel} disabled=${busy}>Cancel<//>
    <${Button} type="submit" kind=${danger ? "danger" : "primary"} disabled=${!canSave}>
      ${busy ? "Saving…" : confirmLabel}
    <//>
  `;
  return html`<${Modal} title=${title} footer=${footer} onClose=${cancel} onSubmit=${submit} wide>
    ${typeof detail === "function" ? effect && detail(effect) : detail}
    ${hasChanged && html`<${Notice} tone="warn" title="Nothing was saved">
      The fleet changed meanwhile, and this would now do something else. Check the new effect.
    <//>`}
    <div class="stack" role="group" aria-label="Effect" aria-live="polite" tabindex="0">
      <${Preview} ...${preview} />
      <${Overrule} error=${!preview.loading && preview.error}
        onForce=${(options) => setForced({ ...forced, ...options })}
        onSaveFirst=${async (first) => (await save(first)) && preview.reload()} />
    </div>
  <//>`;
}

function Preview({ data: reply, error, loading, reload }) {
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
    return html`<${ErrorState} error=${error} retry=${mayPass && reload} />`;
  }
  return html`
    ${reply.data.changed
      ? html`<${Effect} effect=${reply.data} />`
      : html`<${Notice} title="Nothing to save">The fleet is already like this.<//>`}
    <${Warnings} warnings=${reply.warnings} />
  `;
}
