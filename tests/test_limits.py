import pytest

from mrscale import InputError
from tests.limits import PAST_LIMITS
from tests.support import ROOT

STATED = (ROOT / "docs" / "files.md").read_text().partition("## Limits")[2]


@pytest.mark.parametrize(("limit", "prepare"), PAST_LIMITS.values(), ids=PAST_LIMITS)
def test_input_past_a_stated_limit_is_refused_with_that_limit(tmp_path, limit, prepare):
    with pytest.raises(InputError) as refusal:
        prepare(tmp_path)()
    assert limit in STATED and limit.replace(",", "") in str(refusal.value).replace(",", "")
