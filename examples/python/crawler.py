"""A crawler of made-up pages: asyncio fetches them, and a pool of threads indexes them.

    tickline run -o crawler.tick -- python3 examples/python/crawler.py
    tickline stats crawler.tick
    tickline async crawler.tick
    tickline flows crawler.tick
"""

from __future__ import annotations

import asyncio
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator

import tickline

BATCHES, PAGES_IN_BATCH = 5, 8
WORDS = "frame zone plot flow thread channel lock sample".split()

# Off unless asked for: tickline run --channels +words
words_channel = tickline.Channel("words", on=False)


@tickline.zone  # an async zone, from its start to its result
async def fetch(page: int) -> str:
    chance = random.Random(page)
    await asyncio.sleep(chance.uniform(0.001, 0.01))
    return "\n".join(" ".join(chance.choices(WORDS, k=200)) for _ in range(10))


@tickline.zone(channel=words_channel)  # a zone each time that it runs
def words_by_line(text: str) -> Iterator[list[str]]:
    for line in text.splitlines():
        yield line.split()


def index(page: int, text: str) -> Counter[str]:
    with tickline.zone("index", color=0x3C8DBC) as zone:
        tickline.flow_end(page)
        zone.argument("page", page)
        counts: Counter[str] = Counter()
        for words in words_by_line(text):
            counts.update(words)
        return counts


async def visit(page: int, pool: ThreadPoolExecutor) -> Counter[str]:
    text = await fetch(page)
    with tickline.zone("hand over"):
        tickline.flow_begin("page", page)
        indexed = asyncio.get_running_loop().run_in_executor(pool, index, page, text)
    return await indexed


async def crawl() -> Counter[str]:
    total: Counter[str] = Counter()
    with ThreadPoolExecutor(2, thread_name_prefix="indexer") as pool:
        tickline.frame()
        for batch in range(BATCHES):
            pages = range(batch * PAGES_IN_BATCH, (batch + 1) * PAGES_IN_BATCH)
            for counts in await asyncio.gather(*(visit(page, pool) for page in pages)):
                total += counts
            tickline.plot("words seen", sum(total.values()))
            tickline.message(f"batch {batch} is done")
            tickline.frame()
    return total


if __name__ == "__main__":
    print(asyncio.run(crawl()).most_common(3))
