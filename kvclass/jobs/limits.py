"""Limits on what admins and workers send."""

from kvclass.model.limits import MIB

FILE_BYTES = 16 * MIB
STATE_BYTES = 16 * MIB
RUN_BYTES = 8 * MIB
REPORT_BYTES = 32 * MIB
REPORT_ITEMS = 10_000
HANDLERS = 1000
OUTPUTS_BYTES = 256 * 1024
JOBS_PER_PAGE = 1000
WAIT_SECONDS = 60

# Text over these is cut, since refusing the report would run the job again.
MESSAGE_BYTES = 2000
HANDLER_OUTPUT_BYTES = 64 * 1024
JOB_OUTPUT_BYTES = 1 * MIB
