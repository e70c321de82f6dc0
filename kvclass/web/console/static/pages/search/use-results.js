// The count of a search, and the part of its rows that is near the view.
import { api, useEffect, useLoad, useRef, useState } from "../../shell.js";

const SPARE_ROWS = 60; // Fetched on each side of the view.
const LOW_ROWS = 20; // With fewer to spare, it is time to fetch again.
const FIRST_PART = { offset: 0, limit: 100 };

/** As `useLoad`, but the last answer outlives an error. */
function useLastAnswer(load, deps, at) {
  const [state, last] = [useLoad(load, deps, { live: !at }), useRef()];
  last.current = state.data ?? last.current;
  return { ...state, data: last.current };
}

/** Its data is `{q, kind, at, count, warnings}`, which may be of an earlier query. */
export function useCount(q, kind, at) {
  return useLastAnswer(async (signal) => {
    const { data, warnings } = await api.read("/search", { q, kind, at, view: "count" }, signal);
    return { q, kind, at, count: data.count, warnings };
  }, [q, kind, at], at);
}

function covers({ offset, rows, total }, { first, last }) {
  const end = offset + rows.length;
  return offset <= Math.max(0, first - LOW_ROWS) && end >= Math.min(total, last + LOW_ROWS);
}

/**
 * Its data is `{search, fields, total, offset, rows, warnings}`; tell it `onView({first, last})`.
 * One request brings all that is held, so the rows are always of one revision.
 */
export function useRows({ q, kind, at }, fields) {
  const search = JSON.stringify([q, kind, at]);
  const [view, onView] = useState(null);
  const [wanted, want] = useState(null);
  const { offset, limit } = wanted?.search === search ? wanted : FIRST_PART;
  const state = useLastAnswer(async (signal) => {
    const query = { q, kind, at, fields: fields.join(), offset, limit };
    const { data: rows, headers, warnings } = await api.read("/search", query, signal);
    const total = Number(headers.get("X-Kvclass-Total"));
    return { search, fields, total, offset, rows, warnings };
  }, [search, fields.join(), offset, limit], at);

  // Waits for the request under way, so that dragging the scroll bar does not flood the gateway.
  useEffect(() => {
    const { data, loading, error } = state;
    if (loading || error || view?.search !== search || covers(data, view)) return;
    const start = Math.max(0, view.first - SPARE_ROWS);
    want({ search, offset: start, limit: view.last + SPARE_ROWS - start });
  }, [view, state.data, state.loading]);

  return { ...state, onView };
}
