"""How a route describes a parameter, and the parameters that several route files share."""

from typing import NamedTuple

from kvclass.web.openapi.schemas import COUNT, NAME, Schema, any_of, enum


class Param(NamedTuple):
    name: str
    description: str
    schema: object = str
    example: object = None
    required: bool = False


KIND = Param("kind", "Which nodes count", enum("host", "group", "all"))
VIEW = Param("view", "With or without what is inherited", enum("resolved", "declared"))
LIMIT = Param("limit", "The most items in one page", Schema(int, minimum=1))
AFTER = Param("after", "The last name of the previous page")
OFFSET = Param("offset", "How many items to skip; not with after", COUNT)
FORCE = Param("force", "Overrides the guard that would refuse the write", bool)
AT = Param("at", "A revision, an ISO 8601 time or an age such as 2h", any_of(COUNT, str), example=1)
COMMENT = Param("comment", "Kept in history")
CHANGE_ID = Param("change_id", "Shared by the writes of one job")
DRY_RUN = Param("dry_run", "Stores nothing and says what would change", bool)
MAX_AFFECTED = Param("max_affected", "Refuses a write that changes more hosts", COUNT)
IF_EFFECT = Param("if_effect", "Refuses a write unless a dry run would give this effect")
UNCHECKED = Param("unchecked", "Writes it though it breaks the Puppet code or a schema", bool)
EXAMPLES = Param(
    "examples", "How many hosts a dry run lists for each difference; 3 unless given", COUNT
)
IF_MATCH = Param("If-Match", "The ETag of the declared view")
IF_NONE_MATCH = Param("If-None-Match", "An ETag; on a write, * only creates")
CLASS = Param("class", "Only what concerns this class", NAME)
TOKEN = Param("token", "The token of a client that cannot send a header")
Q = Param("q", "A query; without one every node matches", example="class:ntp")
ROW_LIMIT = Param("limit", "The most rows to give", Schema(int, minimum=1))
ROW_TERMS = Param("terms", "Also give the search terms that find each row's nodes", bool)
PAGING = (LIMIT, AFTER)
WRITE_OPTIONS = (COMMENT, CHANGE_ID, DRY_RUN, MAX_AFFECTED, UNCHECKED, EXAMPLES)
PROPOSE = Param("propose", "Keeps it until someone else approves it", bool)
START = Param("start", "Makes it then: an ISO 8601 time, or a span from now such as 2h")
UNTIL = Param("until", "Undoes it then: an ISO 8601 time, or a span from when it is made")
OVERRIDE = Param("override", "An admin's: passes the policy, with a comment", bool)
ROLLOUT_OPTIONS = (
    Param("stages", "Growing shares or numbers of hosts that it reaches first, as in 1%,10%,50%"),
    Param("spread", "Each stage takes its share from every value of this field"),
    Param("quorum", "How many of a stage's healthy hosts must report a good run; 90% by default"),
    Param("soak", "How long a stage then lasts; by default until a second run, and 10m at least"),
    Param("max_failed", "More failed or silent hosts than this roll it back; 2% by default"),
)
CHANGE_OPTIONS = (IF_EFFECT, PROPOSE, START, UNTIL, OVERRIDE, *ROLLOUT_OPTIONS)
IN_PATH = (
    Param("node", "", NAME, example="web1"),
    Param("class", "", NAME, example="ntp"),
    Param("attribute", "", NAME, example="rack"),
)
