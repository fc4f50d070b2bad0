import hashlib
import json
import shutil
import weakref
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

from helpers import Encoder, StructuralProbe, get_profile, read_treebank
from helpers.cli import main
from helpers.corpora import load_treebank, read_sense_table, read_uses
from helpers.corpora.catalogue import load_transfer
from helpers.models.listing import list_models
from helpers.probes import uuas
from helpers.tasks import AttentionTask, Comparison, PropertyTask, SenseTask, SyntaxTask, compare
from helpers.tasks.base import Tunable
from helpers.tasks.compare import climb

WHOLE = get_profile("paper")
SCORING = import_module("helpers.tasks.compare")._Scoring


@pytest.fixture
def syntax(files):
    return SyntaxTask(load_treebank("my-treebank.conllu", WHOLE))


@pytest.fixture
def senses(files):
    return SenseTask(read_sense_table("labelled.csv"))


@pytest.fixture
def scored(monkeypatch):
    """The model of each call that does a comparison's real work."""
    calls, start = [], SCORING.__init__

    def noted(scoring, job, encoder, layers):
        calls.append(encoder.name)
        start(scoring, job, encoder, layers)

    monkeypatch.setattr(SCORING, "__init__", noted)
    return calls


def edges(sentence):
    kept = ~np.array(sentence.punctuation)
    return {
        frozenset((word, head - 1)) for word, head in enumerate(sentence.heads) if head and kept[[word, head - 1]].all()
    }


def test_the_command_writes_outputs_that_agree_with_one_another(files, syntax, tiny, checkpoints, capsys, drawing):
    drawing()
    other = str(checkpoints / "checkpoint-500")
    data = ["--treebank", "my-treebank.conllu", "--seeds", "1"]
    assert main(["compare", "--model", tiny, "--model", other, *data, "--out", "o"]) == 0
    scores, record = pd.read_csv("o/scores.csv"), json.loads((files / "o/record.json").read_text())
    assert list(scores.columns) == ["model", "task", "layer", "value", "low", "high", "baseline", "n"]
    assert scores.layer.tolist() == [0, 1, 2] * 2 and f"{other} minus {tiny}" in capsys.readouterr().out
    value, test, name = scores.set_index(["model", "layer"]).value, syntax.treebank.test, tiny.replace("/", "-")

    predicted = read_treebank(f"o/predictions/{name}/syntax-layer-1.conllu")
    found = sum(len(edges(ours) & edges(true)) for ours, true in zip(predicted, test, strict=True))
    assert 100 * found / sum(len(edges(true)) for true in test) == pytest.approx(value[tiny, 1], abs=1e-3)
    for ours, true in zip(predicted, test, strict=True):
        assert (ours.words.text, ours.features, ours.heads.count(0)) == (true.words.text, true.features, 1)
        assert ours.source.conllu.split("\n")[0] == true.source.conllu.split("\n")[0]  # the sent_id

    probe = StructuralProbe.load(f"o/probes/{name}/syntax-layer-1.npz")
    points = probe.transform(Encoder(tiny).embed([sentence.words for sentence in test], layers=[1])[0])
    assert uuas(points, test).value == pytest.approx(value[tiny, 1], abs=1e-3)

    neighbours = [max(edge) - min(edge) == 1 for true in test for edge in edges(true)]
    assert scores.baseline.to_numpy() == pytest.approx(100 * np.mean(neighbours), abs=1e-3)
    by_layer = pd.read_csv("o/differences.csv").query("not chosen").set_index("layer").value
    assert by_layer.to_numpy() == pytest.approx((value[other] - value[tiny]).to_numpy(), abs=1e-3)

    assert record["reading"]["skip_malformed"] is False
    result = record["results"][0]
    rates = {
        t["settings"]["learning_rate"]: t["dev"]
        for t in result["trials"]
        if t["layer"] == 1 and len(t["settings"]) == 1
    }
    assert len(rates) == 2 and result["settings"]["learning_rate"] == max(sorted(rates), key=rates.get)
    assert probe.learning_rate == result["settings"]["learning_rate"]
    assert result["layer"] == np.argmax(result["dev"])
    on_dev = syntax.on_dev().run(Encoder(tiny), layer=2, **result["last_layer_settings"])
    assert result["dev"][2] == pytest.approx(on_dev.score().value) and {t["layer"] for t in result["trials"]} == {1, 2}
    control = syntax.run(Encoder(tiny).untrained(), layer=2, **result["untrained"]["last_layer_settings"]).score().value
    listed = pd.read_csv("o/controls.csv").set_index(["model", "layer", "control"]).loc[tiny, 2, "untrained model"]
    assert (listed.value, listed.lead) == pytest.approx((control, value[tiny, 2] - control), abs=1e-3)
    leads = pd.read_csv("o/controls.csv").query("control == 'untrained model'").set_index(["model", "layer"]).lead
    gains = pd.read_csv("o/differences.csv").query("not chosen").gain
    assert gains.to_numpy() == pytest.approx((leads[other] - leads[tiny]).to_numpy(), abs=1e-3)
    with pytest.raises(ValueError, match=f"fitted on {tiny}.*cannot read checkpoint-500"):
        StructuralProbe.load(f"o/probes/{name}/syntax-layer-1.npz", encoder=Encoder(other))
    with pytest.raises(ValueError, match=r"layers \[1\], so it cannot read \[2\]"):
        syntax.run(Encoder(tiny), layer=2, probe=probe)
    assert syntax.run(Encoder(tiny), layer=1, probe=probe).score().value == pytest.approx(value[tiny, 1], abs=1e-3)
    digest = hashlib.sha256((files / "my-treebank.conllu").read_bytes()).hexdigest()
    assert record["tasks"]["syntax"]["files"] == [{"name": "my-treebank.conllu", "sha256": digest}]
    assert (files / "o/figure.pdf").stat().st_size


