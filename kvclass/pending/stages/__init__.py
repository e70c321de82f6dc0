"""Which hosts a stage of a rollout takes, and what their runs say of it. Nothing here writes."""
