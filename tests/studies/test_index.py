from simulator.scenario.registry import first_line
from simulator.studies.index import BUILT_IN, study_named


def test_the_index_has_each_studys_own_module_and_question():
    for name, listed in BUILT_IN.items():
        study = study_named(name)
        assert listed == (study.__module__, first_line(study))