def test_the_test_items_play_no_part_in_any_choice(files, tiny):
    records = []
    for test in ("other-language.conllu", "half.conllu"):
        (files / "half.conllu").write_text("\n\n".join((files / "other-language.conllu").read_text().split("\n\n")[:5]))
        treebank = load_transfer("my-treebank.conllu", test, WHOLE)
        compare(tiny, SyntaxTask(treebank), out=test + ".out", untrained=False)
        records.append(Comparison(test + ".out").record["results"][0])
    assert (len(treebank.train), len(treebank.dev), len(treebank.test)) == (90, 10, 5)
    assert [records[0][key] for key in ("trials", "dev", "layer")] == [
        records[1][key] for key in ("trials", "dev", "layer")
    ]


@pytest.mark.parametrize(
    ("scores", "margin", "chosen"),
    [([1, 2, 3, 1], 0, 2), ([3, 2, 1, 9], 0, 0), ([1, 2, 3, 4], 0, 3), ([1, 2, 3, 9], 1.5, 1)],
)
def test_the_search_climbs_to_a_peak(scores, margin, chosen):
    assert climb(lambda size: scores[size], {"size": Tunable(range(4), 1, margin)}) == {"size": chosen}


def test_an_underfitted_probe_is_a_warning_every_time(syntax, tiny, monkeypatch):
    monkeypatch.setattr("helpers.tasks.syntax.EPOCHS", Tunable((1, 15), 1, 1.0))
    for _ in range(2):
        with pytest.warns(UserWarning, match="syntax: The probe has not converged.*epochs=15"):
            compare(tiny, {"syntax": (syntax, {"learning_rate": 1e-3})}, layers=[1], untrained=False, seeds=1, out="o")


