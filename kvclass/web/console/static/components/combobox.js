import { html, useId, useLayoutEffect, useRef, useState } from "../lib/preact.js";

const MOST_OPTIONS = 50;

const asOption = (option) => (typeof option === "string" ? { value: option } : option);

function matching(options, text) {
  const wanted = text.toLowerCase();
  const place = (option) => (option.label ?? option.value).toLowerCase().indexOf(wanted);
  const found = options.filter((option) => place(option) >= 0);
  return [...found.filter((each) => place(each) === 0), ...found.filter((each) => place(each) > 0)];
}

/**
 * A text box with suggestions: texts, or `{value, label, hint, details}`, where `details` are lines
 * under the name. Enter picks the highlighted one; with none it calls `onEnter`, or else submits
 * the form.
 */
export function Combobox({
  label, value, options, onInput, onPick, onEnter, filter = true, inputRef, ...rest
}) {
  const [id, list] = [useId(), useRef()];
  const [isOpen, setOpen] = useState(false);
  const [active, setActive] = useState(-1);
  const all = isOpen ? (options ?? []).map(asOption) : [];
  const shown = (filter ? matching(all, value) : all).slice(0, MOST_OPTIONS);

  useLayoutEffect(() => {
    list.current.children[active]?.scrollIntoView({ block: "nearest" });
  }, [active]);

  function reset(open) {
    setOpen(open);
    setActive(-1);
  }

  function pick(option) {
    reset(Boolean(option.keepsOpen)); // For a choice that leads to further ones.
    if (onPick) onPick(option.value, option);
    else onInput(option.value);
  }

  function onKeyDown(event) {
    if (event.isComposing) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      const next = event.key === "ArrowDown" ? active + 1 : Math.max(active, 0) - 1;
      setActive(shown.length ? (next + shown.length) % shown.length : 0);
      setOpen(true);
    } else if (event.key === "Escape" && shown.length) {
      reset(false);
    } else if (event.key === "Enter" && shown[active]) {
      pick(shown[active]);
    } else if (event.key === "Enter") {
      reset(false);
      if (!onEnter) return;
      onEnter(event.currentTarget.value);
    } else {
      return;
    }
    event.preventDefault();
  }

  // In a dialog the list takes up room: closing it mid-click would move what is being clicked.
  function onBlur({ currentTarget }) {
    const isMidClick = currentTarget.closest("dialog")?.querySelector("button:active, a:active");
    if (isMidClick) addEventListener("mouseup", () => reset(false), { once: true });
    else reset(false);
  }

  function onTyping(event) {
    reset(true);
    onInput(event.currentTarget.value, event);
  }

  return html`<div class="combobox">
    <input ref=${inputRef} role="combobox" aria-label=${label} aria-autocomplete="list"
      aria-expanded=${shown.length > 0} aria-controls="${id}-list"
      aria-activedescendant=${shown[active] ? `${id}-${active}` : undefined}
      autocomplete="off" autocapitalize="off" spellcheck=${false} value=${value}
      onInput=${onTyping} onKeyDown=${onKeyDown} onClick=${() => reset(true)}
      onBlur=${onBlur} ...${rest} />
    <ul ref=${list} id="${id}-list" role="listbox" aria-label="Suggestions" tabindex="-1"
      hidden=${!shown.length} onMouseDown=${(event) => event.preventDefault()}
    >
      ${shown.map((option, index) => html`<li id="${id}-${index}" role="option"
        aria-selected=${index === active} onClick=${() => pick(option)}
      >
        <span class="truncate">${option.label ?? option.value}</span>
        ${option.hint != null && html` <span class="hint">${option.hint}</span>`}
        ${option.details?.map((line) => line && html` <span class="hint detail">${line}</span>`)}
      </li>`)}
    </ul>
  </div>`;
}
