import {
  Badge, Button, Card, Empty, foldClass, html, PageHeader, path, session, setQuery, Tabs, to,
  useFrozen, useState,
} from "../../shell.js";
import { createClass } from "../classes/new-class.js";
import { usePagedList } from "../classes/paging.js";
import { OwnNames } from "../classes/rights.js";
import { ClassHistory } from "./history.js";
import { ListEditor } from "./list-editor.js";
import { Members, wayOf } from "./members.js";
import { Settings } from "./settings.js";

export default function ClassPage({ params, query }) {
  const name = foldClass(params.id);
  return session.mayReadClass(name)
    ? html`<${OneClass} name=${name} query=${query} />`
    : html`<${Refusal} name=${name} />`;
}

const eyebrow = html`<a href=${to.classes()}>Classes</a>`;

function OneClass({ name, query }) {
  const members = usePagedList(path`/class/${name}/member`, query, { how: wayOf(query) });
  const [isListing, setListing] = useState(Boolean(query.add) && session.mayEditClass(name));
  const [isSetting, setSetting] = useState(false);
  const mayEdit = !useFrozen() && session.mayEditClass(name);
  const about = members.data?.data;
  const tab = query.tab === "history" ? "history" : "hosts";
  const tabs = [
    { id: "hosts", label: "Hosts", count: about?.count },
    { id: "history", label: "History" },
  ];

  function closeList() {
    setListing(false);
    setQuery({ add: null });
    document.getElementById("main").focus({ preventScroll: true });
  }

  async function create() {
    try {
      if (await createClass(name)) setListing(true);
    } catch (error) {
      if (error.status !== 412) throw error;
    }
    members.reload();
  }

  return html`
    <${PageHeader} title=${name} eyebrow=${eyebrow}
      badges=${about?.puppet === false && html`<${Badge}>Not sent to Puppet<//>`}
      subtitle=${about?.description && html`<p class="class-description">${about.description}</p>`}
    >
      ${about && session.isAdmin &&
        html`<${Button} icon="edit" onClick=${() => setSetting(true)}>Settings<//>`}
      ${about && mayEdit && !isListing && html`<${Button} kind="primary" icon="plus"
        onClick=${() => setListing(true)}>Add or replace hosts<//>`}
    <//>
    ${isListing && html`<${ListEditor} name=${name} about=${about} onClose=${closeList} />`}
    ${members.error?.status === 404
      ? html`<${Missing} onCreate=${mayEdit && create} />`
      : html`<${Tabs} label="About this class" tabs=${tabs} value=${tab}
          onChange=${(id) => setQuery({ tab: id === "hosts" ? null : id })}
        >
          ${tab === "hosts"
            ? html`<${Members} name=${name} query=${query} list=${members} mayEdit=${mayEdit} />`
            : html`<${ClassHistory} name=${name} />`}
        <//>`}
    ${isSetting &&
      html`<${Settings} name=${name} about=${about} onClose=${() => setSetting(false)} />`}
  `;
}

function Missing({ onCreate }) {
  const action = onCreate
    ? html`<${Button} kind="primary" icon="plus" onClick=${onCreate}>Create this class<//>`
    : html`<${Button} href=${to.classes()}>See the classes<//>`;
  return html`<${Card}>
    <${Empty} icon="class" title="There is no class with this name" action=${action}>
      It may be mistyped, or have been deleted. Capital letters count.
    <//>
  <//>`;
}

const Refusal = ({ name }) => html`
  <${PageHeader} title="Not allowed" eyebrow=${eyebrow} />
  <${Card}>
    <${Empty} icon="lock" title="${name} is not one of your classes"
      action=${html`<${Button} kind="primary" href=${to.classes()}>See your classes<//>`}
    >You may use <${OwnNames} />. For another class, ask an admin.<//>
  <//>
`;
