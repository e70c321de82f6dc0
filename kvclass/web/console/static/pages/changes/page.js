import { html } from "../../shell.js";
import { OneChange } from "./change.js";
import { Overview } from "./overview.js";

export default function ChangesPage({ params: { id }, query }) {
  return id === undefined ? html`<${Overview} query=${query} />` : html`<${OneChange} id=${id} />`;
}
