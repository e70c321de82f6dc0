import { html, useId, useLayoutEffect, useRef } from "../lib/preact.js";
import { createStore } from "../lib/store.js";
import { Button } from "./controls.js";

const dialogs = createStore([]);

/** Open while it is rendered. Without `onClose` it cannot be dismissed. */
export function Modal({ title, onClose, onSubmit, footer, wide, children }) {
  const [id, dialog] = [useId(), useRef()];
  useLayoutEffect(() => {
    const element = dialog.current;
    element.showModal();
    return () => element.close(); // Gives the focus back to what had it.
  }, []);

  function cancel(event) {
    if (event.target !== dialog.current) return; // A file input's `cancel` bubbles.
    event.preventDefault();
    onClose?.();
  }

  // A browser closes the dialog on a second Escape, whatever `cancel` said.
  function reopen({ currentTarget }) {
    if (currentTarget.isConnected && !currentTarget.open) currentTarget.showModal();
  }

  function submit(event) {
    event.preventDefault();
    event.stopPropagation();
    onSubmit?.(event);
  }

  return html`<dialog ref=${dialog} class="modal ${wide ? "wide" : ""}" aria-labelledby=${id}
    onCancel=${cancel} onClose=${reopen}
  >
    <form onSubmit=${submit}>
      <h2 id=${id}>${title}</h2>
      <div class="modal-body stack">${children}</div>
      ${footer && html`<div class="modal-footer">${footer}</div>`}
    </form>
  </dialog>`;
}

/** Shows `view(close)` until it calls `close(result)`. Leaving the page gives null, unless it `stays`. */
export function openDialog(view, { stays = false } = {}) {
  return new Promise((resolve) => {
    const close = (result = null) => {
      dialogs.set(dialogs.get().filter((other) => other.close !== close));
      resolve(result);
    };
    dialogs.set([...dialogs.get(), { view, close, stays }]);
  });
}

export const closeDialogs = () => dialogs.get().forEach(({ close, stays }) => stays || close());

const Dialog = ({ view, close }) => view(close);

export const Dialogs = () =>
  dialogs.use().map((item) => html`<${Dialog} key=${item} ...${item} />`);

/** A yes-or-no question. */
export async function ask({ title, message, confirmLabel = "Continue", danger }) {
  const answer = await openDialog((close) => {
    const footer = html`
      <${Button} onClick=${() => close()}>Cancel<//>
      <${Button} type="submit" kind=${danger ? "danger" : "primary"}>${confirmLabel}<//>
    `;
    return html`<${Modal} title=${title} footer=${footer} onClose=${close}
      onSubmit=${() => close(true)}><div>${message}</div><//>`;
  });
  return answer === true;
}
