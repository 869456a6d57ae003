import json
import tomllib

import jsonschema
import pytest

import simulator
from simulator import InputError, load_scenario
from simulator.experiments.cautions import cautions
from simulator.scenario.loading import BUNDLED_FOLDER, bundled_names
from simulator.scenario.writing import json_schema
from tests.helpers import with_policy

PLAIN = """format = 1
question = "résumé"
[applicants]
count = 1000
writers = { human = 0.9, "llama-3.3-70b" = 0.1 }
[models."llama-3.3-70b"]
validity = 0.5
[policies."cap-0.5"]
kind = "panel"
add = ["gpt-4o", "gpt-4o"]
"""


def load(tmp_path, text, encoding="utf-8", name="s.toml"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return load_scenario(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (PLAIN, "utf-8-sig"),
        (PLAIN, "utf-16"),
        (PLAIN, "utf-16-be"),
        (PLAIN, "cp1252"),
        (PLAIN.replace(" = ", "\u00a0= "), "utf-8"),
        (PLAIN.replace("\n", "\r\n"), "utf-8"),
        (PLAIN.replace("1000", "1e3"), "utf-8"),
        (
            PLAIN.replace("gpt-4o", "GPT-4o").replace("llama", "LLaMA").replace("panel", "Panel"),
            "utf-8",
        ),
        (
            PLAIN.replace('"llama-3.3-70b"', "llama-3.3-70b").replace('"cap-0.5"', "cap-0.5"),
            "utf-8",
        ),
        (json.dumps(tomllib.loads(PLAIN)), "utf-8"),
    ],
)
def test_ordinary_files_just_work(tmp_path, text, encoding):
    assert load(tmp_path, text, encoding) == load(tmp_path, PLAIN)


def test_overrides_keep_dotted_names_whole():
    scenario = load_scenario(
        "lock-in",
        [
            "applicants.writers.LLaMA-3.3-70b=.2",
            "applicants.writers.human=0.45",
            "models.llama-3.2-1b.validity=0.1",
            "models.llama-3.2-1b.lifts.llama-3.3-70b=-1",
            "employers.judges={llama-3.3-70b = 1}",
            "policies.majority-vote.add=[GPT-4o,llama-3.2-1b]",
            "applicants.count=1e3",
            "employers.rule=imitate",
        ],
    )
    assert scenario.applicants.writers["llama-3.3-70b"] == 0.2
    assert scenario.models["llama-3.2-1b"].validity == 0.1
    assert scenario.models["llama-3.2-1b"].lifts == {"llama-3.3-70b": -1}
    assert scenario.employers.judges == {"llama-3.3-70b": 1}
    assert scenario.policies["majority-vote"].add == ["gpt-4o", "llama-3.2-1b"]
    assert (scenario.applicants.count, scenario.employers.intensity) == (1000, 1)


PANEL = "[policies.p]\nkind = 'panel'\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("round = 3", ["round: unknown key", "'rounds'"]),
        ("[applicants]\ncuont = 3", ["applicants.cuont", "'count'"]),
        ("[employers]\njudges = { gpt4o = 1 }", ["employers.judges", "'gpt-4o'"]),
        ("[employers]\njudges = { human = 1 }", ["unknown judge 'human'"]),
        ("[employers]\njudges = { gpt-4o = 0.5, GPT-4o = 0.5 }", ["same name"]),
        ("[models.gpt4o]\nvalidity = 0.5", ["models.gpt4o", "'gpt-4o'"]),
        ("[applicants]\nwriters = { human = 0.5, gpt-4o = 0.4 }", ["applicants.writers", "0.9"]),
        ("[applicants]\ncount = -5", ["applicants.count", "-5"]),
        ("[applicants]\ncount = true", ["applicants.count", "not a number"]),
        ("[applicants]\ncount = 2.5", ["applicants.count"]),
        ("[applicants]\nintensity = nan", ["applicants.intensity", "an ordinary number"]),
        ("[evidence]\nstrength = inf", ["evidence.strength"]),
        ("[evidence]\nfresh = 1", ["over 1"]),
        ("[evidence]\nsource = 'absent.toml'", ["evidence.source", "cannot be read"]),
        ("[employers]\ncount = 3", ["applicants.applications", "employers.count is 3"]),
        ("[employers]\nrule = 'score'", ["employers.rule", "score-chasing"]),
        ("[applicants]\ncount = 1e9", ["applicants.count", "10000000"]),
        ("[applicants]\ncount = 5e6", ["5,000,000 applicants", "from 50 to at least 250"]),
        ("rounds = 120\n[policies.p]\nkind = 'prompt'\nstart = 120", ["policies.p.start", "119"]),
        ("[policies.p]\nkind = 'prompt'\nstart = 5\nend = 4", ["policies.p", "before start"]),
        ("[policies.p]\nkind = 'promt'", ["policies.p.kind", "'prompt'"]),
        ("[policies.baseline]\nkind = 'prompt'", ["taken"]),
        (PANEL + "add = ['gpt-4o']", ["even panel", "ties"]),
        (PANEL, ["no members"]),
        ("[policies.p]\nkind = 'judge-cap'\ncap = 0.3", ["no market can meet", "0.34"]),
        ("[policies.p]\nkind = 'steering'\nremoves = 1.1", ["policies.p.removes", "1"]),
        ("[policies.p]\nkind = 'human-review'\ndeference = 2", ["deference"]),
        ("[policies.p]\nkind = 'human-review'\ndepth = 3", ["below employers.shortlist"]),
        ("extends = 'mitigations'\n[arms]\nx = ['rotation', 'judge-cap']", ["contradict"]),
        ("extends = 'mitigations'\n[arms]\nx = ['peer-vote', 'judge-cap']", ["contradict"]),
        ("applicants.writers = { human = 55, gpt-4o = 45 }", ["Write 55% as 0.55"]),
        ("[evidence]\nrounds = 5", ["evidence.rounds", "above the first"]),
        ("[policies.p]\nkind = 'prompt'\nseed = 5", ["policies.p.seed", "above the first"]),
        ("[policies.p]\nkind = 'label'\ndisclosure = 5", ["disclosure"]),
        ("[arms]\nx = ['nothing']", ["unknown policy 'nothing'"]),
        ("occupations = ['salse']", ["occupations.salse", "'sales'"]),
        ("[groups.a]\nshare = 0.5", ["groups", "0.5"]),
        ("extends = 's.toml'", ["loop"]),
        ("extends = 'lockin'", ["extends", "'lock-in'"]),
        ("format = 2\nfuture = 1", ["format", "Upgrade"]),
        ("applicants = 3", ["applicants", "table"]),
        ("rounds = ", ["not valid TOML"]),
        ("", ["empty"]),
    ],
)
def test_bad_input_names_the_file_the_key_and_the_mend(tmp_path, text, words):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, text)
    assert all(word in str(refusal.value) for word in ["s.toml", *words]), refusal.value