def test_an_interrupted_comparison_resumes(senses, checkpoints, scored, monkeypatch, files):
    start = SCORING.__init__

    def interrupted(scoring, job, encoder, layers):
        if encoder.name == "checkpoint-1000":
            raise KeyboardInterrupt
        start(scoring, job, encoder, layers)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SCORING, "__init__", interrupted)
        compare(checkpoints, senses, out="o")
    assert set(pd.read_csv("o/scores.csv").model) == {"checkpoints/checkpoint-500"}
    scored.clear()
    whole = compare(checkpoints, senses, out="o")
    assert scored == ["checkpoint-1000", "loaded-bert"]
    assert whole.equals(compare(checkpoints, senses))

    scored.clear()
    (files / "o/predictions/checkpoints-checkpoint-500/senses.csv").unlink()
    (files / "o/.parts/checkpoints-checkpoint-1000/senses.npz").write_bytes(b"PK damaged")
    assert whole.equals(compare(checkpoints, senses, out="o")) and scored == ["checkpoint-500", "checkpoint-1000"]


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_another_study_is_refused_before_any_work(files, checkpoints, scored, capsys):
    shutil.copytree(checkpoints / "checkpoint-500", "mine")
    (files / "b.csv").write_text((files / "labelled.csv").read_text().replace("money", "river", 1))
    first = ["compare", "--model", "mine", "--senses", "labelled.csv", "--no-untrained", "--out", "o"]

    def refused(*more):
        before = contents(files / "o")
        assert main([*first, *more]) == 1 and contents(files / "o") == before
        return "--force" in capsys.readouterr().err

    assert main(first) == 0
    scores = Comparison("o").scores
    assert refused("--senses", "b.csv") and refused("--layers", "1") and refused("--no-normalise")
    shutil.copy(checkpoints / "checkpoint-1000/model.safetensors", "mine")
    assert refused()
    shutil.copy(checkpoints / "checkpoint-500/model.safetensors", "mine")
    (files / "o/scores.csv").write_text("my notes")
    assert refused() and scored == ["mine"]
    with pytest.warns(UserWarning, match="Moved"):
        assert main([*first, "--senses", "b.csv", "--force"]) == 0
    assert [file.read_text() for file in files.glob("o/.bert-geometry/replaced/*/scores.csv")] == ["my notes"]
    assert Comparison("o").record["tasks"]["senses"]["corpus"] == "b.csv"
    (set_aside,) = map(Comparison, files.glob("o/.bert-geometry/replaced/*"))
    assert set_aside.record["tasks"]["senses"]["corpus"] == "labelled.csv" and set_aside.scores.equals(scores)
    assert len(set_aside.predictions("mine", "senses")) == scores.n[0]


@pytest.mark.filterwarnings("ignore:.*too few for a control task")
def test_models_and_tasks_join_a_study(files, senses, checkpoints, scored):
    for owner, step in [("a", 500), ("b", 1000)]:
        shutil.copytree(checkpoints / f"checkpoint-{step}", f"{owner}/final")
    brief = {"out": "o", "untrained": False, "layers": [2]}
    compare("a/final", senses, **brief)
    assert compare("b/final", senses, **brief).model.tolist() == ["b/final"]
    compare("a/final", [senses, PropertyTask(read_uses("labelled.csv"), "genre")], **brief)
    results = Comparison("o")
    assert results.best.model.tolist() == ["a/final", "b/final", "a/final"] and len(scored) == 3
    assert len({facts["revision"] for facts in results.record["models"].values()}) == 2
    assert results.differences.query("chosen").model.tolist() == ["b/final"]
    assert results.probe("a/final", "senses").revision_ != results.probe("b/final", "senses").revision_


def test_a_model_with_other_seeds_joins_a_study(syntax, checkpoints):
    for step, seeds in [(500, 3), (1000, 2)]:
        compare(checkpoints / f"checkpoint-{step}", syntax, out="o", layers=[2], seeds=seeds)
    results = Comparison("o")
    gains, row = results.best.value - results.best["untrained model"], results.differences.query("chosen").iloc[0]
    assert [row.value, row.gain] == pytest.approx([results.best.value.diff()[1], gains.diff()[1]])


def test_a_run_that_waited_for_another_keeps_that_ones_results(files, senses, checkpoints, monkeypatch):
    module, (first, second) = import_module("helpers.tasks.compare"), sorted(checkpoints.iterdir())
    lock, brief = module.lock, {"out": "o", "untrained": False, "layers": [2]}

    def after_the_other_run(path):
        monkeypatch.setattr(module, "lock", lock)
        compare(first, senses, **brief)
        return lock(path)

    monkeypatch.setattr(module, "lock", after_the_other_run)
    compare(second, senses, **brief)
    assert Comparison("o").best.model.tolist() == [str(first), str(second)]
    assert len(list(files.glob("o/predictions/*/senses.csv"))) == 2


