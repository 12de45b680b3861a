"""The morning report: what happened since a person's last one."""
