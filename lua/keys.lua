-- Every key of a store; docs/redis.md describes them. A name ending in ":" takes a suffix.
local keys = {}

function keys.under(prefix)
  return {
    meta = prefix .. ":meta",
    revision = prefix .. ":revision",
    history = prefix .. ":history",
    history_sizes = prefix .. ":history_sizes",
    channel = prefix .. ":changes",

    nodes = prefix .. ":nodes",
    versions = prefix .. ":versions",
    node = prefix .. ":node:",
    classes = prefix .. ":classes:",
    attributes = prefix .. ":attributes:",
    class_settings = prefix .. ":class_settings",
    attribute_settings = prefix .. ":attribute_settings",

    environments = prefix .. ":environments",

    members = prefix .. ":members:",
    declared = prefix .. ":declared:",
    cancelled = prefix .. ":cancelled:",
    parameterised = prefix .. ":parameterised:",
    children = prefix .. ":children:",
    subgroups = prefix .. ":subgroups:",
    parents = prefix .. ":parents",
    tags = prefix .. ":tags",
    retired = prefix .. ":retired",

    staged = prefix .. ":staged",
    staged_edits = prefix .. ":staged_edits:",
    staged_parents = prefix .. ":staged_parents:",
    reached = prefix .. ":reached:",

    facts = prefix .. ":facts:",
    trusted = prefix .. ":trusted:",
    former = prefix .. ":former:",
    fact_versions = prefix .. ":fact_versions",
    seen = prefix .. ":seen",
    unsettled = prefix .. ":unsettled",
    held_back = prefix .. ":held_back",
    rule_lease = prefix .. ":rule_lease",

    runs = prefix .. ":runs:",
    run_versions = prefix .. ":run_versions",
    applied = prefix .. ":applied",
    looked_up = prefix .. ":looked_up",
    puppet_lookups = prefix .. ":puppet_lookups",
    created = prefix .. ":created",

    change = prefix .. ":change:",
    change_states = prefix .. ":change_states:",
    change_due = prefix .. ":change_due",
    change_lease = prefix .. ":change_lease",
    temporary = prefix .. ":temporary",
    temporary_parents = prefix .. ":temporary_parents",
    temporary_of = prefix .. ":temporary:",
    policy = prefix .. ":policy",

    token = prefix .. ":record:token:",
    token_versions = prefix .. ":token_versions",
    host_tokens = prefix .. ":host_tokens:",
    token_used = prefix .. ":token_used",
    sessions = prefix .. ":sessions",
    people = prefix .. ":people",
    freeze = prefix .. ":freeze",
    audit = prefix .. ":audit",
    audit_sessions = prefix .. ":audit_sessions",
  }
end

return keys