def test_neither_lost_parts_nor_a_forced_mistake_cost_a_study_its_files(files, senses, checkpoints):
    (first, second), brief = sorted(checkpoints.iterdir()), {"out": "o", "untrained": False}
    compare(first, senses, **brief)
    before = contents(files / "o")
    for model, layers in [(files / "typo", None), (first, [99])]:
        with pytest.raises(ValueError, match="No model could be scored"):
            compare(model, senses, layers=layers, force=True, **brief)
    assert contents(files / "o") == before

    kept = contents(files / "o/probes") | contents(files / "o/predictions")
    shutil.rmtree("o/.parts")
    with pytest.warns(UserWarning, match="has lost the answers"):
        compare(second, senses, **brief)
    assert len(kept) == 2 and kept.items() <= contents(files / "o").items()


def test_predictions_read_back_where_the_lemma_also_stands_elsewhere(files, tiny):
    table = pd.read_csv("labelled.csv").assign(lemma="the")
    table.to_csv("labelled.csv", index=False)
    compare(tiny, SenseTask(read_sense_table("labelled.csv")), out="o", layers=[2], untrained=False)
    back = read_uses(next(files.glob("o/predictions/*/senses.csv"))).set_index("id").loc[table.id]
    assert back.start.tolist() == table.start.tolist() and set(back.word) == {"the"}


def test_a_study_of_format_1_opens_whole_and_goes_on(files, inputs, tiny, senses, checkpoints):
    shutil.unpack_archive(inputs / "comparison-format-1.zip", "o")
    old = Comparison("o")
    for name, columns in [("scores", ["layer", "value", "n"]), ("controls", ["lead"]), ("best", ["untrained model"])]:
        stored = pd.read_csv(f"o/{name}.csv")[columns].to_numpy()
        assert getattr(old, name)[columns].to_numpy() == pytest.approx(stored, abs=1e-3)
    assert old.probe(tiny, "syntax").matrix_.shape == (128, 4) and len(old.outcome(tiny, "syntax").runs) == 2
    assert old.probe(tiny, "senses").counts_.tolist() == [30, 30] and len(old.predictions(tiny, "senses")) == 60
    assert "at the last layer" in old.summary()

    before, other = contents(files / "o"), checkpoints / "checkpoint-500"
    pd.read_csv("labelled.csv")[1:].to_csv("b.csv", index=False)
    for task, layers in [(SenseTask(read_sense_table("b.csv")), None), (senses, [1])]:
        with pytest.raises(FileExistsError, match="--force"):
            compare(tiny, task, out="o", layers=layers)
    assert contents(files / "o") == before
    with pytest.warns(UserWarning, match="An earlier version scored"):
        compare(other, senses, out="o", untrained=False)
    compare(tiny, senses, out="o", untrained=False)
    assert Comparison("o").best.model.tolist() == [str(other), tiny]
    assert {data for file, data in before.items() if ".parts" not in file.parts} <= {*contents(files / "o").values()}


def test_mostly_unknown_words_are_refused_and_a_few_are_recorded(files, tiny, inputs, capsys):
    shutil.copy(inputs / "amharic-unknown.conllu", files)
    data = ["--treebank", "my-treebank.conllu", "--test-treebank", "amharic-unknown.conllu"]
    assert main(["compare", "--model", tiny, *data, "--out", "o"]) == 1
    assert "% of the words of the test part of" in capsys.readouterr().err
    table = pd.read_csv("labelled.csv")
    table.loc[::10, "sentence"] = table.sentence[::10].str.replace("bank", "ባንክባ")
    table.to_csv("labelled.csv", index=False)
    with pytest.warns(UserWarning, match="reads 10% of the words"):
        compare(tiny, SenseTask(read_sense_table("labelled.csv")), out="p", untrained=False, layers=[2])
    assert Comparison("p").record["results"][0]["unknown_share"] == 0.1 and "10.00%" in Comparison("p").summary()


def test_a_failing_model_loses_nothing_else(files, checkpoints, tiny, capsys):
    shutil.copytree(checkpoints / "checkpoint-500", "broken")
    (files / "broken/model.safetensors").write_bytes(b"")
    with pytest.warns(UserWarning, match="Could not score broken: Cannot load"):
        assert main(["compare", "--model", "broken", tiny, "--senses", "labelled.csv", "--out", "o"]) == 1
    assert "broken failed" in capsys.readouterr().err and set(pd.read_csv("o/scores.csv").model) == {tiny}
    assert main(["compare", "--model", "broken", "--senses", "labelled.csv", "--out", "o"]) == 1
    assert "No model could be scored" in capsys.readouterr().err and set(Comparison("o").scores.model) == {tiny}
    shutil.copy(checkpoints / "checkpoint-500/model.safetensors", "broken")
    assert main(["compare", "--model", "broken", "--senses", "labelled.csv", "--out", "o"]) == 0


