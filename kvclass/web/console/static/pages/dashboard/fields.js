// Which fields to chart.
import { api } from "../../shell.js";

const CHARTS = 4;
const MOST_TRIED = 12;
const SYSTEM = "fact.os.family";
const LIKELY = [
  /(^|_)(site|location|datacent(er|re)|dc)$/i,
  /^role(_name)?$|_role$/i,
  /^(team|owner|department|business_unit|customer)$/i,
  /^(region|tier|stage|service|app(lication)?|cluster|os|platform)$/i,
];

export const fieldsIn = (text) =>
  [...new Set(text.split(",").map((name) => name.trim()).filter(Boolean))];

/** `count` is a report's own column. */
export const reportField = (name) => (name === "count" ? "attribute.count" : name);

const known = async (query, signal) => (await api.get("/search/fields", query, signal)).field;

export const knowsSystems = async (signal) =>
  (await known({ prefix: SYSTEM }, signal)).some(({ name }) => name === SYSTEM);

/** Fields that split this fleet into a few parts; those with a telling name come first. */
export async function defaultFields(hosts, hasSystems, signal) {
  const all = await known({ limit: 300 }, signal);
  const attributes = all
    .filter(({ kind, name }) => kind === "attribute" && !name.includes(","))
    .map(({ name }) => reportField(name));
  const likely = LIKELY.flatMap((pattern) => attributes.filter((name) => pattern.test(name)));
  const tried = [...new Set(["environment", ...likely, ...attributes])].slice(0, MOST_TRIED);

  async function splits(field) {
    const { value, more } = await api.get("/search/values", { field, limit: 1 }, signal);
    return more > 0 && value[0].count > 1 && more < Math.max(hosts / 2, 10);
  }

  // The fact is not tried out, because the first question about one reads every host's facts.
  const last = hasSystems ? [SYSTEM] : [];
  const chosen = [];
  while (tried.length && chosen.length + last.length < CHARTS) {
    const batch = tried.splice(0, CHARTS - chosen.length - last.length);
    const verdicts = await Promise.all(batch.map(splits));
    chosen.push(...batch.filter((_, index) => verdicts[index]));
  }
  return [...chosen, ...last, "parent", "class"].slice(0, CHARTS);
}
