import asyncio
import os

from mcp import Client, StdioServerParameters

from tests.helpers import MEMCTL
from tests.soak.checks import check_filed, fact


async def run(*args):
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
    process = await asyncio.create_subprocess_exec(*MEMCTL, *args, **pipes)
    said, _ = await process.communicate()
    assert (process.returncode, b"pending." in said) == (0, False), said


async def by_command(texts):
    for text in texts:
        await run("remember", text, "--project", "ops")


async def by_server(texts):
    server = StdioServerParameters(command=MEMCTL[0], args=[*MEMCTL[1:], "mcp"], env={**os.environ})
    async with Client(server) as client:
        calls = (client.call_tool("remember", {"text": it, "project": "ops"}) for it in texts)
        assert [it.content for it in await asyncio.gather(*calls) if it.is_error] == []


async def owner(rounds):
    for _ in range(rounds):
        await run("consolidate", "--no-model")
        await run("review", "accept", "--all")


def test_twenty_writers_during_a_night_and_an_accept(memory, scale):
    each, servers = scale(2, 10), scale(3, 10)
    texts = [fact(number) for number in range(20 * each)]
    memory.remember(fact(9999), "ops")

    async def everyone():
        ways = [by_server] * servers + [by_command] * (20 - servers)
        await asyncio.gather(
            owner(scale(1, 3)), *(way(texts[at::20]) for at, way in enumerate(ways))
        )

    asyncio.run(everyone())
    check_filed(memory, [*texts, fact(9999)])
