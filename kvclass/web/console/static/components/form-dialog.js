import { html, useState } from "../lib/preact.js";
import { Button } from "./controls.js";
import { Modal } from "./modal.js";
import { ErrorState } from "./states.js";

/** A dialog for a write that has no preview. It stays open, as typed, when `action` throws. */
export function FormDialog({ title, confirmLabel, danger, wide, action, close, children }) {
  const [{ busy, error }, setProgress] = useState({});

  async function submit() {
    if (busy) return;
    setProgress({ busy: true });
    try {
      close(await action());
    } catch (caught) {
      setProgress({ error: caught });
    }
  }

  const cancel = busy ? undefined : () => close();
  const footer = html`
    ${error && html`<div class="modal-failure"><${ErrorState} error=${error} /></div>`}
    <${Button} onClick=${cancel} disabled=${busy}>Cancel<//>
    <${Button} type="submit" kind=${danger ? "danger" : "primary"} disabled=${busy}>
      ${confirmLabel}
    <//>
  `;
  return html`<${Modal} title=${title} footer=${footer} wide=${wide} onClose=${cancel}
    onSubmit=${submit}>${children}<//>`;
}
