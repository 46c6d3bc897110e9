"""The official client, which starts the relay for a URL and quits when its own input ends."""
import os
import sys

import anyio
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main():
    args = ["mcp", "connect", sys.argv[1]]
    relay = StdioServerParameters(command="cursor-id", args=args, env=dict(os.environ))
    async with stdio_client(relay) as streams, ClientSession(*streams) as session:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(session.initialize)
            await anyio.to_thread.run_sync(sys.stdin.read)
            tasks.cancel_scope.cancel()


try:
    anyio.run(main)
except* anyio.BrokenResourceError:
    pass  # The relay answers the open call as it stops, when the session no longer listens.
