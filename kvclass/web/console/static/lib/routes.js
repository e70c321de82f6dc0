import { session } from "./session.js";

const anyone = () => true;

function mayReadHistory(_, query) {
  if (session.reads) return true;
  if (query.class) return !query.node && session.mayEditClass(query.class);
  return Boolean(query.node) && session.mayEditNode(query.node);
}

/** `page` is a folder of pages/, and `section` the entry of the navigation that it belongs to. */
export const ROUTES = [
  { path: "/", page: "dashboard", title: "Dashboard", allows: () => session.reads },
  { path: "/search", page: "search", title: "Search", allows: () => session.reads },
  {
    path: "/node/:id", page: "node", title: "Node", section: "/search",
    allows: ({ id }) => session.mayReadNode(id),
  },
  {
    path: "/edit/:id", page: "edit", title: "Edit", section: "/search",
    allows: ({ id }) => session.mayEditNode(id),
  },
  { path: "/new", page: "edit", title: "New node", allows: () => session.createsNodes },
  { path: "/classes", page: "classes", title: "Classes", allows: () => session.listsClasses },
  {
    path: "/class/:id", page: "class", title: "Class", section: "/classes",
    allows: () => session.listsClasses, // The page itself refuses someone else's class.
  },
  { path: "/changes", page: "changes", title: "Changes", allows: () => session.seesChanges },
  {
    path: "/changes/:id", page: "changes", title: "Change", section: "/changes",
    allows: () => session.seesChanges,
  },
  {
    path: "/policy", page: "policy", title: "Policy", section: "/changes",
    allows: () => session.isAdmin,
  },
  { path: "/history", page: "history", title: "History", allows: mayReadHistory },
  {
    path: "/history/:id", page: "history", title: "Revision", section: "/history",
    allows: () => session.reads,
  },
  { path: "/jobs", page: "jobs", title: "Jobs", allows: () => session.reads },
  { path: "/jobs/:id", page: "jobs", title: "Job", section: "/jobs", allows: () => session.reads },
  { path: "/tokens", page: "tokens", title: "Tokens", allows: () => session.isAdmin },
  { path: "/audit", page: "audit", title: "Audit trail", allows: () => session.isAdmin },
  { path: "/login/:id", page: "login", title: "Sign the command line in", allows: anyone },
  { path: "/webhooks", page: "webhooks", title: "Webhooks", allows: () => session.isAdmin },
  { path: "/api", page: "api", title: "API", allows: anyone },
];
