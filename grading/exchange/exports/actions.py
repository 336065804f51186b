from collections.abc import Iterator
from itertools import chain

from benchmark.studies.models import Study
from grading.accounts.models import Person
from grading.exchange.exports.catalogue import TABLES
from grading.exchange.exports.formats import FORMATS
from grading.scoring import history


def export(study: Study, table: str, format: str, *, blinded: bool = False) -> Iterator[bytes]:
    """The file, in chunks. Any BadInput comes now, before the caller has sent anything."""
    chunks = FORMATS[format].write(TABLES[table].rows(study, blinded))
    return chain([next(chunks, b"")], chunks)


def download(
    study: Study, table: str, format: str, *, blinded: bool, actor: Person
) -> Iterator[bytes]:
    chunks = export(study, table, format, blinded=blinded)
    history.record(study, actor, "downloaded", table, after={"format": format, "blinded": blinded})
    return chunks
