import { html } from "../../shell.js";
import { RevisionList } from "./list.js";
import { RevisionPage } from "./revision.js";

export default function History({ params: { id }, query }) {
  return id ? html`<${RevisionPage} id=${id} />` : html`<${RevisionList} query=${query} />`;
}
