// What waits for the caller, and all stored changes by state.
import {
  api, Button, Card, Empty, html, Loaded, PageHeader, session, setQuery, StoredChanges, Tabs, to,
  useLoad, waitsForMe,
} from "../../shell.js";

const PAGE = 50;
// Proposals and runs make no revision.
const FOLLOWED = { live: true, every: 3000 };
const TABS = [
  { id: "open", label: "Open", state: "proposed,scheduled,rolling,paused", none: "No change is open" },
  { id: "temporary", label: "Temporary", state: "temporary", none: "No change is waiting to end" },
  {
    id: "finished", label: "Finished", none: "No change has finished yet",
    state: "done,expired,rejected,aborted,rolled_back,conflict",
  },
];

async function loadMine(signal) {
  const mine = [];
  for (let query = { state: "proposed,paused,rolling" }; query;) {
    const { data, next } = await api.read("/change", query, signal);
    mine.push(...data.filter(waitsForMe));
    query = next;
  }
  return mine;
}

export function Overview({ query }) {
  const mine = useLoad(loadMine, [], FOLLOWED);
  const tab = TABS.find(({ id }) => id === query.tab) ?? TABS[0];
  return html`
    <${PageHeader} title="Changes"
      subtitle="Saves that wait for approval or for their time, go in stages, or end by themselves."
    >${session.isAdmin && html`<${Button} icon="lock" href=${to.policy()}>Policy<//>`}<//>
    <${Card} title="Waiting for you" flush>
      <${Loaded} state=${mine}>${(changes) => changes.length
        ? html`<${StoredChanges} label="Waiting for you" changes=${changes} />`
        : html`<p class="muted changes-none">Nothing waits for you.</p>`}
      <//>
    <//>
    <${Tabs} label="Changes by state" tabs=${TABS} value=${tab.id}
      onChange=${(id) => setQuery({ tab: id, offset: null })}
    ><${List} key=${tab.id} tab=${tab} offset=${Number(query.offset) || 0} /><//>
  `;
}

function List({ tab: { label, state, none }, offset }) {
  const load = (signal) => api.read("/change", { state, limit: PAGE, offset }, signal);
  const page = useLoad(load, [offset], FOLLOWED);
  const turn = (text, first) => html`<${Button}
    onClick=${() => setQuery({ offset: first > 0 ? first : null }, { push: true })}>${text}<//>`;
  return html`
    <${Card} flush><${Loaded} state=${page}>${({ data }) => data.length
      ? html`<${StoredChanges} label=${label} changes=${data} />`
      : html`<${Empty} icon="stages" title=${none}>
        Any save can ask for approval, start later, end by itself, or go in stages.
      <//>`}
    <//><//>
    <div class="row">
      ${offset > 0 && turn("Newer", offset - PAGE)}${page.data?.next && turn("Older", offset + PAGE)}
    </div>
  `;
}