def test_a_log_file_shows_which_model_and_task_the_command_is_on(files, tiny, capsys, monkeypatch):
    monkeypatch.setattr("helpers.progress.LOG_SECONDS", 0)
    assert main(["compare", "--model", tiny, "--senses", "labelled.csv", "--no-untrained", "--out", "o"]) == 0
    log = capsys.readouterr().err
    assert f"{tiny} …" in log and "senses …" in log and "\r" not in log


def test_memory_holds_one_model_at_a_time(senses, checkpoints, monkeypatch):
    alive, counts, start = weakref.WeakSet(), [], SCORING.__init__

    def noted(scoring, job, encoder, layers):
        counts.append(len(alive))
        alive.add(encoder)
        start(scoring, job, encoder, layers)

    monkeypatch.setattr(SCORING, "__init__", noted)
    compare(checkpoints, senses, layers=[2])
    assert counts == [0] * 4


def test_predictions_keep_ids_and_other_columns_as_text(files, tiny):
    table = pd.read_csv("labelled.csv").assign(note="=1+1", pos="nn", right="theirs")
    table.to_csv("labelled.csv", index=False)
    scores = compare(tiny, SenseTask(read_sense_table("labelled.csv")), out="o", untrained=False)
    answers = Comparison("o").predictions(tiny, "senses")
    kept = ["id", "sentence", "start", "end", "genre", "note", "pos"]
    assert answers[kept].to_numpy().tolist() == table[kept].to_numpy().tolist() and set(answers.your_right) == {
        "theirs"
    }
    assert answers.gold.tolist() == table.sense.tolist() and answers.source[0] == "labelled.csv, line 2"
    for layer, value in zip(scores.layer, scores.value, strict=True):
        assert 100 * (answers[f"layer_{layer}"] == table.sense).mean() == pytest.approx(value)
    assert ",'=1+1," in next(files.glob("o/predictions/*/senses.csv")).read_text()


@pytest.mark.filterwarnings("ignore:.*too few for a control task")
def test_a_propertys_predictions_keep_columns_whose_names_we_use(files, tiny):
    table = pd.read_csv("labelled.csv").assign(pos="nn", item="7", part="b", form="x", document="d")
    table.to_csv("labelled.csv", index=False)
    with pytest.warns(UserWarning, match="has layers 0 to 2 for genre, and no layer 6"):
        scores = compare(
            tiny, PropertyTask(read_uses("labelled.csv"), "genre"), out="o", layers=[2, 6], untrained=False
        )
    answers = Comparison("o").predictions(tiny, "genre").set_index("id")
    assert answers[table.columns[1:]].equals(table.set_index("id").loc[answers.index])
    assert set(answers.word) == {"bank"} and scores.layer.tolist() == [2]


def test_attention_is_compared_with_its_options(syntax, tiny):
    task, options = AttentionTask(syntax.treebank, split="treebank"), {"question": "relation", "method": "logistic"}
    scores = compare(tiny, (task, options), out="o", untrained=False, seeds=1)
    expected = [task.run(Encoder(tiny), layer=layer, **options).score().value for layer in (1, 2)]
    assert scores.value.tolist() == pytest.approx(expected)
    assert scores.baseline[0] == pytest.approx(task.offset_alone(question="relation").score().value)
    pair = Comparison("o").predictions(tiny, "attention").iloc[0]
    sentence = next(s for s in syntax.treebank.test if s.words.text == pair.sentence)
    assert (sentence.heads[pair.dependent - 1], sentence.relations[pair.dependent - 1]) == (pair["head"], pair.relation)


def test_three_seeds_are_pooled_at_the_chosen_layer(syntax, tiny):
    settings = {"learning_rate": 1e-3, "epochs": 5}
    scores = compare(tiny, {"s": (syntax, settings)}, layers=[1], untrained=False)
    single = [syntax.run(Encoder(tiny), layer=1, seed=seed, **settings).score().value for seed in range(3)]
    assert len(set(single)) > 1 and scores.value.item() == pytest.approx(np.mean(single))


