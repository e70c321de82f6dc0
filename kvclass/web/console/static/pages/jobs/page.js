import { html } from "../../shell.js";
import { JobPage } from "./job.js";
import { Overview } from "./overview.js";

export default function Jobs({ params: { id }, query }) {
  return id ? html`<${JobPage} id=${id} />` : html`<${Overview} query=${query} />`;
}
