// A filtered, paged list whose state is in the URL, as `q` and `page`.
import {
  api, Button, formatNumber, html, setQuery, useDebounced, useEffect, useLoad,
} from "../../shell.js";

const PAGE_SIZE = 50;

/** `useLoad`'s state, live. Its data is the reply, with `total`, `offset` and `contains`. */
export function usePagedList(route, query, options) {
  const contains = useDebounced((query.q ?? "").trim());
  const page = /^[1-9]\d{0,8}$/.test(query.page) ? Number(query.page) : 1;
  const offset = (page - 1) * PAGE_SIZE;
  async function load(signal) {
    const reply = await api.read(route, { ...options, contains, offset, limit: PAGE_SIZE }, signal);
    return { ...reply, contains, offset, total: Number(reply.headers.get("X-Kvclass-Total")) };
  }
  const list = useLoad(load, [contains, offset, ...Object.values(options)], { live: true });

  // A list can shrink under its last page.
  useEffect(() => {
    const { total, offset: start } = list.data ?? {};
    if (start > 0 && start >= total) goTo(Math.ceil(total / PAGE_SIZE));
  }, [list.data]);
  return list;
}

const goTo = (page, options) => setQuery({ page: page > 1 ? page : null }, options);

export const Filter = ({ label, query }) => html`<input type="search" class="grow" data-search
  aria-label=${label} placeholder=${label} autocomplete="off" spellcheck=${false}
  value=${query.q ?? ""}
  onInput=${(event) => setQuery({ q: event.currentTarget.value, page: null })} />`;

export function Pager({ total, offset }) {
  if (total <= PAGE_SIZE) return null;
  const [page, end] = [offset / PAGE_SIZE + 1, Math.min(total, offset + PAGE_SIZE)];
  const step = (by) => () => goTo(page + by, { push: true });
  return html`<nav class="classes-pager row spread" aria-label="Pages">
    <span class="muted small" role="status">
      ${formatNumber(offset + 1)}–${formatNumber(end)} of ${formatNumber(total)}
    </span>
    <div class="row">
      <${Button} small icon="left" disabled=${page === 1} onClick=${step(-1)}>Previous<//>
      <${Button} small icon="right" disabled=${end === total} onClick=${step(1)}>Next<//>
    </div>
  </nav>`;
}
