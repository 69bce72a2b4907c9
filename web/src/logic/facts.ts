/** The facts of a finding's evidence as words. It goes by their keys' endings, and knows no kind. */

import { bytes, decimal, duration, type Format, percent } from "./format";
import { timeText } from "./time";

const UNITS: Record<string, Format> = {
  bytes,
  s: (value) => duration(value * 1000),
  ms: duration,
  us: (value) => duration(value / 1e3),
  ns: (value) => duration(value / 1e6),
};

const EARLIEST_TIME_MS = 1e11;
const ACRONYMS = /\b(cpu|gc|jvm|jdk|jdbc|sql|http|url|dns|tls|rss|os|io)\b/g;
const NAMES_A_NUMBER = /(^|_)(id|pid|tid|port|line|signal)$/;
/** Their values are jstrata's own words. Other text is a name, and must stay as it is. */
const NAMES_A_WORD = /(^|_)(cause|grows|kind|reason|resource|role)$/;

const TITLES: Record<string, string> = {
  grows: "What grows",
  left_ms: "Time left then",
  limit_at_ms: "Limit expected at",
};

/** These are in the unit that the fact "unit" names. */
const AMOUNTS = ["used", "limit", "rise_per_hour"];

const words = (key: string) =>
  key
    .replace("oom_", "out-of-memory_")
    .replaceAll("_", " ")
    .replace(ACRONYMS, (acronym) => acronym.toUpperCase());

/** "gc_pressure" as "GC pressure". */
export const titleOf = (key: string) => words(key).replace(/^./, (first) => first.toUpperCase());

const unitOf = (key: string) => /_(bytes|s|ms|us|ns)$/.exec(key)?.[1];

function numberText(key: string, value: number, zone: string): string {
  const unit = unitOf(key);
  if (unit === "ms" && value > EARLIEST_TIME_MS) return timeText(value, zone);
  if (/(^|_)share$/.test(key)) return percent(value);
  return NAMES_A_NUMBER.test(key) ? String(value) : (UNITS[unit ?? ""] ?? decimal)(value);
}

function valueText(key: string, value: unknown, zone: string): string {
  if (typeof value === "number") return numberText(key, value, zone);
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "string") return NAMES_A_WORD.test(key) ? words(value) : value;
  if (Array.isArray(value)) {
    const separator = value.some((item) => typeof item === "object") ? "\n" : ", ";
    return value.map((item) => valueText(key, item, zone)).join(separator);
  }
  return factTexts(value as Record<string, unknown>, zone)
    .map(([name, text]) => `${name}: ${text}`)
    .join(", ");
}

/** Pairs of a name and a value. What says nothing is left out. */
export function factTexts(facts: Record<string, unknown> | null, zone: string): [string, string][] {
  return Object.entries(facts ?? {}).flatMap(([key, value]): [string, string][] => {
    if (key.endsWith("_known") && typeof value === "boolean")
      return value ? [] : [[titleOf(key.replace(/_known$/, "")), "not known"]];
    if (key === "unit") return [];
    const text = valueText(AMOUNTS.includes(key) ? `${key}_${facts?.unit}` : key, value, zone);
    const title = TITLES[key] ?? titleOf(unitOf(key) ? key.replace(/_[a-z]+$/, "") : key);
    return text ? [[title, text]] : [];
  });
}
