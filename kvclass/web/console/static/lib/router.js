// The URL's hash holds the page and its state.
import { queryString } from "./links.js";
import { useLayoutEffect } from "./preact.js";
import { ROUTES } from "./routes.js";
import { createStore } from "./store.js";

const guards = new Set();
const pages = new Map();

/** `{hash, path, query, params, route}`; `route` is undefined when no page has the address. */
export const place = createStore(read());

/** Counts the times that the page was asked to start afresh. */
export const restarts = createStore(0);

/** Goes to a page's start, also from that page itself. */
export function restart(hash) {
  if (!mayLeave()) return;
  navigate(hash, { force: true });
  restarts.set(restarts.get() + 1);
}

function read() {
  const [, written, search] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  const path = written || "/";
  const [, section, name, ...rest] = path.split("/");
  const id = name ? decoded(name) : undefined;
  const pattern = name ? `/${section}/:id` : `/${section}`;
  const isWellFormed = path.startsWith("/") && !rest.length && id !== null;
  return {
    hash: location.hash || "#/",
    path,
    params: { id },
    query: Object.fromEntries(new URLSearchParams(search)),
    route: isWellFormed ? ROUTES.find((route) => route.path === pattern) : undefined,
  };
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return null;
  }
}

export const mayLeave = () => !guards.size || confirm("Leave this page, and lose what you typed?");

function arrive({ force = false } = {}) {
  const [old, next] = [place.get(), read()];
  if (next.path === old.path || force || mayLeave()) place.set(next);
  else history.pushState(null, "", old.hash);
}

addEventListener("hashchange", () => arrive());
addEventListener("beforeunload", (event) => guards.size && event.preventDefault());

/** `force` passes the guard, as after a save. */
export function navigate(hash, { replace = false, force = false } = {}) {
  history[replace || hash === location.hash ? "replaceState" : "pushState"](null, "", hash);
  arrive({ force });
}

/** Merges `changes` into the query; null or "" removes a key. `push` makes a step for Back. */
export function setQuery(changes, { push = false } = {}) {
  const { path, query } = place.get();
  if (read().path !== path) return; // A link was just followed, and its hashchange is yet to come.
  navigate(`#${path}${queryString({ ...query, ...changes })}`, { replace: !push });
}

/** Asks before the page is left while `hasUnsavedTyping`. */
export function useGuard(hasUnsavedTyping) {
  useLayoutEffect(() => {
    if (!hasUnsavedTyping) return undefined;
    const guard = Symbol("guard");
    guards.add(guard);
    return () => guards.delete(guard);
  }, [Boolean(hasUnsavedTyping)]);
}

export function useTitle(title) {
  useLayoutEffect(() => {
    if (title) document.title = `${title} · kvclass`;
  }, [title]);
}

/** A page's component, once its styles have loaded too. */
export function loadPage(name) {
  if (!pages.has(name)) {
    const file = (ending) => new URL(`pages/${name}/page.${ending}`, document.baseURI).href;
    const loading = Promise.all([import(file("js")), loadStyles(file("css"))]);
    pages.set(name, loading.then(([module]) => module.default));
  }
  return pages.get(name);
}

function loadStyles(href) {
  return new Promise((onload, reject) => {
    const onerror = () => reject(new Error("This page's styles did not load."));
    const link = document.createElement("link");
    document.head.append(Object.assign(link, { rel: "stylesheet", href, onload, onerror }));
  });
}
