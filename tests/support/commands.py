"""The command line, read from its parsers."""

from django.core.management import load_command_class

from grading.site.cli import command_names
from grading.site.command import FirstTryCommand

DJANGOS_OWN = {"-h", *FirstTryCommand.suppressed_base_arguments}


def commands():
    return {name: load_command_class("grading.site", name) for name in command_names()}


def arguments_of(name, command):
    actions = command.create_parser("firsttry", name)._actions
    return [each for each in actions if DJANGOS_OWN.isdisjoint(each.option_strings)]
