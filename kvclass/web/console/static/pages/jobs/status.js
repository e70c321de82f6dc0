import { Badge, html } from "../../shell.js";

/** Jobs make no revision, so they are read again and again. */
export const REFRESH_MS = 2000;

export const STATUSES = new Map([
  ["WAITING", { label: "Waiting", tone: "" }],
  ["RUNNING", { label: "Running", tone: "accent" }],
  ["PASSED", { label: "Passed", tone: "good" }],
  ["FAILED", { label: "Failed", tone: "bad" }],
]);

export function Status({ of: { status } }) {
  const { label, tone } = STATUSES.get(status);
  return html`<${Badge} tone=${tone}>${label}<//>`;
}

export const DryRun = ({ job }) => job.dry_run && html`<${Badge} tone="warn">Dry run<//>`;

export function formatSeconds(given) {
  const seconds = Number(given);
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  return `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

export const duration = ({ started, finished }) =>
  started && finished ? formatSeconds((new Date(finished) - new Date(started)) / 1000) : "";

/** Programs write a terminal's control sequences, which mean nothing here. */
export const withoutColours = (text) => text.replace(/\x1b(\[[0-?]*[ -/]*[@-~]|\([A-Z0-9])/g, "");
