"""A study's figures, from its marks to a page, a file or JSON.

    data/       counts: records, then a result per run, then groups, then a report
    schemas     describes the JSON that the commands print and the API serves
    sections/   chooses each page's sentences, tiles and cards; start at `content`
    render/     words and draws them: wording, tables, charts, and whole files

`agreement`, `checks`, `comparing`, `methods` and `trust` (in probes) each keep their own counting,
words and pages together. `agreement`, `comparing` and `methods` need NumPy, so pages and commands
import them late.
"""
