"""Reads a Parquet file, such as our own export, into rows of text."""

from collections.abc import Iterator
from importlib.util import find_spec

from benchmark.inputs import BadInput
from grading import cells

MAGIC = b"PAR1"
MOST_CHARACTERS = 500 << 20


def parquet_rows(data: bytes, source: str) -> Iterator[tuple[int, list[str]]]:
    """Numbered from the header, which is row 0."""
    if not find_spec("pyarrow"):
        raise BadInput(
            f"{source}: Parquet needs the `parquet` extra. In First Try's folder, run: "
            "pip install '.[parquet]'. Or give the table as CSV."
        )
    import pyarrow
    import pyarrow.parquet

    too_large = BadInput(f"{source}: this is over {MOST_CHARACTERS >> 20} MiB unpacked. Split it.")
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > MOST_CHARACTERS:
            raise too_large
        yield 0, file.schema_arrow.names
        number = characters = 0
        # Small batches, since one long value can be stored once and stand in every row.
        for batch in file.iter_batches(64):
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                texts = list(map(cells.as_text, row))
                number, characters = number + 1, characters + len(texts) + sum(map(len, texts))
                if characters > MOST_CHARACTERS:
                    raise too_large
                yield number, texts
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise BadInput(f"{source}: this is not a readable Parquet file. Save it again.") from error
