"""What an agent said last in answer to a message, by its transcripts."""

from collections.abc import Sequence

from benchmark.transcripts import index
from benchmark.transcripts.events import Kind
from benchmark.transcripts.reading import Kept

MOST_CHARACTERS = 50_000


def last_reply(files: Sequence[Kept], message: str) -> str:
    """A session may go on past the message. Where no prompt has it, the last prompt counts."""
    replies = [_reply_in(file.blob, _plain(message)) for file in files]
    return max(replies, key=lambda found: (bool(found[1]), found[0]), default=(False, ""))[1]


def _reply_in(blob: str, message: str) -> tuple[bool, str]:
    """Says also whether a prompt has the message."""
    if index.summary_of(blob).subagent:
        return False, ""
    with index.opened(blob) as database:
        prompts = database.execute(
            "SELECT rowid, text FROM events WHERE kind = ? AND NOT subagent ORDER BY rowid",
            [Kind.PROMPT.value],
        )
        starts, asked = [0], None
        for row, text in prompts:
            asked = len(starts) if message and message in _plain(text) else asked
            starts.append(row)
        start, *later = starts[-1:] if asked is None else starts[asked:]
        found = database.execute(
            "SELECT substr(text, 1, :most) FROM events WHERE kind = :kind AND NOT subagent "
            "AND rowid > :start AND (:end IS NULL OR rowid < :end) ORDER BY rowid DESC LIMIT 1",
            {
                "most": MOST_CHARACTERS,
                "kind": Kind.REPLY.value,
                "start": start,
                "end": next(iter(later), None),
            },
        ).fetchone()
    return asked is not None, found[0].strip() if found else ""


def _plain(text: str) -> str:
    return " ".join(text.split())
