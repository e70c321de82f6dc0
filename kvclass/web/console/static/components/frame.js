// What surrounds every page: a sidebar on a desktop, a bar with a menu on a phone.
import { useStatus } from "../lib/live.js";
import { html, useEffect, useState } from "../lib/preact.js";
import { mayLeave, place, restart } from "../lib/router.js";
import { ROUTES } from "../lib/routes.js";
import { session, signOut } from "../lib/session.js";
import { Banners } from "./banners.js";
import { Button } from "./controls.js";
import { Icon } from "./icon.js";
import { QuickSearch, useSearchShortcut } from "./quick-search.js";
import { ThemeSwitch } from "./theme-switch.js";
import { toast } from "./toasts.js";

const NAVIGATION = {
  "/": "dashboard",
  "/search": "search",
  "/classes": "class",
  "/changes": "stages",
  "/history": "history",
  "/jobs": "play",
  "/new": "plus",
  "/tokens": "key",
  "/audit": "lock",
  "/webhooks": "upload",
  "/api": "code",
};
const LINKS = {
  live: ["Live", "Changes appear as they are made"],
  polling: ["Up to date", "Checks for changes every few seconds"],
  connecting: ["Connecting", "Changes may appear late"],
  behind: ["Out of date", "Parts of this page could not be loaded again"],
  offline: ["Offline", "What you see may be out of date"],
};

export function Frame({ children }) {
  const { route, path } = place.use();
  const [isMenuOpen, setMenuOpen] = useState(false);
  useEffect(() => setMenuOpen(false), [path]);
  useSearchShortcut();

  function skip(event) {
    event.preventDefault();
    document.getElementById("main").focus();
  }

  return html`<div class="frame">
    <a class="skip-link" href="#main" onClick=${skip}>Skip to content</a>
    <header class="sidebar ${isMenuOpen ? "open" : ""}">
      <a class="brand" href="#/"><img src="favicon.svg" alt="" width="28" height="28" />kvclass</a>
      <${Button} kind="ghost" class="menu-button" icon=${isMenuOpen ? "close" : "menu"} label="Menu"
        aria-expanded=${isMenuOpen} onClick=${() => setMenuOpen(!isMenuOpen)} />
      ${session.reads && html`<${QuickSearch} />`}
      <${Navigation} section=${route?.section ?? route?.path} />
      <div class="sidebar-foot">
        <div class="row spread"><${LiveIndicator} /><${ThemeSwitch} /></div>
        <${Account} />
      </div>
    </header>
    <main id="main" tabindex="-1"><${Banners} />${children}</main>
  </div>`;
}

// A link to the page that is open would otherwise leave its form as it is.
function startAfresh(event) {
  const { hash } = event.currentTarget;
  if (hash !== `#${place.get().path}` || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  restart(hash);
}

function Navigation({ section }) {
  const routes = Object.keys(NAVIGATION)
    .map((path) => ROUTES.find((route) => route.path === path))
    .filter((route) => (route.path === "/" ? !session.onlyPage : route.allows({}, {})));
  return html`<nav aria-label="Main">
    ${routes.map(({ path, title, allows }) => html`<a href="#${path}" onClick=${startAfresh}
      aria-current=${path === section ? "page" : undefined}
    ><${Icon} name=${NAVIGATION[path]} />${allows({}, {}) ? title : "Home"}</a>`)}
  </nav>`;
}

function LiveIndicator() {
  const status = useStatus();
  // The stream stays open while the store is away, but carries no changes.
  const link = status.store !== "current" ? "offline" : status.oldLoads ? "behind" : status.link;
  const [label, meaning] = LINKS[link];
  return html`<span class="live" data-link=${link} title=${meaning}>${label}</span>`;
}

function Account() {
  async function leave() {
    if (!mayLeave()) return;
    try {
      await signOut();
    } catch (error) {
      toast(`You are still signed in. ${error.message}`, { tone: "bad" });
    }
  }
  const name = session.open ? "Open gateway" : session.name;
  const rights = session.open ? "No token yet" : session.scopes.join(", ");
  return html`<div class="account">
    <span class="avatar" aria-hidden="true">${[...name.replace(/^person:/, "")][0]}</span>
    <div class="grow">
      <div class="truncate" title=${name}><strong>${name}</strong></div>
      <div class="truncate hint" title=${rights}>${rights}</div>
    </div>
    ${!session.open &&
      html`<${Button} kind="ghost" icon="signOut" label="Sign out" onClick=${leave} />`}
  </div>`;
}
