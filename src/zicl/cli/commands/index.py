"""`zicl index`."""

from argparse import Namespace

from zicl.cli import display
from zicl.settings import SMALL_ENCODER


def run(options: Namespace) -> None:
    from zicl.corpus import Index
    from zicl.corpus.storage import prepare_folder
    from zicl.models.encoder import load_encoder

    prepare_folder(options.output)
    index = Index.build(
        options.paths, load_encoder(options.encoder or SMALL_ENCODER, options.device)
    )
    index.save(options.output)
    display.print_notes([f"Indexed {len(index):,} sentences in {options.output}."])
