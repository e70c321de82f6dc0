import { html, useEffect, useRef, useState } from "../../shell.js";

const PAUSE_MS = 150;

/** Reports after a pause in the typing: browsers limit how often the URL may be replaced. */
export function Filter({ label, placeholder = label, value, onChange }) {
  const [typed, setTyped] = useState(null);
  const timer = useRef();
  useEffect(() => () => clearTimeout(timer.current), []);

  function onInput({ target: { value: text } }) {
    setTyped(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      onChange(text);
      setTyped(null);
    }, PAUSE_MS);
  }

  return html`<input type="search" class="node-filter" aria-label=${label} data-search
    placeholder=${placeholder} spellcheck=${false} autocapitalize="off"
    value=${typed ?? value} onInput=${onInput} />`;
}
