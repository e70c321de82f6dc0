"""Refuses a command that would hand a value to another program as code, where that shows."""

import re
from collections.abc import Iterator
from itertools import dropwhile, pairwise

from kvclass.jobs.configurators.shell_syntax import ASSIGNMENT, MARK, Command
from kvclass.jobs.task import HandlerError

_BEFORE_A_PROGRAM = {"!", "{", "if", "then", "elif", "else", "while", "until", "do"}
_WRAPPERS = {
    *("sudo", "doas", "env", "exec", "command", "builtin", "time", "timeout", "nice", "nohup"),
    *("xargs", "sshpass", "setsid", "stdbuf", "chroot", "flock", "busybox"),
}
_SHELLS = {"sh", "bash", "dash", "ash", "ksh", "zsh", "csh", "tcsh", "fish"}
_EVALUATORS = {"eval", "trap", "let", "alias", "watch", "source", "."}
_AWKS = {"awk", "gawk", "mawk"}
# The option that is followed by code.
_CODE_OPTIONS = {
    **dict.fromkeys(("su", "runuser", "flock", "script"), r"-[a-z]*c|--(?:session-)?command"),
    **dict.fromkeys(("perl", "ruby"), r"-[a-z]*[eE]"),
    "python": r"-[A-Za-z]*c",
    "node": r"-[ep]|--eval|--print",
    "php": r"-r",
    "env": r"-S|--split-string",
}
_SSH_TAKES_ARGUMENT = re.compile(r"-[46AaCfGgKkMNnqsTtVvXxYy]*[BbcDEeFIiJLlmOoPpQRSWw]")


def check(command: Command) -> Iterator[str]:
    """Gives the words that must not turn out to be options once their values are known."""
    words = list(dropwhile(_precedes_program, command.words))
    if not words:
        return
    wrapped = _name(words[0]) in _WRAPPERS
    if MARK.search(words[0]) or (wrapped and words[1:] and MARK.match(words[1])):
        raise HandlerError("a template cannot name the program to run")
    for at, word in enumerate(words):
        name, rest = _name(word), words[at + 1 :]
        if at and words[at - 1] in ("-s", "--shell"):  # useradd -s /bin/sh
            continue
        # Elsewhere the word may be a package or a service; but `docker exec x sh -c` is code.
        is_program = at == 0 or wrapped
        if name in _SHELLS:
            _check_shell(name, rest, is_program, command.fed)
        elif name in _CODE_OPTIONS:
            _check_code_option(name, rest)
        elif is_program and name == "ssh":
            yield from _check_ssh(rest, command.fed)
        elif is_program and name in _AWKS:
            _refuse_values(name, _split_options(rest, "-[vFf]")[1][: "-f" not in rest])
        elif name in _EVALUATORS and (at == 0 or (at == 1 and wrapped)):
            _refuse_values(name, rest)


def _precedes_program(word: str) -> bool:
    return word in _BEFORE_A_PROGRAM or bool(ASSIGNMENT.match(word))


def _name(word: str) -> str:
    return re.sub(r"(?<=[a-z])[0-9.]+$", "", word.rpartition("/")[2])


def _split_options(
    words: list[str], takes_argument: str | re.Pattern[str]
) -> tuple[list[str], list[str]]:
    at = 0
    while at < len(words) and words[at].startswith(("-", "+")):
        at += 2 if re.fullmatch(takes_argument, words[at]) else 1
    return words[:at], words[at:]


def _refuse_values(program: str, words: list[str]) -> None:
    if any(map(MARK.search, words)):
        advice = "pass it as an argument, or in env"
        if program == "ssh":
            advice = "use operation_host"
        elif program in _SHELLS:
            advice = "use inputs.script, or pass it as an argument after the text"
        raise HandlerError(f"{program} would run a template's value as code; {advice}")


def _refuse_fed(program: str) -> None:
    raise HandlerError(f"{program} would run its standard input, which may hold a template's value")


def _check_shell(name: str, words: list[str], is_program: bool, fed: bool) -> None:
    options, operands = _split_options(words, r"[-+][a-z]*[oO]|--rcfile|--init-file")
    letters = "".join(option for option in options if not option.startswith("--"))
    if "c" in letters or "--command" in options or (is_program and "s" not in letters):
        _refuse_values(name, options + operands[:1])
    if fed and "c" not in letters and ("s" in letters or not operands):
        _refuse_fed(name)


def _check_code_option(name: str, words: list[str]) -> None:
    option = _CODE_OPTIONS[name]
    for word, following in pairwise([*words, ""]):
        if re.fullmatch(option, word):
            _refuse_values(name, [following])
        elif re.match(option, word):
            _refuse_values(name, [word])
        elif name == "python" and not word.startswith("-"):
            return  # The options that follow are its script's.


def _check_ssh(words: list[str], fed: bool) -> Iterator[str]:
    options, operands = _split_options(words, _SSH_TAKES_ARGUMENT)
    later_options, remote = _split_options(operands[1:], _SSH_TAKES_ARGUMENT)
    _refuse_values("ssh", remote)
    for before, option in pairwise(["", *options, *later_options]):
        whole_setting = MARK.match(option.removeprefix("-o")) and "-o" in (before, option[:2])
        if whole_setting or "command" in option.lower():
            _refuse_values("ssh", [option])
    if fed and not remote:
        _refuse_fed("ssh")
    list(check(Command(" ".join(remote).split(), fed)))
    yield from operands[:1]
