"""generate.py PROMPT [COUNT]: continues a text with DistilGPT-2, printing tokens as they come."""

import sys

import gpt
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

prompt, count = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 40
tokenizer = Tokenizer.from_pretrained("distilbert/distilgpt2")
tokens = tokenizer.encode(prompt).ids
session = gpt.Session()

print(prompt, end="", flush=True)
stream = DecodeStream(skip_special_tokens=True)
for position in range(len(tokens) + count - 1):
    # The session keeps the keys and values of the tokens before this one.
    step = {
        "input_ids": [[tokens[position]]],
        "position_ids": [[position]],
        "attention_mask": [[1] * (position + 1)],
    }
    [logits] = session.run(["logits"], step)
    if position == len(tokens) - 1:
        tokens.append(int(logits[0, -1].argmax()))
        if tokens[-1] == tokenizer.token_to_id("<|endoftext|>"):
            break
        print(stream.step(tokenizer, tokens[-1]) or "", end="", flush=True)
print()
