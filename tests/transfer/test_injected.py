import pytest

from atticd.transfer.chats.injected import spoken


@pytest.mark.parametrize(
    "block",
    [
        "<atticd-memory>\n- a rule\n</atticd-memory>",
        "&lt;atticd-memory&gt;\n- a rule\n&lt;/atticd-memory&gt;",
        "<hook_context>&lt;atticd-memory&gt;\n- a rule\n&lt;/atticd-memory&gt;</hook_context>",
    ],
)
def test_the_block_is_taken_out_whether_or_not_the_app_escaped_it(block):
    assert spoken(f"{block}\n\nFix the login.") == "Fix the login."


def test_a_marker_that_is_talked_about_stays():
    text = "Is `&lt;atticd-memory&gt;` closed by `&lt;/atticd-memory&gt;`?"
    assert spoken(text) == text