def test_models_are_listed_in_the_order_of_their_steps(tmp_path):
    for name in ["run/step-90", "run/final", "run/step-100", "run/logs", "other/final"]:
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / ("events" if "logs" in name else "config.json")).touch()
    listed = list_models([tmp_path / "run", "a/b@step7", "a/b@step7", f"{tmp_path}/*/final"], short=True)
    assert [(each.name, each.step, each.revision) for each in listed] == [
        ("run/step-90", 90, None),
        ("run/step-100", 100, None),
        ("run/final", None, None),
        ("b@step7", 7, "step7"),
        ("other/final", None, None),
    ]


def test_a_step_is_the_number_that_is_called_one(tmp_path):
    for name in ["loss0.31-checkpoint-500", "step1000-tokens4B"]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.json").touch()
    assert [each.step for each in list_models(tmp_path)] == [500, 1000]


def test_a_revision_reaches_the_encoder(tiny):
    commit = Encoder(tiny).revision
    assert list_models(f"{tiny}@{commit}")[0].open().revision == commit


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--treebank my-treebank.conllu --property Nmuber", "'Nmuber'. my-treebank.conllu has: pos, relation, Number"),
        ("--treebank my-treebank.conllu --property Tense", "Tense has only the class 'Past'"),
        (
            "--treebank my-treebank.conllu --test-treebank leaky.conllu",
            "at leaky.conllu, line 3 and at my-treebank.conllu, line 3",
        ),
        ("--treebank split", "share 1 of the 1 test sentences"),
        ("--senses outside.csv", "outside.csv, line 62: '2' to '99' is not a span"),
        (
            "--senses single.csv --property genre",
            "single.csv, line 62: the class 'nwes' of genre has only this one example",
        ),
        ("--senses labelled.csv --test-senses single.csv", "at single.csv, line 2 and at labelled.csv, line 2"),
        ("--senses labelled.csv --only syntax", "the tasks are: senses"),
        ("--test-treebank my-treebank.conllu --senses labelled.csv", "none to train on"),
        ("--senses labelled.csv --out .", "scores.csv is not on record"),
        ("--senses labelled.csv --out scores.csv/o", "Cannot write to scores.csv/o"),
        ("", "Name your data"),
    ],
)
def test_bad_input_is_named_before_any_model_loads(files, arguments, message, monkeypatch, capsys):
    trees, uses = (files / "my-treebank.conllu").read_text(), (files / "labelled.csv").read_text()
    first, other = trees.partition("\n\n")[0] + "\n\n", (files / "other-language.conllu").read_text()
    (files / "split").mkdir()
    (files / ".parts").mkdir()  # as a failed run leaves it
    written = {"leaky.conllu": first + other, "scores.csv": "mine"}
    written |= {"split/train.conllu": trees, "split/dev.conllu": other, "split/test.conllu": first}
    written |= {
        "outside.csv": uses + "x,A bank.,bank,2,99,river,news",
        "single.csv": uses + "x,A bank.,bank,2,6,river,nwes",
    }
    for name, text in written.items():
        (files / name).write_text(text)
    monkeypatch.setattr(Encoder, "__init__", lambda *_, **__: pytest.fail("a model was opened"))
    assert main(["compare", "--model", "any", "--out", "o", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and "malformed=True" not in line
    assert (files / "scores.csv").read_text() == "mine" and not (files / "o").exists()


@pytest.mark.parametrize("name", ["offsets-from-one.csv", "word-numbers-as-offsets.csv"])
@pytest.mark.parametrize("more", [[], ["--skip-malformed"]])
def test_wrong_offsets_are_refused(files, inputs, name, more, capsys):
    assert main(["compare", "--model", "any", "--senses", str(inputs / name), "--out", "o", *more]) == 1
    assert "from 0" in capsys.readouterr().err and not (files / "o").exists()


def test_shared_sentences_can_be_left_out_of_the_test(files):
    first = (files / "my-treebank.conllu").read_text().partition("\n\n")[0]
    (files / "leaky.conllu").write_text(first + "\n\n" + (files / "other-language.conllu").read_text())
    with pytest.warns(UserWarning, match="1 of the 21 .* left out"):
        treebank = load_transfer("my-treebank.conllu", "leaky.conllu", WHOLE, skip_malformed=True)
    assert treebank.test == read_treebank("leaky.conllu")[1:]
