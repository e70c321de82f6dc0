"""Changes that wait for approval or for their time, or that end by themselves.

`sending` takes a write through the writer as usual, and one that waits stops before the commit. Its
record keeps the declarations that it would edit, as they were, and for a write of whole documents
only those edits. `timer` asks Redis each second for the first change that is due, and `making`
makes or undoes it. lua/temporary.lua keeps what each temporary declaration replaced, and
changes/review.py holds a planned write to the policy.

A rollout is due at least once a second. `rollouts.gate` then follows the new runs, and stores the
counts or makes a step. `stages` chooses hosts and judges their runs, and writes nothing.
"""
