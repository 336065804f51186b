import re

import pytest
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.urls import reverse

from grading.accounts import tokens
from grading.accounts.models import ApiToken
from tests.support.factories import make_person


def test_the_page_shows_a_token_once_keeps_only_its_hash_and_revokes_it(client_of, db):
    person = make_person("lead")
    client, page = client_of(person), reverse("tokens")
    token = re.search(r"firsttry_\w+", client.post(page, {"name": "<b>harness"}).text)[0]
    stored = [*ApiToken.objects.values(), *(each.get_decoded() for each in Session.objects.all())]
    assert token[9:-4] not in str(stored) + client.get(page).text
    assert "&lt;b&gt;harness" in client.get(page).text
    assert "choose another name" in client.post(page, {"name": "<b>harness"}).text
    for name in (" ", "x" * 101, "a\0b"):
        assert "1 to 100 characters" in client.post(page, {"name": name}).text

    assert tokens.bearer_of(token) == person
    assert person.tokens.get().last_used_at
    client.post(reverse("revoke-token", args=[person.tokens.get().pk]))
    assert tokens.bearer_of(token) is None


def test_the_command_prints_only_a_token_and_lists_and_revokes(db, capsys):
    person, _ = make_person("lead"), make_person("other")
    call_command("token", "LEAD")
    call_command("token", "lead")
    first, second = capsys.readouterr().out.splitlines()
    call_command("token", "lead", "--list")
    number, name, ending, _ = capsys.readouterr().out.splitlines()[0].split("\t")
    assert (name, ending) == ("command line", f"...{first[-4:]}")
    with pytest.raises(CommandError, match="other has no token"):
        call_command("token", "other", "--revoke", number)
    call_command("token", "lead", "--revoke", number)
    assert (tokens.bearer_of(first), tokens.bearer_of(second)) == (None, person)
    with pytest.raises(CommandError, match="firsttry invite"):
        call_command("token", "nobody")
