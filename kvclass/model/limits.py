"""Every limit on input. The Lua library is given these same numbers when it is assembled."""

MIB = 1024 * 1024

NAME_BYTES = 255
DOCUMENT_BYTES = 1 * MIB
DOCUMENT_TEXT_BYTES = 8 * MIB  # As it is sent: indentation and escapes take room.
FACTS_BYTES = 8 * MIB
BATCH_DOCUMENTS = 10_000
BATCH_BYTES = 32 * MIB
PREVIEW_DOCUMENTS = 500_000
PREVIEW_BYTES = 256 * MIB
CLASS_MEMBERS = 100_000
UNFORCED_REMOVALS = 10  # By a list or a prune; or half of what is there, if that is more.
PARENTS = 64
INHERITANCE_DEPTH = 64
VALUE_NESTING = 32
COMMENT_BYTES = 4096
SCHEMA_BYTES = 64 * 1024
ENVIRONMENT_BYTES = 32 * MIB
QUERY_BYTES = 4096
QUERY_NESTING = 64
QUERY_SECONDS = 5
TABLE_FIELDS = 64
REPORT_FIELDS = 8
REPORT_ROWS = 500_000
HOST_LIST_BYTES = 8 * MIB
SHEET_BYTES = 64 * MIB
SHEET_CELLS = 5_000_000
KEPT_RUNS = 20
RUN_MESSAGE_BYTES = 1024
FAILED_CLASSES = 100
RUN_REPORT_BYTES = 16 * MIB  # Puppet's own, which may list every resource.
RUN_REPORT_VALUES = 2 * MIB

# A parsed value takes some hundred bytes, however short its text.
BODY_VALUES = MIB
BYTES_PER_JSON_VALUE = 8  # Where a route takes so many bytes that this allows more.
BODIES_IN_FLIGHT_BYTES = 64 * MIB
HEADERS = 64
HEADER_BYTES = 8190
URL_BYTES = 48 * 1024  # Room for a query, a comment and a change_id, with every byte escaped.
BODY_SECONDS = 60
SILENCE_SECONDS = 10
SLOWEST_BYTES_PER_SECOND = 4096
UNREAD_SECONDS = 20

# Redis serves nobody while a write runs, so a write's cost is bounded before it starts.
# One step is about one change to a class index.
WRITE_STEPS = 2_000_000

FINISHED_CHANGES = 10_000  # Kept of each state.
HISTORY_REVISIONS = 100_000
HISTORY_BYTES = 512 * MIB
CACHE_BYTES = 1024 * MIB  # Of rendered answers, in each worker.
