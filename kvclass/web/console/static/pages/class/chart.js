// How many hosts a class has had, as steps over time.
import {
  api, Card, formatNumber, formatTime, html, Loaded, path, plural, Segmented, useLoad, useState,
} from "../../shell.js";

const DAY = 86400e3;
const SPANS = [
  { value: DAY, label: "Day" }, { value: 7 * DAY, label: "Week" },
  { value: 30 * DAY, label: "Month" }, { value: Infinity, label: "All" },
];
const [WIDTH, HEIGHT] = [1000, 100];

export function MembersChart({ name }) {
  const [span, setSpan] = useState(Infinity);
  const state = useLoad(
    (signal) => api.get(path`/class/${name}/count`, {}, signal), [], { live: true },
  );
  if (state.data?.length === 0) return null;
  const spans = html`<${Segmented} label="Span" options=${SPANS} value=${span}
    onChange=${setSpan} />`;
  return html`<${Card} title="Hosts over time" actions=${spans}>
    <${Loaded} state=${state} lines=${4}>${(rows) => html`<${Steps} rows=${rows} span=${span} />`}<//>
  <//>`;
}

/** `rows` are newest first. Before the oldest of them, nothing is known. */
function Steps({ rows, span }) {
  const all = rows.map((row) => ({ ...row, at: Date.parse(row.time) })).reverse();
  const end = Math.max(Date.now(), all.at(-1).at + 1);
  const start = Math.max(end - span, all[0].at);
  const steps = all.slice(all.findLastIndex(({ at }) => at <= start));
  const counts = steps.map(({ count }) => count);
  const [least, most] = [Math.min(...counts), Math.max(...counts)];
  const x = ({ at }) => (Math.max(0, at - start) / (end - start)) * WIDTH;
  const y = ({ count }) => HEIGHT * (1 - count / Math.max(1, most));
  const line = `M0 ${y(steps[0])}${steps.map((it) => `H${x(it)}V${y(it)}`).join("")}H${WIDTH}`;
  const summary = `Between ${formatNumber(least)} and ${plural(most, "host")}, ` +
    `and ${formatNumber(counts.at(-1))} now`;
  return html`<div class="class-chart muted small">
    <div class="class-chart-scale number"><span>${formatNumber(most)}</span><span>0</span></div>
    <svg viewBox="0 0 ${WIDTH} ${HEIGHT}" preserveAspectRatio="none" role="img"
      aria-label=${summary}
    >
      <path class="class-chart-area" d="${line}V${HEIGHT}H0Z" />
      <path class="class-chart-line" d=${line} />
      ${steps.map((it, index) => html`<rect x=${x(it)} height=${HEIGHT}
        width=${(steps[index + 1] ? x(steps[index + 1]) : WIDTH) - x(it)}
      ><title>${plural(it.count, "host")} from ${formatTime(it.time)}</title></rect>`)}
    </svg>
    <div class="row spread"><span>${formatTime(start)}</span><span>now</span></div>
  </div>`;
}
