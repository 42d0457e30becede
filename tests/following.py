"""Answer a reader's question as a user would: by adding the settings that it proposes."""

import pytest
from bikecast.schemas.errors import UnclearInputError


def follow(read, *files, **options):
    """What the files give, at once or after one proposal."""
    try:
        return read(*files, **options)
    except UnclearInputError as question:
        return read(*files, **_add_proposal(options, question))


def follow_question(read, *files, **options):
    """What the files give after one proposal, which must be made."""
    with pytest.raises(UnclearInputError) as question:
        read(*files, **options)
    return read(*files, **_add_proposal(options, question.value))


def _add_proposal(options, question):
    assert question.suggested
    return options | {name: options.get(name, {}) | pairs for name, pairs in question.settings.items()}
