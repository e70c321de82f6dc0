"""Holds a planned write to the policy, and lets its stored change decide on its own next move."""

from kvclass.access.scopes import fits
from kvclass.changes.base import Change, Context, Options, Outlook, Step, Write
from kvclass.changes.effects import Planned
from kvclass.changes.later_effects import affected_later, hosts_among, returning
from kvclass.errors import Invalid, NeedsApproval, counted
from kvclass.history.preview import Preview, preview
from kvclass.store.policy import Approve, Staging
from kvclass.store.records import Note


class NeedsStages(NeedsApproval):
    """Whoever can store a change sends the write again, in the policy's stages."""

    def __init__(self, cause: str, stage: Staging) -> None:
        super().__init__(f"this needs stages or approval: {cause}", reason=cause)
        self.cause, self.stage = cause, stage


def is_needed(context: Context, change: Change, write: Write) -> bool:
    """It costs a second call to Redis, to plan the write."""
    if context.step and context.step.review:
        return True
    policy = context.follower.policy.current
    is_asked = _asked(context) or (policy and policy.stage)
    return bool(is_asked) and change.is_checked and not write.sends_facts


async def reviewed(
    context: Context, write: Write, planned: Planned, note: Note, found: Preview | None
) -> Note:
    """Gives the note with the move of its stored change, if it has one.

    `found` is the preview that the caller asked for, if any.
    """
    shown, real, taken, _ = planned
    before, after, impact, renames = shown
    # A stored change keeps the usual number of examples, whatever its sender asked to see.
    if not (found and (context.options.dry_run or context.options.examples == Options().examples)):
        found = await preview(before, after, impact, renames)
    outlook = Outlook(before, after, real.after, impact, renames, found, taken, bool(write.stages))
    if (asked := _asked(context)) and (cause := await _objection(context, asked, outlook)):
        _refuse_unless_overridden(context, cause, len(found.affected))
    if not outlook.is_staged:
        _hold_to_stages(context, len(found.affected))
    if context.step and context.step.review:
        return note._replace(move=await context.step.review(context, outlook))
    return note


def _hold_to_stages(context: Context, affected: int) -> None:
    policy, step = context.follower.policy.current, context.step or Step("")
    if not (policy and policy.stage and affected > policy.stage.above):
        return
    cause = f"it affects {counted(affected, 'host')}, over the policy's {policy.stage.above:,}"
    if not (step.unstageable or context.options.override):
        raise NeedsStages(cause, policy.stage)
    if context.options.override or not step.has_approval:
        cause += f"; but {step.unstageable}" if step.unstageable else ""
        _refuse_unless_overridden(context, cause, affected)


def _asked(context: Context) -> Approve | None:
    policy = context.follower.policy.current
    is_exempt = context.step is not None and context.step.has_approval
    return None if policy is None or is_exempt else policy.approve


async def _objection(context: Context, asked: Approve, outlook: Outlook) -> str | None:
    edited, graph = outlook.impact.edited, context.graph
    # To end or extend an expiry changes no host now, but every host below it later.
    kept = graph.reached_by(set(outlook.taken)) | await returning(context, outlook)
    if asked.node:
        below = outlook.before.reached_by(edited) | outlook.after.reached_by(edited)
        touched = below.union(kept, outlook.found.affected)
        for glob in asked.node:
            if glob in touched or ("*" in glob and any(fits((glob,), name) for name in touched)):
                return f"the policy protects {glob} and its ancestors"
    if asked.above is not None:
        hosts, when = hosts_among(graph, kept).union(outlook.found.affected), ""
        below = hosts_among(outlook.after, outlook.impact.reached)
        if len(hosts) <= asked.above < len(hosts | below):
            hosts |= await affected_later(context, outlook, below)
            when = " once a rollout or an expiry has ended"
        if len(hosts) > asked.above:
            count = counted(len(hosts), "host")
            return f"this affects {count}{when}, and the policy allows {asked.above:,}"
    return None


def _refuse_unless_overridden(context: Context, cause: str, affected: int) -> None:
    options, result = context.options, context.result
    if options.override and not options.comment.strip():
        raise Invalid(f"{cause}, so override=true needs a comment that says why")
    if options.override:
        result.overridden = cause
    elif options.dry_run or (context.step and context.step.may_ask_approval):
        result.needs_approval = cause
        context.warn(f"this needs approval: {cause}")
    else:
        raise NeedsApproval(
            f"this needs approval: {cause}; to ask for it, add propose=true",
            reason=cause,
            affected=affected,
        )
