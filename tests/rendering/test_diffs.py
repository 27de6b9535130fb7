import pytest

from tests.rendering.samples import GIT_DIFF, approval_with, case_with, question, result_with, texts

PLAIN = "--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n keep\n-old\n+new\n"
APP = ["app.py +1 −1"]
SHAPES = {
    "git": (
        GIT_DIFF,
        ["billing/rounding.py +2 −1", "tests/test_rounding.py new +2 −0", "billing/legacy.py deleted +0 −2"],
    ),
    "plain": (PLAIN, APP),
    "timestamps": (PLAIN.replace("app.py", "app.py\t2026-01-01 10:00:00"), APP),
    "CRLF": (PLAIN.replace("\n", "\r\n"), APP),
    "bare hunk": ("@@ -1 +1 @@\n-old\n+new", ["+1 −1"]),
    "hunk without counts": ("@@ ... @@\n-old\n+new", ["+1 −1"]),
    "counts too low": (PLAIN + "\n more\n+again\n", ["app.py +2 −1"]),
    "counts too high": (PLAIN.replace(",2", ",3") + PLAIN.replace("app", "lib"), [*APP, "lib.py +1 −1"]),
    "context without its space": (PLAIN.replace(" keep", "keep"), APP),
    "lines that look like headers": ("--- a/q.sql\n+++ b/q.sql\n@@ -1 +1 @@\n--- old\n+++ new\n", ["q.sql +1 −1"]),
    "rename": (
        "diff --git a/a b.py b/c.py\nsimilarity index 100%\nrename from a b.py\nrename to c.py\n",
        ["a b.py → c.py renamed"],
    ),
    "mode": ("diff --git a/run.sh b/run.sh\nold mode 100644\nnew mode 100755\n", ["run.sh mode changed"]),
    "binary": ("diff --git a/l.png b/l.png\nBinary files a/l.png and b/l.png differ\n", ["l.png binary"]),
    "apply_patch": (
        "*** Begin Patch\n*** Update File: app.py\n@@ def main():\n-old\n+new\n*** Add File: new.py\n+x\n"
        "*** Delete File: gone.py\n*** End Patch",
        [*APP, "new.py new +1 −0", "gone.py deleted"],
    ),
    "commit message": (f"Subject: Fix it\n\n- one\n- two\n---\n app.py | 2 +-\n\n{PLAIN}-- \n2.43.0\n", APP),
    "list after it": (f"{PLAIN}\n- ran the tests\n- ran the linter\n", APP),
    "heredoc": (f"git apply <<'EOF'\n{PLAIN}EOF\nmake deploy", APP),
    "fence": (f"The fix:\n\n```diff\n{PLAIN}```\n\n- tested", APP),
}


@pytest.mark.parametrize(("text", "files"), SHAPES.values(), ids=SHAPES)
def test_a_diff_is_shown_by_file_and_an_approval_keeps_every_line(agent, operator, text, files):
    assert texts(result_with(agent, operator, output=text), ".patch-title") == files
    call = approval_with(agent, operator, input=text).css_first(".case-call")
    assert texts(call, ".patch-title") == files
    for added in call.css(".patch-title, .patch-overview"):
        added.decompose()
    assert call.css_first(".patch").text().rstrip("\n") == text.replace("\r", "⟦U+000D⟧").rstrip("\n")


def test_lines_keep_their_signs_and_several_files_get_totals(agent, operator):
    call = approval_with(agent, operator, patch=GIT_DIFF)
    assert texts(call, ".patch-overview li")[0] == "3 files changed +4 −3"
    assert texts(call, ".patch del")[0] == "- return round(subtotal * (1 + TAX_RATE), 2)"
    assert "folded" not in call.css_first(".caveats").text()


@pytest.mark.parametrize("text", ["- one\n- two\n+ three", "Title\n---\n- one\n\n+++\n", "@@ everyone\nPlease look"])
def test_lists_and_rules_are_not_diffs(agent, operator, text):
    assert not result_with(agent, operator, output=text).css(".patch")


def test_a_fence_of_signed_lines_is_a_diff(agent, operator):
    assert texts(question(agent, operator, "Apply?\n```diff\n-old\n+new\n```"), "del, ins") == ["-old", "+new"]


def test_an_edit_tools_two_strings_are_one_diff(agent, operator):
    edit = {"file_path": "app.py", "old_string": "keep\nold", "new_string": "keep\nnew"}
    for node in (approval_with(agent, operator, **edit), result_with(agent, operator, edits=[edit])):
        assert texts(node, ".patch-file > *") == [*APP, "keep", "-old", "+new"]


def test_the_end_of_a_long_diff_is_folded_and_counted_in_an_approval(agent, operator):
    page = approval_with(agent, operator, patch=PLAIN + "+more\n" * 30_000 + "+the \u202eend")
    assert page.css_first(".case-call details").text().endswith("+the ⟦U+202E⟧end")
    assert "1 part of the call is folded" in page.css_first(".caveats").text()
    assert len(page.html) < 500_000


def test_a_long_diff_in_a_result_links_to_the_whole(agent, operator):
    result = result_with(agent, operator, patch=PLAIN + "+more\n" * 5_000)
    assert texts(result, ".patch-title") == ["app.py +5,001 −1"]
    assert len(result.html) < 15_000
    assert "+more" in operator.page(result.css_first(".left-out a").attributes["href"]).text()


def test_a_large_diff_is_previewed_as_one_whatever_its_name(agent, operator):
    diff = "--- /dev/null\n+++ b/rows.txt\n@@ -0,0 +1,8000 @@\n" + f"+{'row ' * 10}\n" * 8_000
    page = case_with(agent, operator, attachments=[{"name": "changes.txt", "text": diff}])
    assert texts(page, "#attachments .patch-counts") == ["+8,000 −0"]
