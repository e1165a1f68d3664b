from html import escape
from urllib.parse import unquote

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from grader.reports import actions

AWKWARD = st.text(st.sampled_from("%0AD25:,\r\n |\\`*_<>&[]()!#a"), min_size=1)


def test_an_annotation_is_escaped_as_the_runner_expects():
    line = actions.annotation("error", "50%: a,b\r\nc", file="a,b.ipynb", line=3, title="x: 1%")
    assert line == "::error file=a%2Cb.ipynb,line=3,title=x%3A 1%25::50%25: a,b%0D%0Ac"
    assert actions.annotation("warning", "plain") == "::warning::plain"


@given(AWKWARD, AWKWARD)
def test_an_annotation_is_one_line_that_reads_back(message, title):
    (line,) = actions.annotation("error", message, title=title).splitlines()
    properties, shown = line.removeprefix("::error title=").split("::", 1)
    assert "," not in properties
    assert (unquote(properties), unquote(shown)) == (title, message)


@given(AWKWARD)
def test_a_table_cell_stays_text(words):
    html = MarkdownIt("commonmark").enable("table").render(actions.table(["a", "b"], [[words, "end"]]))
    assert f"<td>{escape(' '.join(words.split()))}</td>\n<td>end</td>" in html


def test_printed_text_is_fenced_with_a_token_that_cannot_be_foreseen(monkeypatch, capsys):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    for _ in range(2):
        with actions.fenced():
            print("::error::forged")
    opening, middle, closing, again, *_ = capsys.readouterr().out.splitlines()
    assert (middle, closing) == ("::error::forged", f"::{opening.removeprefix('::stop-commands::')}::")
    assert again != opening


def test_a_summary_is_appended_and_never_passes_the_limit(monkeypatch, tmp_path):
    summary = tmp_path / "summary"
    summary.write_text("before\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    for _ in range(3):
        actions.append_summary("élan\n" * 100_000)
    assert summary.read_text(encoding="utf-8").startswith("before\nélan\n")
    assert 2**20 - 100 < summary.stat().st_size <= 2**20
