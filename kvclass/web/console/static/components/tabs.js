import { formatNumber } from "../lib/format.js";
import { html, useId, useLayoutEffect, useRef } from "../lib/preact.js";

/** `tabs` are `{id, label, count}`. Children are the chosen tab's panel. */
export function Tabs({ label, tabs, value, onChange, children }) {
  const id = useId();
  const chosen = Math.max(0, tabs.findIndex((tab) => tab.id === value));

  // A phone has no room for all the tabs.
  const list = useRef();
  useLayoutEffect(() => {
    const [whole, tab] = [list.current, list.current.children[chosen]];
    const beyond = tab.getBoundingClientRect().right - whole.getBoundingClientRect().right;
    if (beyond > 0) whole.scrollLeft += beyond + tab.offsetWidth;
  }, [chosen]);

  function onKeyDown(event) {
    const target = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: -1 }[event.key];
    if (target === undefined || event.altKey) return;
    event.preventDefault();
    const index = (target + tabs.length) % tabs.length;
    event.currentTarget.children[index].focus();
    onChange(tabs[index].id);
  }

  return html`<div class="stack">
    <div ref=${list} class="tabs" role="tablist" aria-label=${label} onKeyDown=${onKeyDown}>
      ${tabs.map((tab, index) => html`<button key=${tab.id} type="button" role="tab"
        id="${id}-${index}" aria-selected=${index === chosen} aria-controls="${id}-panel"
        tabindex=${index === chosen ? 0 : -1} onClick=${() => onChange(tab.id)}
      >
        ${tab.label}
        ${tab.count != null && html` <span class="badge">${formatNumber(tab.count)}</span>`}
      </button>`)}
    </div>
    <div class="stack" id="${id}-panel" role="tabpanel" aria-labelledby="${id}-${chosen}">
      ${children}
    </div>
  </div>`;
}
