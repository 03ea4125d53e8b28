import pytest
from support.reports import careful, careless, save_contest, texts, values, write_regions

import phoneval
from phoneval.benchmark.published import published
from phoneval.formats.results import read_results
from phoneval.report.boards import gather_boards
from phoneval.report.downstream import gather_probes, tied_for_first
from phoneval.report.ranks import rank_charts

PLAN = """
systems = ["support.reports:careful", "support.reports:middling", "support.reports:careless"]
kinds = ["prompt"]
tasks = [
  { name = "PR-tsm", data = "regions.csv" },
  { name = "region", data = "regions.csv", label = "region" },
  { name = "place", data = "regions.csv", label = ["lat", "lon"] },
  { name = "PR-vox", data = "absent.csv" },
]
"""


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    out = tmp_path_factory.mktemp("benchmark")
    write_regions(out)
    (out / "toys.toml").write_text(PLAN)
    summary = phoneval.run_benchmark(out / "toys.toml", out=out).to_dict()
    return summary, phoneval.write_report(out)


def probes(path, target):
    found = [each for each in read_results(path.parent) if each.summary.get("target") == target]
    return sorted(found, key=lambda each: -each.summary["mean"])


def test_the_tables_equal_the_json_and_published_figures_stay_apart(benchmark, open_page):
    summary, path = benchmark
    page = open_page(path)
    for table in summary["tables"]:
        ours = [row for row in table["rows"] if not row["published"]]
        expected = []
        for row in ours:
            expected.append(row["cells"][table["ranked_by"][-1]]["rank"])
            for cell in row["cells"].values():
                expected += [cell["value"], *cell["interval"]]
        assert values(page.locator(f"[data-table={table['name']}] tbody").first) == expected
    table = page.locator("[data-table=pfer]")
    table.locator("button:text-is('PR-tsm')").click()
    paper = sorted(figures["PR-tsm"] for figures in published("pfer").values())
    assert values(table.locator(".published")) == paper
    assert "not measured here" in texts(table.locator(".published tr"))[0]
    assert table.locator("tbody").first.locator("tr").count() == 3


def test_a_skipped_task_is_named_without_its_folder(benchmark, open_page):
    page = open_page(benchmark[1])
    assert "skipped PR-vox" in page.inner_text("#gaps")
    assert "absent.csv" in page.text_content(".benchmark")
    assert str(benchmark[1].parent) not in page.content()


def test_probes_stand_beside_their_controls(benchmark, open_page):
    path = benchmark[1]
    rows = open_page(path).locator(".probes", has_text="Predicting region").locator("tbody tr")
    for row, saved in zip(rows.all()[1:], probes(path, "classes"), strict=True):
        each = saved.summary
        controls = [each["baselines"][name] for name in ("chance", "majority", "length")]
        assert values(row) == [each["mean"], *each["interval"]["macro_f1"], *controls]
    assert "not clearly above chance" in rows.last.inner_text()


def test_the_rank_chart_follows_each_system(benchmark, open_page):
    summary, path = benchmark
    label = open_page(path).locator("svg.ranks").get_attribute("aria-label")
    for name in summary["rankings"]["pfer: PR-tsm"]:
        ranks = ", ".join(str(each[name]) for each in summary["rankings"].values())
        assert f"{name} ranks {ranks}." in label


def test_ranks_are_charted_without_a_benchmark_too(tmp_path):
    manifest = write_regions(tmp_path)
    for system in (careful, careless):
        phoneval.run(system, manifest, out=tmp_path)
        phoneval.probe(system, manifest, kind="prompt", label="region", out=tmp_path)
    phoneval.probe(careful, manifest, kind="prompt", label="region", out=tmp_path, limit=12)
    results = read_results(tmp_path)
    tasks = gather_probes([each for each in results if each.kind == "probe"])
    assert sorted(len(task.methods["Zero-shot prompt"]) for task in tasks) == [1, 2]
    (chart,) = rank_charts(gather_boards([r for r in results if r.kind == "run"]), tasks, [])
    assert [measure for measure, _ in chart.columns] == ["PFER", "Zero-shot prompt"]
    assert [stop.rank for stop in chart.lines["careless"]] == [2, 2]


def test_ties_for_first_come_from_the_intervals():
    def figure(value, reach):
        return {"value": value, "interval": [value - reach, value + reach]}

    # Reaches of 3 and 4 add to 5.
    figures = {"best": figure(50, 3), "near": figure(45.1, 4), "far": figure(44.9, 4)}
    assert tied_for_first(figures, lower_is_better=False) == {"best", "near"}
    del figures["near"]
    assert tied_for_first(figures, lower_is_better=False) == set()


def test_a_paired_test_overrules_the_intervals(tmp_path):
    saved = save_contest(tmp_path)
    figures = {
        name: {"value": each.summary["pfer"], "interval": [0, 100], "details": each.summary}
        for name, each in saved.items()
    }
    assert tied_for_first(figures, True) == {"sharp", "keen", "dull"}
    assert tied_for_first(figures, True, gather_boards([*saved.values()])) == {"sharp", "keen"}


def test_the_map_joins_each_place_to_its_guess(benchmark, open_page):
    path = benchmark[1]
    card = open_page(path).locator(".places [data-panel]:visible")
    best = probes(path, "place")[0]
    measures = best.summary["measures"]["probe"]
    assert values(card.locator(".verdict")) == [measures["km"], measures["hit@1"]]
    assert card.locator("[stroke-width='0.6']").count() == len(list(best.rows()))
