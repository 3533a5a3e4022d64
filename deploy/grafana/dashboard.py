"""Write dashboards/riskrace.json: python deploy/grafana/dashboard.py"""

import json
from itertools import count
from pathlib import Path
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as looks
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

OUTPUT = Path(__file__).parent / "dashboards" / "riskrace.json"
SOURCE = looks.DataSourceRef(type_val="prometheus", uid="${datasource}")
VERDICTS = {1: ("leader better", "green"), 0: ("too early to tell", "text"), -1: ("rival better", "orange")}


def metric(name, **labels):
    """One daemon's series, so that no panel mixes a trainer's bounds with a replica's."""
    matchers = "".join(f', {label}="{value}"' for label, value in labels.items())
    return f'riskrace_{name}{{stream="$stream", instance="$instance"{matchers}}}'


def rate(name):
    return f"rate({metric(name)}[$__rate_interval])"


def panel(kind, title, description, queries, *, span, height=8, instant=False):
    """`queries` maps each legend to its PromQL. With no legend, the panel is a table of the answer."""
    built = kind.Panel().title(title).description(description).datasource(SOURCE).span(span).height(height)
    for letter, (legend, expression) in zip(ascii_uppercase, queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(letter).expr(expression).legend_format(legend)
        query = query.format(PromQueryFormat.TABLE) if kind is table else query
        built.with_target(query.instant() if instant else query.range())
    return built


def words(meanings):
    results = {
        str(value): model.ValueMappingResult(text=text, color=color) for value, (text, color) in meanings.items()
    }
    return [model.ValueMap(options=results)]


def setting(name, value):
    return model.DynamicConfigValue(id_val=name, value=value)


def fixed(color):
    return setting("color", {"mode": "fixed", "fixedColor": color})


def figure(title, description, queries, *, span=3, meanings=None):
    plain = dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps([model.Threshold(color="text")])
    built = panel(stat, title, description, queries, span=span, height=4, instant=True).thresholds(plain)
    built.graph_mode(looks.BigValueGraphMode.NONE).reduce_options(common.ReduceDataOptions().calcs(["last"]))
    return built.mappings(words(meanings or {}))


def graph(title, description, queries, unit, *, span=8):
    legend = common.VizLegendOptions().show_legend(True).calcs([]).placement(looks.LegendPlacement.BOTTOM)
    tooltip = common.VizTooltipOptions().mode(looks.TooltipDisplayMode.MULTI).sort(looks.SortOrder.DESCENDING)
    built = panel(timeseries, title, description, queries, span=span).unit(unit).min(0)
    return built.legend(legend).tooltip(tooltip).show_points(looks.VisibilityMode.NEVER)


def band(title, description, who, loss, *, span=8):
    """The estimate as a line within the shaded interval. Nothing is drawn before anything is counted."""
    estimate, lower, upper = (
        metric(name, model=who, loss=loss, window="$window") for name in ("risk", "risk_lower", "risk_upper")
    )
    queries = {"upper": f"{upper} and {estimate} >= 0", "estimate": estimate, "lower": f"{lower} and {estimate} >= 0"}
    if loss == "false_positive":
        queries["budget"] = metric("fp_budget")
    color = fixed("green" if who == "best" else "blue")
    edge = [color, setting("custom.lineWidth", 0)]
    return (
        graph(title, description, queries, "percentunit", span=span)
        .override_by_name("upper", [*edge, setting("custom.fillBelowTo", "lower"), setting("custom.fillOpacity", 25)])
        .override_by_name("lower", edge)
        .override_by_name("estimate", [color, setting("custom.lineWidth", 2)])
        .override_by_name("budget", [fixed("red"), setting("custom.lineStyle", {"fill": "dash", "dash": [8, 8]})])
    )


def standings(title, description, columns, *, span=12):
    """A row a model. `columns` maps each heading to PromQL."""
    queries = {heading: f"max by (model) ({expression})" for heading, expression in columns.items()}
    headings = {f"Value #{letter}": heading for letter, heading in zip(ascii_uppercase, columns, strict=False)}
    layout = {"excludeByName": {"Time": True}, "renameByName": headings}
    return (
        panel(table, title, description, queries, span=span, height=10, instant=True)
        .with_transformation(model.DataTransformerConfig(id_val="merge", options={}))
        .with_transformation(model.DataTransformerConfig(id_val="organize", options=layout))
        .sort_by([common.TableSortByFieldState().display_name("upper")])
        .unit("percentunit")
        .decimals(2)
    )


def intervals(kept, **labels):
    """The three columns of an interval, for the models that the PromQL `kept` has."""
    names = {"lower": "risk_lower", "estimate": "risk", "upper": "risk_upper"}
    return {end: f"{metric(name, **labels)} and on (model) {kept}" for end, name in names.items()}


def summary():
    def now(name):
        return metric(name, model="best", loss="error", window="recent")

    yield figure(
        "Best hypothesis",
        "The living hypothesis with the lowest upper bound on the race's loss. `riskrace best --save` downloads it.",
        {"id": metric("best_hypothesis_id")},
        meanings={0: ("none yet", "text")},
    )
    yield (
        figure(
            "Its recent error",
            "Bounds on its average risk over recent examples, at 95% confidence by default, however often you look.",
            {"at least": now("risk_lower"), "at most": now("risk_upper")},
            span=5,
        )
        .unit("percentunit")
        .decimals(2)
    )
    yield figure(
        "Leader",
        "The learner with the lowest recent loss. It answers scoring requests.",
        {"{{model}}": f"{metric('leading')} == 1"},
        span=4,
    ).text_mode(looks.BigValueTextMode.NAME)
    yield figure(
        "Drift",
        "Drift is proved when the leader's recent error lies wholly above its error over all time.",
        {"drift": metric("drift")},
        meanings={0: ("none proved", "green"), 1: ("proved", "red")},
    )
    yield figure(
        "Judged at",
        "At label: models were scored just before each label, which can flatter them. At scan: when the mail came.",
        {"judged at": metric("judged_at_scan")},
        meanings={0: ("label", "text"), 1: ("scan", "text")},
    )
    yield figure(
        "Audit labels",
        "The examples that the bounds rest on. Complaints and traps train the models, but prove nothing.",
        {"answered": metric("audits_total", outcome="answered")},
    ).unit("short")
    yield figure(
        "Stream",
        "Whether it can read its sources and write its state. If not, /v1/streams gives the cause.",
        {"ready": metric("ready")},
        meanings={0: ("not ready", "red"), 1: ("ready", "green")},
    ).no_value("down")


def bounds(who, whose):
    reading = "The band holds the average risk over the window; the line is only the rate observed."
    yield band("Error", f"The share of all examples that {whose} got wrong. {reading}", who, "error")
    yield band(
        "False positives",
        f"The share of ham that {whose} flagged. It is proved over a budget once the whole band is above the red line.",
        who,
        "false_positive",
    )
    yield band("False negatives", f"The share of spam that {whose} missed. {reading}", who, "false_negative")


def race():
    seated = f"{metric('hypothesis_id')} > 0"
    on_its_loss = {
        end: f"{column} and on (loss) {metric('race_info')}"
        for end, column in intervals(seated, window="recent").items()
    }
    yield standings(
        "Hypotheses",
        "The living, on the race's loss over recent examples. The top one is best. A young one has a wide interval.",
        {"id": seated} | on_its_loss,
    ).override_by_name("id", [setting("unit", "none"), setting("decimals", 0)])
    yield standings(
        "Learners",
        "The field's error. These intervals hold all at once, so they are wider than the leader's.",
        intervals(metric("leading"), loss="error", window="$window"),
    )
    yield graph(
        "Hypotheses alive",
        "It falls when evidence prunes hypotheses, and rises as new ones are frozen.",
        {"alive": metric("hypotheses_alive")},
        "short",
        span=12,
    ).line_interpolation(looks.LineInterpolation.STEP_AFTER)
    yield graph(
        "Hypotheses dropped",
        "Running totals. Pruned: proved worse than another. Retired: dropped for room, with nothing proved.",
        {why: metric(f"hypotheses_{why.replace(' ', '_')}_total") for why in ("pruned", "retired", "over budget")},
        "short",
        span=12,
    )


def rivals():
    yield (
        figure(
            "Verdicts",
            "Paired tests of the leader against each rival. They can decide while the two intervals still overlap. "
            "Call neither better without reading the verdict on false_positive.",
            {"{{model}}: {{loss}}": metric("rival_verdict")},
            span=24,
            meanings=VERDICTS,
        )
        .text_mode(looks.BigValueTextMode.VALUE_AND_NAME)
        .no_value("no rival")
    )
    for title, loss in (("Error", "error"), ("False positives", "false_positive")):
        yield standings(
            f"{title}, beside the leader",
            "A rival is judged only on the examples that came with its verdict.",
            intervals(metric("auc"), loss=loss, window="$window"),
            span=8,
        ).height(8)
    yield graph(
        "1 − AUC",
        "The share of spam and ham pairs put in the wrong order, over the latest audits. An estimate, with no bound.",
        {"{{model}}": f"1 - {metric('auc')}"},
        "percentunit",
    )


def health():
    yield graph(
        "Throughput",
        "Accepted examples a second, by source, and scans. Only audits move the bounds.",
        {"{{source}}": f"sum by (source) ({rate('examples_total')})", "scans": rate("scans_total")},
        "short",
    )
    yield graph(
        "Rejected records",
        "Records a second that could not be used, by reason. The daemon's log gives their positions.",
        {"{{reason}}": f"{rate('rejected_total')} and {metric('rejected_total')} > 0"},
        "short",
    ).no_value("none rejected")
    yield graph(
        "Consumer lag",
        "Records that wait in each Kafka partition. If it keeps rising, the bounds describe ever older mail.",
        {"partition {{partition}}": metric("consumer_lag")},
        "short",
    ).no_value("no Kafka topic")
    yield graph(
        "Unsaved changes",
        "The age of the oldest change that no checkpoint holds. It is 0 when idle; a steady climb means saves fail.",
        {"age": metric("unsaved_seconds")},
        "s",
    )
    yield graph(
        "Audits outstanding",
        "Waiting: drawn for audit, with no label yet. Unanswered: past their deadline, which widens every bound.",
        {"waiting": metric("audits_waiting"), "unanswered": metric("audits_total", outcome="unanswered")},
        "short",
    )
    yield graph(
        "Memory",
        "Resident memory of the daemon, for all its streams. It should level off.",
        {"resident": 'process_resident_memory_bytes{instance="$instance"}'},
        "bytes",
    )


def choice(name, label, query):
    variable = dashboard.QueryVariable(name).label(label).datasource(SOURCE).query(query)
    return variable.refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED).sort(model.VariableSort.ALPHABETICAL_ASC)


