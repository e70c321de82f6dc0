import {
  Button, Combobox, html, useGuard, useId, useLayoutEffect, useRef, useState, useSuggestions,
} from "../../shell.js";

/**
 * A box that adds one name to a list. `onAdd(name)` may return why it will not. `other` is a second
 * button, `{text, onAdd}`. Children come before the box.
 */
export function Adder({ noun, suggest, options = [], taken = [], onAdd, other, children }) {
  const [[text, refusal], setTyping] = useState(["", ""]);
  const [isActive, setActive] = useState(false);
  const [id, input] = [useId(), useRef()];
  const suggestions = new Map();
  for (const option of [...options, ...useSuggestions(suggest, text, isActive)]) {
    const whole = option.value === undefined ? { value: option } : option;
    suggestions.set(whole.value, { ...suggestions.get(whole.value), ...whole });
  }
  const isPending = text.trim() !== "";
  useGuard(isPending);
  // Or a save would leave out what was typed here, without a word.
  useLayoutEffect(() => {
    input.current.setCustomValidity(isPending ? `Add this ${noun}, or clear the box.` : "");
  }, [isPending]);

  function add(name, action = onAdd) {
    const why = name ? action(name) : `Type the name of the ${noun} first.`;
    setTyping(why ? [name, why] : ["", ""]);
    if (why) input.current.focus();
  }

  return html`<div class="edit-adder">
    <div class="row">
      ${children}
      <div class="edit-adder-box" data-focus=${noun}>
        <${Combobox} label="New ${noun}" placeholder="Add ${noun}…" inputRef=${input}
          value=${text}
          options=${[...suggestions.values()].filter((option) => !taken.includes(option.value))}
          aria-invalid=${refusal ? "true" : undefined} aria-describedby=${refusal ? id : undefined}
          onFocus=${() => setActive(true)} onInput=${(typed) => setTyping([typed, ""])}
          onPick=${(name) => (other ? setTyping([name, ""]) : add(name))}
          onEnter=${(typed) => add(typed.trim())} />
      </div>
      <${Button} icon="plus" label="Add ${noun}" onClick=${() => add(text.trim())}>Add<//>
      ${other && html`<${Button} onClick=${() => add(text.trim(), other.onAdd)}>${other.text}<//>`}
    </div>
    ${refusal && html`<div id=${id} class="field-error" role="alert">${refusal}</div>`}
  </div>`;
}
