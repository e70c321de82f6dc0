import { to } from "../lib/links.js";
import { html, useEffect } from "../lib/preact.js";
import { navigate } from "../lib/router.js";
import { Icon } from "./icon.js";

/** `/` goes to the last box marked `data-search`: a page's own, if it has one. */
export function useSearchShortcut() {
  useEffect(() => {
    function onKeyDown(event) {
      if (event.key !== "/" || event.ctrlKey || event.metaKey) return;
      if (event.target.closest("input, textarea, select, dialog")) return;
      const box = [...document.querySelectorAll("[data-search]")].at(-1);
      if (!box) return;
      event.preventDefault();
      box.focus();
      box.select();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
}

export function QuickSearch() {
  function submit(event) {
    event.preventDefault();
    const form = event.currentTarget;
    navigate(to.search(form.elements.q.value.trim()));
    form.reset();
  }
  return html`<form class="quick-search" role="search" aria-label="Fleet" onSubmit=${submit}>
    <${Icon} name="search" />
    <input name="q" data-search aria-label="Quick search" aria-keyshortcuts="/"
      placeholder="Search hosts" autocomplete="off" autocapitalize="off" spellcheck=${false} />
    <kbd aria-hidden="true">/</kbd>
  </form>`;
}