def test_the_stated_limits_are_accepted():
    sizes = {"applicants.count": 5_000_000, "employers.count": 2500}
    assert load_scenario("lock-in", sizes).applicants.count == 5_000_000


def test_a_table_of_shares_replaces_and_other_keys_merge(tmp_path):
    text = (
        "extends = 'as-measured'\n[applicants]\nwriters = "
        "{ gpt-4o = 1 }\n[policies.prompt]\nstart = 9"
    )
    scenario = load(tmp_path, text)
    assert scenario.applicants.writers == {"gpt-4o": 1}
    assert (scenario.evidence.cross_model, scenario.policies["prompt"].start) == (1, 9)
    assert list(scenario.policies) == ["prompt", "majority-vote", "peer-vote"]


def test_lock_in_holds_the_defaults():
    apart = {"name", "question", "policies"}
    assert load_scenario({}, {"evidence.cross_model": 0}).model_dump(
        exclude=apart
    ) == load_scenario("lock-in").model_dump(exclude=apart)


@pytest.mark.parametrize("name", bundled_names())
def test_what_show_prints_loads_back_and_meets_the_json_schema(tmp_path, name):
    shown, source = simulator.show(name), (BUNDLED_FOLDER / f"{name}.toml").read_text("utf-8")
    assert load(tmp_path, shown) == load_scenario(name)
    assert source.startswith("# ") and source.splitlines()[0].endswith("?")
    for text in (shown, source):
        jsonschema.Draft202012Validator(json_schema()).validate(tomllib.loads(text))


@pytest.mark.parametrize(
    "text", ["round = 1", "rounds = 0", "[policies.p]\nkind = 'steering'\nremoves = 2"]
)
def test_the_json_schema_refuses_too(text):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tomllib.loads(text), json_schema())


def warnings(keys, name="lock-in"):
    scenario = load_scenario(name, keys)
    return cautions(scenario, scenario.default_arms())


def test_a_policy_that_covers_only_part_of_the_summary_is_warned_of():
    assert warnings({"rounds": 120, "policies.prompt.start": 110}) == []
    assert (
        "acts in only some of the last 10 rounds"
        in warnings({"rounds": 120, "policies.prompt.start": 118})[0]
    )
    assert "only what outlasts it" in warnings({"rounds": 120, "policies.prompt.end": 60})[0]


def test_imitating_applicants_are_warned_of():
    keys = {"applicants.rule": "imitate", "applicants.writers": {"human": 1, "gpt-4o": 0}}
    assert "gpt-4o will stay at zero" in warnings(keys)[0]
    assert warnings({}) == []


@pytest.mark.parametrize("keys", [{"adoption": 0.001}, {"end": 0}])
def test_a_policy_that_cannot_act_is_warned_of(keys):
    results = simulator.compare(with_policy({"kind": "prompt"} | keys))
    assert "With p, every market ends exactly as" in results.notes[-1]


def test_an_empty_table_drops_inherited_policies_with_their_arms(tmp_path):
    assert load(tmp_path, "extends = 'mitigations'\n[policies]").default_arms() == []


def test_a_question_goes_when_its_hypothesis_is_replaced():
    assert load_scenario("lock-in", {"evidence.cross_model": 1}).question == ""
