"""Streams a model's answer to a question, within 1 GiB. Usage: answer.py MODEL QUESTION"""

import sys

import takt


def main(path: str, question: str) -> None:
    with takt.Runtime(memory_bytes=1 << 30) as runtime, runtime.load(path) as model:
        for event in model.submit([{"role": "user", "content": question}], max_tokens=256):
            print(event.text, end="", flush=True)
    print()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        main(sys.argv[1], sys.argv[2])
    except takt.Error as error:
        sys.exit(f"answer: {error}")
