import { App } from "./components/app.js";
import { html, render } from "./lib/preact.js";
import { loadPage, place } from "./lib/router.js";

// Fetched while the session is. The outlet reports a failure.
const { route } = place.get();
if (route) loadPage(route.page).catch(() => {});

render(html`<${App} />`, document.getElementById("app"));
