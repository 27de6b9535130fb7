import pytest

from escalations.lib.json import codec


@pytest.mark.parametrize("depth", [0, 1, 4, 5, 6, 40])
@pytest.mark.parametrize("width", [1, 1_500])
@pytest.mark.parametrize("number", ["19.90", "1e3", "1.0", "3544790567247868102"])
def test_numbers_keep_their_source_text_at_any_depth(depth, width, number):
    plain = r'{"z":"é\u0000\ud800\n\"","a":[true,null,-0.0,1e-07,{},[]]}'
    text = "[" + ",".join([plain] * width) + f",{number}]"
    for _ in range(depth):
        text = f'{{"b":{plain},"a":{text}}}'
    assert codec.dumps(codec.loads(text)) == text
