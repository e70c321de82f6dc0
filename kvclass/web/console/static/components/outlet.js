// Shows the page that the address names.
import { useLoad } from "../lib/hooks.js";
import { html, useErrorBoundary, useLayoutEffect } from "../lib/preact.js";
import { loadPage, navigate, place, restarts, useTitle } from "../lib/router.js";
import { session } from "../lib/session.js";
import { NarrowHome, NotAllowed, NotFound } from "./fallback-pages.js";
import { closeDialogs } from "./modal.js";
import { ErrorState, Loading } from "./states.js";

export function Outlet() {
  const { path, route, params, query } = place.use();
  const start = restarts.use();
  const home = path === "/" && session.onlyPage;

  useLayoutEffect(() => {
    if (home) navigate(home, { replace: true });
  }, [home]);

  // Not on the first page, where Tab should reach the skip link.
  useLayoutEffect(() => () => {
    closeDialogs();
    scrollTo(0, 0);
    document.getElementById("main")?.focus({ preventScroll: true });
  }, [path]);

  if (home) return null;
  const refusal = path === "/" ? NarrowHome : NotAllowed;
  const View = !route ? NotFound : route.allows(params, query) ? LazyPage : refusal;
  return html`<div key="${start} ${path}" class="page stack" data-page=${route?.page}>
    <${View} route=${route} params=${params} query=${query} />
  </div>`;
}

function LazyPage({ route, params, query }) {
  const { data: Page, error } = useLoad(() => loadPage(route.page), []);
  const [crash] = useErrorBoundary((caught) => console.error(caught));
  useTitle(route.title);
  if (error || crash) {
    return html`<${ErrorState} title="This page could not be shown" error=${error ?? crash}
      retry=${() => location.reload()} />`;
  }
  return Page ? html`<${Page} params=${params} query=${query} />` : html`<${Loading} />`;
}
