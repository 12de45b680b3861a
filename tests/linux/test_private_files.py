"""Masks for the system's private files, which one start notes down for the next."""

from pathlib import Path

import pytest

from tests.linux.test_sandbox import Box, top  # noqa: F401

pytestmark = pytest.mark.real


def test_a_private_file_that_is_added_between_two_starts_is_masked(top):  # noqa: F811
    box, folder = Box(top, "root"), Path("/usr/share/sayso-test/deep")
    folder.mkdir(parents=True)
    (folder / "public").write_text("public")
    assert box.sh(f"cat {folder}/*").stdout == "public"
    (folder / "key").touch(0o600)
    (folder / "key").write_text("private")
    assert [box.sh(f"cat {folder}/*").stdout for _ in range(2)] == ["public"] * 2
