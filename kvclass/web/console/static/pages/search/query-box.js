// The query's text box, which completes the field or the value at the caret.
import {
  api, Combobox, formatNumber, html, json, session, useDebounced, useLayoutEffect, useLoad, useRef,
  useState,
} from "../../shell.js";
import { placeAt, restOf } from "./syntax.js";

const PAUSE_MS = 80;

async function suggest({ field, prefix, kind, q }, signal) {
  if (field === undefined) {
    const reply = await api.get("/search/fields", { prefix }, signal);
    return reply.field.map(({ name, kind: hint, term }) => (
      { value: term, label: name, hint, keepsOpen: true }
    ));
  }
  const reply = await api.get("/search/values", { field, prefix, kind, q }, signal);
  return reply.value.map(({ value, count, term }) => (
    { value: term, label: json.plain(value) || '""', hint: formatNumber(count) }
  ));
}

function useSuggestions(text, place, kind) {
  const q = (place?.field !== undefined && session.reads && restOf(text, place)) || null;
  const asked = useDebounced(
    place && JSON.stringify({ field: place.field, prefix: place.prefix, kind, q }),
    PAUSE_MS,
  );
  const { data } = useLoad(async (signal) => {
    const question = JSON.parse(asked);
    return { ...question, options: await suggest(question, signal) };
  }, [asked], { enabled: Boolean(asked) });
  if (!place || !data || data.field !== place.field || data.q !== q) return [];
  if (data.prefix === place.prefix) return data.options;
  // Until the next answer, what still fits of the last one.
  const prefix = place.prefix.toLowerCase();
  return data.options.filter(({ label }) => label.toLowerCase().includes(prefix));
}

/** `onEdit(text)` is called for typing and picking alike. */
export function QueryBox({ text, kind, onEdit, onEnter, onLeave, ...rest }) {
  const [input, nextCaret] = [useRef(), useRef(null)];
  const [caret, setCaret] = useState(null); // Null while the focus is elsewhere.
  const place = caret === null ? null : placeAt(text, Math.min(caret, text.length));
  const options = useSuggestions(text, place, kind);
  const followCaret = () => setCaret(input.current.selectionStart);

  useLayoutEffect(() => {
    if (nextCaret.current === null) return;
    input.current.setSelectionRange(nextCaret.current, nextCaret.current);
    nextCaret.current = null;
  });

  function pick(term) {
    const after = text.slice(place.end);
    const endsTerm = place.field !== undefined && !after.startsWith(")");
    const before = text.slice(0, place.start) + term + (endsTerm ? " " : "");
    nextCaret.current = before.length;
    setCaret(before.length);
    onEdit(before + (endsTerm ? after.trimStart() : after));
  }

  function type(typed) {
    followCaret();
    onEdit(typed);
  }

  function leave() {
    setCaret(null);
    onLeave();
  }

  return html`<div class="search-box" onfocusout=${leave}>
    <${Combobox} label="Query" value=${text} options=${options} filter=${false} inputRef=${input}
      class="mono" data-search placeholder="A name, or terms such as class:ntp site:ams"
      onInput=${type} onPick=${pick} onEnter=${onEnter}
      onFocus=${followCaret} onKeyUp=${followCaret} onMouseUp=${followCaret} ...${rest} />
  </div>`;
}
