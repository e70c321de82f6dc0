import { html } from "../lib/preact.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const RING = circle(12, 12, 9);

// Strokes on a grid of 24 by 24.
const PATHS = {
  alert: "M12 4 21 20H3zM12 10v4M12 17v.1",
  check: "m5 12.5 4.5 4.5L19 7.5",
  class: `M4 4h7.5l9 9-7.5 7.5-9-9z${circle(8.5, 8.5, 0.6)}`,
  close: "m6 6 12 12M18 6 6 18",
  code: "m8 7-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  dashboard: "M4 4h6v9H4zM14 4h6v5h-6zM4 17h6v3H4zM14 13h6v7h-6z",
  down: "m6 9 6 6 6-6",
  download: "M12 4v11M7 10l5 5 5-5M4 20h16",
  edit: "m4 20 1-5L16 4l4 4L9 19zM13.5 6.5l4 4",
  group: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
  history: `${RING}M12 7v5l3.5 2`,
  host: "M4 4h16v7H4zM4 13h16v7H4zM7.5 7.5h.1M7.5 16.5h.1",
  inbox: "m3 13 3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  info: `${RING}M12 11v5M12 8v.1`,
  key: `${circle(8, 16, 4)}M11 13l9-9M16.5 7.5l3 3`,
  left: "m15 6-6 6 6 6",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  menu: "M4 7h16M4 12h16M4 17h16",
  moon: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5z",
  pause: "M9 5v14M15 5v14",
  play: "M7 4.5v15L19 12z",
  plus: "M12 5v14M5 12h14",
  right: "m9 6 6 6-6 6",
  search: `${circle(11, 11, 6.5)}M16 16l4.5 4.5`,
  signOut: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  stages: "M3 20v-4h6v-6h6V4h6v16z",
  sun: `${circle(12, 12, 4)}M12 3v1M12 20v1M3 12h1M20 12h1m-3-6 1-1M5 19l1-1M5 5l1 1m12 12 1 1`,
  system: "M3 5h18v11H3zM8 20h8M12 16v4",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  undo: "M8 5 4 9l4 4M4 9h10.5a5.5 5.5 0 0 1 0 11H9",
  up: "m6 15 6-6 6 6",
  upload: "M12 15V4M7 9l5-5 5 5M4 20h16",
};

export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
