import { App } from "./components/app.js";
import { html, render } from "./lib/preact.js";

render(html`<${App} />`, document.getElementById("app"));