def without_strays(part):
    """The SDK fills in defaults for some keys that Grafana's schema does not have."""
    return {key: value for key, value in part.items() if key not in ("auto", "auto_count", "auto_min", "footer")}


def document():
    windows = [model.VariableOption(selected=name == "recent", text=name, value=name) for name in ("recent", "all")]
    board = (
        dashboard.Dashboard("riskrace")
        .uid("riskrace")
        .tags(["riskrace"])
        .refresh("30s")
        .time("now-1h", "now")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(choice("stream", "Stream", "label_values(riskrace_ready, stream)"))
        .with_variable(choice("instance", "Daemon", 'label_values(riskrace_ready{stream="$stream"}, instance)'))
        .with_variable(
            dashboard.CustomVariable("window").label("Window").values("recent,all").options(windows).current(windows[0])
        )
    )
    rows = {
        "Now": summary(),
        "Leader": bounds("leader", "the leader"),
        "Best hypothesis": bounds("best", "the best hypothesis of the moment"),
        "Race": race(),
        "Rivals": rivals(),
        "Throughput and health": health(),
    }
    ids = count(1)
    for title, panels in rows.items():
        board.with_row(dashboard.Row(title).id(next(ids)))
        for each in panels:
            board.with_panel(each.id(next(ids)))
    built = json.loads(JSONEncoder().encode(board.build()), object_hook=without_strays)
    return json.dumps(built, sort_keys=True, indent=2) + "\n"


if __name__ == "__main__":
    OUTPUT.write_text(document())
