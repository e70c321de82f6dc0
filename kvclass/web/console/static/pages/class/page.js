import { html, PageHeader } from "../../shell.js";

export default () => html`<${PageHeader} title="Class" />`;
