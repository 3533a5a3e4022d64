"""Records for the page to show, and what it then prints."""

import random
import re

MARKUP = '</script><!--<img src=x onerror="alert(1)">&amp;$data'


def records(count, *, swapped=False, rival=None, flags=0.0, misses=0.0, seed=0, **keys):
    """One word gives the label away, with 2% noise. The rival wrongly `flags` and `misses` these shares."""
    chance = random.Random(seed)
    for _ in range(count):
        spam = chance.random() < 0.5
        word = "prize" if spam ^ swapped ^ (chance.random() < 0.02) else "lunch"
        record = {"text": f"{word} w{chance.randrange(5)}", "label": "spam" if spam else "ham", **keys}
        said = spam ^ (chance.random() < (misses if spam else flags))
        yield record | ({"rivals": {rival: {"spam": said, "score": said + chance.random()}}} if rival else {})


def assert_rounded_outwards(text, interval):
    """The first range in `text` holds the interval, and no narrower one with as many digits would."""
    ends = re.search(r"([\d.]+)% to ([\d.]+)%", text).groups()
    lower, upper = (float(end) / 100 for end in ends)
    step = 10 ** -len(ends[1].partition(".")[2]) / 100
    assert 0 <= interval["lower"] - lower < step, text
    assert 0 <= upper - interval["upper"] < step, text
