import { Button, Card, Empty, html, plural, session, to, url } from "../../shell.js";

function Way({ title, command, children }) {
  const address = new URL(url("/"), location.href).href.replace(/\/$/, "");
  return html`<${Card} title=${title}><div class="stack tight">
    <p class="muted">${children}</p>
    <pre class="code-block dash-command">export KVCLASS_URL=${address}${"\n"}${command}</pre>
  </div><//>`;
}

export function FirstRun({ groups }) {
  const create = session.createsNodes &&
    html`<${Button} kind="primary" icon="plus" href=${to.newNode()}>Create a host or a group<//>`;
  return html`
    <${Card}><${Empty} icon="host" title="No hosts yet" action=${create}>
      ${groups > 0 && html`The store holds${" "}
        <a href=${to.search("name:*", { kind: "group" })}>${plural(groups, "group")}</a>.${" "}`}
      Hosts get their classes and attributes from groups. This page fills in by itself when the
      first host arrives.
    <//><//>
    <div class="grid">
      <${Way} title="Bring a site in" command="kvclass import hosts.csv --dry-run">
        Import a spreadsheet, an inventory or another classifier's data. A dry run shows what it
        would create.
      <//>
      <${Way} title="Let hosts register"
        command=${"facter --json |\n  kvclass node facts $(hostname -f) --set -"}>
        A host that sends its facts is listed as unclassified, until a rule or a person gives it
        a group.
      <//>
    </div>
  `;
}
