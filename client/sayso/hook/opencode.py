"""opencode has no hooks to install. The plugin that `saysod start` gives it calls this one."""

from sayso.hook.hosts import HOSTS

OPENCODE = HOSTS["gemini"]._replace(
    name="opencode",
    reason_fields={"bash": "description", "task": "description"},
    shell="bash",
    reads=("read",),
    searches={"glob": ("pattern",), "grep": ("include",)},
    edits=("edit", "write"),
    patches=("apply_patch",),
    bookkeeping=("todowrite", "task", "question"),
    allowed_by_policy={"decision": "allow"},
)
