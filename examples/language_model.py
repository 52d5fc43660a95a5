"""Measure a language model on any server that speaks OpenAI's API, such as vLLM or Ollama.

    pip install openai
    python examples/language_model.py http://localhost:11434/v1 qwen3

If the server needs a key, put it in MODEL_API_KEY. After an error or Ctrl-C, run the same command
again: the transcript keeps every reply.
"""

import argparse
import os
import re

from openai import AsyncOpenAI

from salvo_gym.arena import evaluate
from salvo_gym.play import TextAgent

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("url", help="The server's address, which usually ends in /v1.")
parser.add_argument("model")
parser.add_argument("--opponent", default="easy")
parser.add_argument("--rules", default="mini")
parser.add_argument("--games", type=int, default=64)
parser.add_argument("--retries", type=int, default=2)
parser.add_argument("--concurrency", type=int, default=32)
parser.add_argument("--max-tokens", type=int, default=4096)
parser.add_argument("--transcript", help="By default, a file that is named after the model.")
options = parser.parse_args()

# Left to itself, the client would send OPENAI_API_KEY to whichever server this is.
client = AsyncOpenAI(base_url=options.url, api_key=os.environ.get("MODEL_API_KEY") or "none")


async def respond(prompt):
    completion = await client.chat.completions.create(
        model=options.model,
        messages=[{"role": "user", "content": prompt}],
        max_tokens=options.max_tokens,
    )
    choice = completion.choices[0]
    # A reply that was cut off may end in a draft, or in the B1 of B10.
    return None if choice.finish_reason == "length" else choice.message.content


# The name has the settings too, so that a transcript's replies are never used under others.
name = f"{options.model}, {options.max_tokens} tokens"
agent = TextAgent(
    respond,
    retries=options.retries,
    concurrency=options.concurrency,
    model=name,
    transcript=options.transcript or re.sub(r"[^\w.-]+", "-", name) + ".jsonl",
)
print(evaluate(agent, options.opponent, rules=options.rules, games=options.games, progress=True))
