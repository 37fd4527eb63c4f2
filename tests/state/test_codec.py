import pytest

from emrg_tick.model.run import Run
from emrg_tick.state import codec, layout


@pytest.mark.parametrize(("raw", "amount"), [(b"0", 0.0), (b"3", 3.0), (b"0.25", 0.25)])
def test_an_amount_may_be_written_whole(raw, amount):
    assert codec.AMOUNT.loads(raw) == amount


@pytest.mark.parametrize("raw", [b"-1", b"true", b'"1"', b"null"])
def test_what_is_no_amount_is_damage(raw):
    with pytest.raises(codec.DAMAGE):
        codec.AMOUNT.loads(raw)


def test_a_runs_feishu_ids_keep_the_key_of_format_1():
    run = Run("id", 1e9, items={"feishu": ("om_1",), "other": ("x",)})
    raw = layout.RUN.encode(run)
    assert (raw["ids"], raw["items"], layout.RUN.decode(raw)) == (["om_1"], {"other": ["x"]}, run)
