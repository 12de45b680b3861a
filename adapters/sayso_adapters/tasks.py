"""Ends a task that runs in the background."""

import asyncio


async def cancel(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task], timeout=2)
