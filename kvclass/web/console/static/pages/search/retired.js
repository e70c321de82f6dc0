// The retired hosts, which no search finds.
import {
  Actor, api, Button, html, Loaded, Modal, Table, Time, to, url, useLoad,
} from "../../shell.js";

const MOST = 500;

export function RetiredHosts({ close }) {
  const state = useLoad((signal) => api.read("/retired", { limit: MOST }, signal), []);
  const link = ({ name }) => html`<a href=${to.node(name)} onClick=${() => close()}>${name}</a>`;
  const columns = [
    { label: "Host", cell: link },
    { label: "Retired", cell: ({ time }) => html`<${Time} value=${time} />` },
    { label: "By", cell: ({ actor }) => actor && html`<${Actor} name=${actor} />` },
    { label: "Comment", class: "own-line", cell: ({ comment }) => comment },
  ];
  const footer = html`
    <${Button} icon="download" href=${url("/retired", { format: "csv" })} download="retired.csv">
      Download CSV
    <//>
    <${Button} onClick=${() => close()}>Close<//>
  `;
  return html`<${Modal} title="Retired hosts" footer=${footer} onClose=${() => close()} wide>
    <${Loaded} state=${state}>${({ data: rows, next }) => html`
      <${Table} label="Retired hosts" columns=${columns} rows=${rows} rowKey=${({ name }) => name}
        wraps empty="No host is retired." />
      ${next && html`<p class="muted">These are the first ${MOST}; the CSV has all.</p>`}
    `}<//>
  <//>`;
}
