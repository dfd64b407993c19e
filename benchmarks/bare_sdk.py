"""The yardstick: the same calls through the SDK's quickest transport, with nothing checked or stored."""

import asyncio
import json
import sys
from pathlib import Path

import openai


async def ask(url, prompts, concurrency):
    waiting = iter(prompts)
    async with openai.AsyncOpenAI(
        base_url=url, api_key="none", http_client=openai.DefaultAioHttpClient()
    ) as client:

        async def work():
            for prompt in waiting:
                await client.chat.completions.create(
                    model="simulated", messages=[{"role": "user", "content": prompt}]
                )

        await asyncio.gather(*(work() for _ in range(concurrency)))


if __name__ == "__main__":
    asyncio.run(ask(sys.argv[1], json.loads(Path(sys.argv[2]).read_text()), 8))
