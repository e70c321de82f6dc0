import {
  Badge, Button, Card, html, Loading, openDialog, PageHeader, plural, setQuery, useId, useState,
} from "../../shell.js";
import { Help } from "./help.js";
import { isBadQuery, Problem, reasonOf } from "./problem.js";
import { QueryBox } from "./query-box.js";
import { KINDS, nounOf, Results } from "./results.js";
import { RetiredHosts } from "./retired.js";
import { progressOf } from "./syntax.js";
import { useDraft } from "./use-draft.js";
import { useCount } from "./use-results.js";

export default function Search({ query }) {
  const q = query.q ?? "";
  const kind = KINDS.some(({ value }) => value === query.kind) ? query.kind : "host";
  const [id, draft] = [useId(), useDraft(q)];
  const [showsHelp, setShowsHelp] = useState(false);
  const { data: result, error, loading, reload } = useCount(q, kind, query.at || undefined);

  // A mistake is only a remark until Enter is pressed: the next key may mend it.
  const isRemark = draft.isTyping && isBadQuery(error);
  const hasFailed = Boolean(error) && !isRemark;
  const lacks = draft.isTyping && progressOf(draft.text).lacks;
  const remark = lacks ? `Waiting for ${lacks}.` : isRemark && reasonOf(error);
  const isCurrent = !error && result?.q.trim() === draft.text.trim() && result.kind === kind;
  const isHidden = !result || (hasFailed && isBadQuery(error));

  function tryExample(example) {
    setShowsHelp(false);
    draft.submit(example);
    document.getElementById(id).focus();
  }

  return html`
    <${PageHeader} title="Search"
      badges=${query.at && html`<${Badge} tone="warn">As of ${query.at}<//>`}
    >
      <label class="search-moment">As of
        <input placeholder="7d, or a date" title="A revision, an age such as 7d, or a date"
          defaultValue=${query.at} key=${query.at}
          onChange=${({ target }) => setQuery({ at: target.value.trim() || null }, { push: true })} />
      </label>
      <${Button} kind="ghost"
        onClick=${() => openDialog((close) => html`<${RetiredHosts} close=${close} />`)}
      >Retired hosts<//>
      <${Button} kind="ghost" icon="info" aria-expanded=${showsHelp}
        onClick=${() => setShowsHelp(!showsHelp)}>Syntax<//>
    <//>
    ${showsHelp && html`<${Help} onTry=${tryExample} />`}
    <div class="search-query" role="search" aria-label="Query">
      <${QueryBox} id=${id} text=${draft.text} kind=${kind} aria-describedby="${id}-remark"
        aria-invalid=${hasFailed && isBadQuery(error) ? "true" : undefined}
        onEdit=${draft.edit} onEnter=${draft.submit} onLeave=${draft.leave} />
      <strong class="search-count number ${isCurrent ? "" : "muted"}" role="status">
        ${!isHidden && plural(result.count, nounOf(result.kind))}
      </strong>
      <p id="${id}-remark" class="search-remark hint truncate">
        ${remark && html`${remark} ${result && html`Showing${" "}
          ${result.q ? html`<code>${result.q}</code>` : `all ${nounOf(result.kind)}s`}.`}`}
      </p>
    </div>
    ${hasFailed && html`<${Problem} q=${q} error=${error} retry=${reload} />`}
    ${!result && loading && html`<${Card}><${Loading} lines=${8} /><//>`}
    ${!isHidden && html`<${Results} result=${result} isCurrent=${isCurrent} kind=${kind}
      chosenFields=${query.fields || undefined} />`}
  `;
}
