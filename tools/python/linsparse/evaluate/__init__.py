"""A command that measures a checkpoint's quality on a text: `python -m linsparse.evaluate -h`."""
