import {
  api, Button, Card, Field, FormDialog, html, openDialog, refreshStatus, sentence, toast, useState,
  useStatus,
} from "../../shell.js";

export function Freeze() {
  const { freeze } = useStatus();
  const Dialog = freeze ? LiftDialog : FreezeDialog;
  const open = () => openDialog((close) => html`<${Dialog} close=${close} />`);
  return html`<${Card} title="Freeze">
    <div class="row spread">
      <p class="muted tokens-prose">
        ${freeze ? "The fleet is frozen: only" : "In an emergency, freeze the fleet. Then only"}
        ${" "}admins can save, and rules move no host. Lookups go on.
      </p>
      <${Button} icon="lock" onClick=${open}>${freeze ? "Lift the freeze" : "Freeze the fleet"}<//>
    </div>
  <//>`;
}

async function write(method, query, news) {
  const { data, warnings } = await api.request(method, "/freeze", { query });
  await refreshStatus();
  if (method === "PUT" && !data.changed) {
    throw new Error("The fleet was frozen already. That freeze keeps its comment; yours was not saved.");
  }
  toast(news);
  if (warnings.length) toast(warnings.map(sentence).join("\n"), { tone: "warn" });
}

function FreezeDialog({ close }) {
  const [comment, setComment] = useState("");
  return html`<${FormDialog} danger title="Freeze the fleet?" confirmLabel="Freeze" close=${close}
    action=${() => write("PUT", { comment: comment.trim() }, "The freeze is on.")}
  >
    <p>Until it is lifted, only admins can save, and the facts of new hosts are refused.</p>
    <${Field} label="Comment" hint="Say why. Everyone who is refused sees it.">
      ${(control) => html`<input ...${control} autofocus autocomplete="off" maxlength="1000"
        value=${comment} onInput=${(event) => setComment(event.currentTarget.value)} />`}
    <//>
  <//>`;
}

function LiftDialog({ close }) {
  return html`<${FormDialog} title="Lift the freeze?" confirmLabel="Lift" close=${close}
    action=${() => write("DELETE", {}, "The freeze is lifted.")}
  >
    <p>
      Everyone can save again. Each host moves at once to the groups whose rules it now matches,
      so check any rule that was changed during the freeze.
    </p>
  <//>`;
}
