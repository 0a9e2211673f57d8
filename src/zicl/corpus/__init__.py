"""Raw text, cut into sentences and searchable by meaning."""

from zicl.corpus.documents import read_documents, split_sentences
from zicl.corpus.index import Index
from zicl.corpus.storage import is_index

__all__ = ["Index", "is_index", "read_documents", "split_sentences"]
