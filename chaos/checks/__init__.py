"""One checker for each promise. It takes a history, and yields a sentence for each violation."""

from chaos.checks import changes, reads, runs, watches, writes

CHECKERS = (
    writes.writes_are_atomic,
    writes.no_acknowledged_write_is_lost,
    writes.no_write_is_applied_twice,
    writes.refused_writes_change_nothing,
    writes.idle_writes_wake_nobody,
    reads.unmarked_reads_are_fresh,
    reads.classifications_are_right,
    reads.known_hosts_are_answered,
    reads.outages_are_admitted,
    runs.dead_connections_are_left,
    runs.drills_lose_nothing,
    watches.watches_have_no_gap,
    watches.going_back_is_noticed,
    changes.each_step_is_made_once,
    changes.nobody_approves_their_own_change,
    changes.runs_decide_rollouts,
    changes.no_host_gets_a_mixture,
    changes.changes_leave_nothing_over,
    changes.changes_met_the_faults,
    runs.the_store_checks_clean,
    runs.service_comes_back,
    runs.the_run_is_not_vacuous,
)
