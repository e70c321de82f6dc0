import { html, useId } from "../lib/preact.js";
import { Icon } from "./icon.js";
import { toast } from "./toasts.js";

/** A link when it has `href`. With only an icon, `label` names it. */
export function Button({ kind = "", small, icon, label, class: extra = "", children, ...rest }) {
  const classes = ["button", kind, small && "small", !children && "icon-only", extra];
  const native = rest.href ? {} : { type: "button" };
  return html`<${rest.href ? "a" : "button"} class=${classes.filter(Boolean).join(" ")}
    aria-label=${label} title=${label} ...${native} ...${rest}
  >${icon && html`<${Icon} name=${icon} />`}${children}<//>`;
}

export function CopyButton({ text, children = "Copy", ...rest }) {
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      toast("Copied.");
    } catch {
      toast("The browser would not copy. Select the text, and copy it yourself.", { tone: "bad" });
    }
  }
  return html`<${Button} small icon="copy" onClick=${copy} ...${rest}>${children}<//>`;
}

/** Its child is a function from `{id, aria-describedby, aria-invalid}` to the control. */
export function Field({ label, hint, error, children }) {
  const id = useId();
  const note = error || hint;
  const control = {
    id,
    "aria-describedby": note ? `${id}-note` : undefined,
    "aria-invalid": error ? "true" : undefined,
  };
  return html`<div class="field">
    <label for=${id}>${label}</label>
    ${children(control)}
    ${note && html`<div id="${id}-note" class=${error ? "field-error" : "hint"}>${note}</div>`}
  </div>`;
}

/** One choice of a few: `options` are `{value, label, icon}`. An icon replaces the label. */
export function Segmented({ label, options, value, onChange }) {
  return html`<div class="segmented" role="group" aria-label=${label}>
    ${options.map((option) => html`<button type="button" aria-pressed=${option.value === value}
      aria-label=${option.icon && option.label} title=${option.icon && option.label}
      onClick=${() => onChange(option.value)}
    >${option.icon ? html`<${Icon} name=${option.icon} />` : option.label}</button>`)}
  </div>`;
}
