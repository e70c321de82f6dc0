// Numbers and times for people. Stored values go through json.js instead.

const numbers = new Intl.NumberFormat("en");
const percents = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });
const times = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const ages = new Intl.RelativeTimeFormat("en");
const SECONDS = { year: 31536000, month: 2592000, day: 86400, hour: 3600, minute: 60 };

export const formatNumber = (number) => numbers.format(Number(number));

export const formatPercent = (part, whole) => percents.format(whole ? part / whole : 0);

export const plural = (count, one, many = `${one}s`) =>
  `${formatNumber(count)} ${Number(count) === 1 ? one : many}`;

export const formatTime = (time) => times.format(new Date(time));

export function formatAge(time) {
  const ahead = (new Date(time) - Date.now()) / 1000;
  const unit = Object.keys(SECONDS).find((name) => Math.abs(ahead) >= SECONDS[name]);
  if (unit) return ages.format(Math.round(ahead / SECONDS[unit]), unit);
  return ahead > 5 ? "in under a minute" : "just now";
}

export const sentence = (text) => text.replace(/^[a-z]+\b(?![\w.:/-])/, capitalised);

const capitalised = (word) => word[0].toUpperCase() + word.slice(1);
