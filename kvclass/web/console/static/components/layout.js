import { formatAge, formatTime } from "../lib/format.js";
import { html, useEffect, useState } from "../lib/preact.js";
import { useTitle } from "../lib/router.js";
import { Icon } from "./icon.js";

const NOTICE_ICONS = { info: "info", good: "check", warn: "alert", bad: "alert" };

/** The page's one h1, which also names the tab. Children are its actions. */
export function PageHeader({ title, eyebrow, badges, subtitle, children }) {
  useTitle(title);
  return html`<div class="page-header">
    <div class="page-heading">
      ${eyebrow && html`<div class="eyebrow">${eyebrow}</div>`}
      <div class="row"><h1>${title}</h1>${badges}</div>
      ${subtitle && html`<div class="muted">${subtitle}</div>`}
    </div>
    ${children && html`<div class="row">${children}</div>`}
  </div>`;
}

export function Card({ title, subtitle, actions, flush, class: extra = "", children }) {
  return html`<section class="card ${extra}">
    ${title && html`<div class="card-header">
      <div><h2>${title}</h2>${subtitle && html`<div class="muted small">${subtitle}</div>`}</div>
      ${actions && html`<div class="row">${actions}</div>`}
    </div>`}
    <div class=${flush ? "card-flush" : "card-body"}>${children}</div>
  </section>`;
}

export function Notice({ tone = "info", title, icon, children }) {
  return html`<div class="notice ${tone}" role=${tone === "bad" ? "alert" : "status"}>
    <${Icon} name=${icon ?? NOTICE_ICONS[tone]} />
    <div>${title && html`<strong>${title}</strong>`}${children}</div>
  </div>`;
}

export function Warnings({ warnings }) {
  if (!warnings?.length) return null;
  return html`<${Notice} tone="warn">${warnings.map((text) => html`<p>${text}</p>`)}<//>`;
}

export function Time({ value, absolute }) {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 30000);
    return () => clearInterval(timer);
  }, []);
  const [age, moment] = [formatAge(value), formatTime(value)];
  return html`<time datetime=${value} title=${absolute ? age : moment}>
    ${absolute ? moment : age}
  </time>`;
}
