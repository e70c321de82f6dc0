import "./lib/double-click.js";
import { App, html, loadPage, place, render } from "./shell.js";

// Fetched while the session is. The outlet reports a failure.
const { route } = place.get();
if (route) loadPage(route.page).catch(() => {});

render(html`<${App} />`, document.getElementById("app"));
