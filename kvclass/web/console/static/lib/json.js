// JSON without loss. JSON.parse rounds 9007199254740993, turns 1.0 into 1 and moves keys like "1".

export const REDACTED = "<kvclass:redacted>";

// Only on objects with a key that JavaScript would move. Enumerable, so that a spread keeps it.
const ORDER = Symbol("key order");
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?/y;
const STRING_STOP = /["\\]/g;
const LITERALS = [["true", true], ["false", false], ["null", null]];

/** A number whose spelling a JavaScript number would not give back. */
export class ExactNumber {
  constructor(text) {
    this.text = text;
  }
  toString() {
    return this.text;
  }
  valueOf() {
    return Number(this.text);
  }
}

/** Typing that is no value yet. `stringify` refuses it, so it can never be saved. */
export class Unfinished {
  constructor(type, text, message) {
    Object.assign(this, { type, text, message });
  }
}

export function typeOf(value) {
  if (value === null) return "null";
  if (typeof value === "string") return "text";
  if (typeof value === "number" || value instanceof ExactNumber) return "number";
  if (Array.isArray(value)) return "list";
  if (value instanceof Unfinished) return "unfinished";
  return typeof value === "object" ? "hash" : typeof value;
}

export const has = (hash, key) => hash != null && Object.hasOwn(hash, key);
export const get = (hash, key) => (has(hash, key) ? hash[key] : undefined);
export const entries = (hash) => keys(hash).map((key) => [key, hash[key]]);
export const withKey = (hash, key, value) => fromEntries([...entries(hash), [key, value]]);

export function keys(hash) {
  const own = Object.keys(hash ?? {});
  return hash?.[ORDER] ? [...new Set([...hash[ORDER].filter((k) => has(hash, k)), ...own])] : own;
}

export function fromEntries(pairs) {
  const list = [...pairs];
  const hash = Object.fromEntries(list); // Unlike assignment, this takes __proto__ as a key.
  if (list.some(([key]) => /^\d+$/.test(key))) hash[ORDER] = list.map(([key]) => key);
  return hash;
}

export const same = (a, b) => write(a, "", "", true) === write(b, "", "", true);

/** Text as it is, anything else as JSON. */
export const plain = (value) => (typeof value === "string" ? value : stringify(value));

export const stringify = (value, indent = 0) => write(value, " ".repeat(indent), "\n", false);

function write(value, step, margin, lenient) {
  if (value instanceof ExactNumber) return value.text;
  if (value instanceof Unfinished) {
    if (lenient) return `?${JSON.stringify(value.text)}`;
    throw new TypeError(`A value is unfinished: ${value.message}`);
  }
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw new TypeError(`${value} is not a JSON number`);
  }
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const inner = (item) => write(item, step, margin + step, lenient);
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const items = Array.isArray(value)
    ? value.map((item) => inner(item ?? null))
    : entries(value)
        .filter(([, item]) => item !== undefined)
        .map(([key, item]) => `${JSON.stringify(key)}:${step && " "}${inner(item)}`);
  if (!step || !items.length) return open + items.join(",") + close;
  return open + items.map((item) => margin + step + item).join(",") + margin + close;
}

export function parse(text) {
  const reader = new Reader(text);
  const value = reader.value();
  if (reader.peek() !== undefined) reader.fail("Expected the end");
  return value;
}

class Reader {
  at = 0;

  constructor(text) {
    this.text = text;
  }

  fail(what) {
    const lines = this.text.slice(0, this.at).split("\n");
    throw new SyntaxError(`${what} at line ${lines.length}, column ${lines.at(-1).length + 1}`);
  }

  peek() {
    while (this.at < this.text.length && " \n\r\t".includes(this.text[this.at])) this.at++;
    return this.text[this.at];
  }

  take(mark) {
    const found = this.peek() === mark;
    if (found) this.at++;
    return found;
  }

  value() {
    if (this.peek() === '"') return this.string();
    if (this.take("[")) return this.items("]", () => this.value());
    if (this.take("{")) return this.hash();
    for (const [word, value] of LITERALS) {
      if (this.text.startsWith(word, this.at)) {
        this.at += word.length;
        return value;
      }
    }
    NUMBER.lastIndex = this.at;
    const [spelling] = NUMBER.exec(this.text) ?? this.fail("Expected a value");
    this.at += spelling.length;
    return String(Number(spelling)) === spelling ? Number(spelling) : new ExactNumber(spelling);
  }

  items(close, read) {
    const items = [];
    if (this.take(close)) return items;
    do items.push(read());
    while (this.take(","));
    if (!this.take(close)) this.fail(`Expected a comma or ${close}`);
    return items;
  }

  hash() {
    const seen = new Set();
    const pair = () => {
      if (this.peek() !== '"') this.fail("Expected a key in double quotes");
      const key = this.string();
      if (seen.has(key)) this.fail(`The key ${JSON.stringify(key)} is repeated`);
      seen.add(key);
      if (!this.take(":")) this.fail("Expected a colon");
      return [key, this.value()];
    };
    return fromEntries(this.items("}", pair));
  }

  string() {
    STRING_STOP.lastIndex = this.at + 1;
    for (;;) {
      const [stop] = STRING_STOP.exec(this.text) ?? this.fail("Unclosed text");
      if (stop === '"') break;
      STRING_STOP.lastIndex++;
    }
    try {
      const string = JSON.parse(this.text.slice(this.at, STRING_STOP.lastIndex));
      this.at = STRING_STOP.lastIndex;
      return string;
    } catch {
      return this.fail("A bad escape or a line break in the text");
    }
  }
}
