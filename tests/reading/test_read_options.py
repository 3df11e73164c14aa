"""The reading options are documented, and messages name them as the caller would write them."""

import doctest

import pytest

import dodo
from dodo.reading.options import ReadOptions


@pytest.mark.parametrize(
    ("content", "options", "library", "command_line"),
    [
        ("a\n", {}, "add no_header=True", "add --no-header"),
        ("a,b\n1,2\n", {"type": "text"}, "write type={'NAME': 'text'}", "write --type NAME=text"),
        ("a,b\n1,2\n", {"sheet": "x"}, "sheet= is for Excel", "--sheet is for Excel"),
        ("a,b\n1,2\n", {"date_format": "%d %Q"}, "date_format='%d %Q' has", "--date-format %d %Q has"),
        (
            "id;net price\n1;1.250\n2;999\n",
            {},
            "with decimal={'net price': 'point'} or",
            """with --decimal '"net price"=point' or""",
        ),
    ],
)
def test_the_library_names_keywords_and_the_command_flags(
    content, options, library, command_line, file, refusal
):
    path = file(content)
    with pytest.raises(dodo.InputError) as error:
        dodo.read_table(path, **options)
    assert library in str(error.value)
    assert "--" not in str(error.value)
    flags = [f"--{keyword.replace('_', '-')}={value}" for keyword, value in options.items()]
    assert command_line in refusal("schema", path, *flags)


def test_read_table_documents_every_keyword_with_an_example_that_works():
    assert [name for name in ReadOptions.__annotations__ if f" {name}: " not in dodo.read_table.__doc__] == []
    example = doctest.DocTestParser().get_doctest(dodo.read_table.__doc__, {}, "read_table", None, 0)
    assert doctest.DocTestRunner().run(example) == (0, 4)
