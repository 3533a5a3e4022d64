import pytest

from riskrace.daemon.settings import load_settings
from riskrace.errors import InputError


@pytest.fixture
def config(tmp_path):
    def write(text):
        (tmp_path / "riskrace.toml").write_text(text)
        return str(tmp_path / "riskrace.toml")

    return write


def test_flags_win_over_variables_which_win_over_the_file(config):
    path = config('\ufeffdelta = 0.1\nslots = 4\nstream = "file"\n[kafka]\nservers = ["a:1"]\ntopics = ["one"]')
    environment = {"RISKRACE_SLOTS": "5", "RISKRACE_STREAM": "variable", "RISKRACE_KAFKA": "b:1, c:1"}
    settings = load_settings(path, environment, {"stream": "flag", "kernel": None, "topic": ["two"]})
    assert (settings.delta, settings.slots, settings.stream, settings.kernel) == (0.1, 5, "flag", False)
    assert (settings.kafka.servers, settings.kafka.topics) == (("b:1", "c:1"), ("two",))


def test_the_field_is_configurable(config):
    path = config('[[learners]]\nkind = "pegasos"\nname = "mine"\nregularization = 0.01')
    assert [(each.name, each.regularization) for each in load_settings(path, {}, {}).field] == [("mine", 0.01)]


def test_variables_that_are_not_settings_are_left_alone():
    environment = {"RISKRACE_CORPORA": "x", "RISKRACE_URL": "x", "RISKRACE_PORT_8750_TCP": "x", "RISKRACE_FILE": ""}
    assert load_settings(None, environment, {}) == load_settings(None, {}, {})


@pytest.mark.parametrize(
    ("text", "environment", "message"),
    [
        ("hashbits = 18", {}, "Unknown setting 'hashbits' in .*riskrace.toml. Did you mean hash_bits"),
        ("", {"RISKRACE_DETLA": "0.1"}, "Unknown setting 'detla'.*Did you mean delta"),
        ("[kafka]\nsasl_user = 'a'", {}, "Did you mean sasl_username"),
        ("delta = 2", {}, "delta"),
        ("delta = nan", {}, "delta"),
        ('rule = "best"', {}, 'rule is wrong.*Use "paired" or "intervals"'),
        ("labels = { yes = true }", {}, 'labels is wrong.*Use "spam" or "ham"'),
        ('loss = "ranking"\nfp_budget = 0.01', {}, "missed spam"),
        ('[[learners]]\nkind = "adaptive"\nname = "leader"', {}, "name"),
        ('[[learners]]\nkind = "pegasos"\nname = "a"\nregularization = 1\nfirst_step = 2', {}, "overshoots"),
        ("delta =", {}, "is not TOML"),
        ("", {"RISKRACE_TOPIC": "mail"}, "no server"),
    ],
)
def test_a_wrong_setting_is_named(config, text, environment, message):
    with pytest.raises(InputError, match=message):
        load_settings(config(text), environment, {})
