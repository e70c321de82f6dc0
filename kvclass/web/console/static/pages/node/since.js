// What a node gets now that it did not at the moment shown, as `kvclass node diff --since`.
import {
  api, Card, ChangeList, Empty, html, json, Loaded, parentNames, path, useLoad,
} from "../../shell.js";

export function Since({ id, at }) {
  async function entry(query, signal) {
    const found = await api.get(path`/node/${id}`, query, signal);
    return { ...found, parent: parentNames(found) };
  }
  const load = (signal) => Promise.all([entry({ at }, signal), entry({}, signal)]);
  const state = useLoad(load, [id, at], { live: true });
  return html`<${Card} title="From then to now"
    subtitle="With all that it inherits. A sensitive value that you may not see counts as changed."
  >
    <${Loaded} state=${state}>${([before, after]) => json.same(before, after)
      ? html`<${Empty} icon="history" title="Nothing that you may see has changed" />`
      : html`<${ChangeList} change=${[{ node_id: id, before, after }]} firstLines=${50} />`}<//>
  <//>`;
}
