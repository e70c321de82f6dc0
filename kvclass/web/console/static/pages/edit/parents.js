import { Badge, Button, Card, foldNode, html, NodeLink, useState } from "../../shell.js";
import { Adder } from "./adder.js";
import { PARENTS } from "./draft.js";
import { nameProblem } from "./node-name.js";
import { suggestGroups } from "./suggestions.js";

export function Parents({ id, editor: { base, draft, set, focus }, inherited }) {
  const parents = draft.get(PARENTS);
  const [news, announce] = useState("");

  function add(typed) {
    const name = foldNode(typed);
    if (name === id) return "A node cannot be its own parent.";
    if (parents.includes(name)) return `${name} is a parent already.`;
    const problem = !base.get(PARENTS).includes(name) && nameProblem(name);
    if (problem) return problem;
    set(PARENTS, [...parents, name]);
  }

  function remove(name) {
    set(PARENTS, parents.filter((other) => other !== name));
    focus("parent");
  }

  // At either end the button stays enabled, or it would drop the keyboard's focus.
  function mover(name, from, way) {
    const to = from + (way === "up" ? -1 : 1);
    const isAtEnd = to < 0 || to === parents.length;
    function move() {
      if (isAtEnd) return;
      set(PARENTS, parents.toSpliced(from, 1).toSpliced(to, 0, name));
      announce(`${name} is now parent ${to + 1} of ${parents.length}.`);
      focus(`${way} ${name}`);
    }
    return html`<span data-focus="${way} ${name}"><${Button} small kind="ghost" icon=${way}
      label="Move ${name} ${way}" aria-disabled=${isAtEnd} onClick=${move} /></span>`;
  }

  const fixed = (name, why) => html`<li key=${name}>
    <span class="grow"><${NodeLink} name=${name} /></span><${Badge}>${why}<//>
  </li>`;
  return html`<${Card} title="Parents" subtitle="A later parent overrides an earlier one.">
    <div class="stack tight">
      <ol class="edit-parents plain-list" aria-label="Parents">
        ${inherited.usesDefault && !parents.length && fixed("default", "while it has no other")}
        ${inherited.matched.map((name) => fixed(name, "by rule"))}
        ${parents.map((name, index) => html`<li key=${name}>
          <span class="grow"><${NodeLink} name=${name} /></span>
          ${inherited.missing.includes(name) && html`<${Badge} tone="bad">no such node<//>`}
          ${mover(name, index, "up")}${mover(name, index, "down")}
          <${Button} small kind="ghost" icon="close" label="Remove parent ${name}"
            onClick=${() => remove(name)} />
        </li>`)}
      </ol>
      <${Adder} noun="parent" suggest=${suggestGroups} taken=${[id, ...parents]} onAdd=${add} />
      <span class="visually-hidden" role="status">${news}</span>
    </div>
  <//>`;
}
