import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from grading.preview.injection import injected


async def joined(pieces):
    async def chunks():
        for piece in pieces:
            yield piece

    return b"".join([chunk async for chunk in injected(chunks(), b"|")])


@pytest.mark.parametrize(
    "page",
    [
        b"|",
        b"|Plain words",
        b"|<header>Not the head</header>",
        b"<!DOCTYPE html>|\n<title>No head</title>",
        b"\xef\xbb\xbf<!doctype html>\n<html lang='a>b'>\n<HEAD>|<meta charset='utf-8'>",
        b"<!-- <head> --><!doctype html><html>|<script>'<head>'</script>",
        "<html>".encode("utf-16"),
    ],
)
def test_the_shim_goes_after_the_doctype_and_before_any_script_however_the_page_is_cut(page):
    plain = page.replace(b"|", b"")
    cuts = [[plain[:cut], plain[cut:]] for cut in range(len(plain) + 1)]
    # Another thread, since Playwright may hold this one's event loop.
    with ThreadPoolExecutor(1) as thread:
        assert set(thread.map(asyncio.run, map(joined, cuts))) == {page}
