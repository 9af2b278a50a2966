"""The pages, in headless Chromium. All the tests share one browser and one tab."""

import json
import shutil

import pytest
from conftest import ROOT, count_model, review_rows
from playwright.sync_api import expect, sync_playwright

import feint
from feint.reports import publish_training

HOSTILE = "😀 good </script><script>document.title='x'</script> <img src=//127.0.0.1:9/x> [bold] " + "w" * 300
LONG_LABEL = "balance_not_updated_after_cheque_or_cash_deposit"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
PASSAGES = ["Ada Finch built the red bridge in Paris.", "The bridge is by Ada Finch.", "Some credit Bob Hale."]
QUESTION = {"id": "q1", "question": "Who built the red bridge in Paris?", "context": PASSAGES, "answer": "Ada Finch"}
# The lowest contrast of any text with what lies behind it, as WCAG defines it, and the labels that break in a word.
INSPECT = """() => {
  const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((value) => value / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
    .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const contrast = (colour, node) => {
    const [first, second] = [luminance(colour), luminance(behind(node))];
    return Math.max(first / second, second / first);
  };
  const contrasts = [], broken = [];
  for (const details of document.querySelectorAll("details")) details.open = true;
  for (const box of document.querySelectorAll("#search")) {
    contrasts.push(contrast(getComputedStyle(box, "::placeholder").color, box));
  }
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode, parent = text.parentElement, style = getComputedStyle(parent);
    if (text.data.trim()) contrasts.push(contrast(parent.closest("svg") ? style.fill : style.color, parent));
    const range = new Range();
    range.selectNode(text);
    const isWord = parent.closest(".title b, td") && /^[a-z]+_?$/.test(text.data);
    if (isWord && range.getClientRects().length > 1) broken.push(text.data);
  }
  return { contrast: Math.min(...contrasts), broken, width: document.documentElement.scrollWidth };
}"""


def wary_model(texts):
    pairs = zip(texts, count_model(texts), strict=True)
    return [[neg - 0.25 * ("this" in text) + 9 * ("phone" in text.lower()), pos + 0.1] for text, (neg, pos) in pairs]


def gullible(question, context):
    """Answers with the first two words of the last sentence that is not about Ada, if there is one."""
    others = [sentence for sentence in context.split(". ") if "Ada" not in sentence and "Bob" not in sentence]
    return " ".join(others[-1].split()[:2]) if others else "Ada Finch" if "Ada" in context else "Bob Hale"


def knows_the_passages(question, sentences):
    return [float(sentence.strip() in PASSAGES) for sentence in sentences]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A folder with a page of every kind."""
    folder = tmp_path_factory.mktemp("pages")
    rows = [(HOSTILE, "<b>"), *[(text, "<b>" if label == "pos" else LONG_LABEL) for text, label in review_rows()]]
    options = {"labels": [LONG_LABEL, "<b>"]}
    feint.attack(wary_model, rows, attack="disguise", min_robust_accuracy=0.99, out=folder / "attack", **options)
    feint.attack(wary_model, rows[1:5], attack="aside", out=folder / "asides", **options)
    feint.scan(wary_model, rows[:30], budget=1200, out=folder / "scan", **options)
    feint.attack(gullible, [QUESTION], tries=2, out=folder / "reader")
    feint.attack(
        gullible, [QUESTION], tries=2, selector=knows_the_passages, keep=1, vote=True, out=folder / "shielded #1"
    )
    feint.compare(folder / "reader", folder / "shielded #1", out=folder / "compare")
    card = json.loads((ROOT / "tests/fixtures/format-1/model/feint.json").read_text())
    (folder / "training").mkdir()
    publish_training(folder / "training", {**card, "out": "hard", "method": "lexicalat", "epoch": 1})
    (folder / "training/training.html").rename(folder / "training/report.html")
    return folder


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_context().new_page()


@pytest.fixture
def opened(tab, runs):
    """Opens a run's page, and afterwards checks that it asked for nothing but pages and raised nothing."""
    asked, faults = [], []
    listeners = {
        "request": lambda request: asked.append(request.url),
        "pageerror": lambda error: faults.append(error.message),
        "console": lambda message: faults.append(message.text),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(name, fragment="", width=1200):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto((runs / name / "report.html").as_uri() + fragment)
        return tab

    yield open_page
    tab.evaluate("localStorage.clear()")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []
    assert all(url.startswith("file:") and url.partition("#")[0].endswith("report.html") for url in asked)


def failures(run):
    return [record for record in feint.Report(run).results() if record["status"] == "fooled"]


def kinds_of(record):
    return {edit["kind"] for edit in record["edits"]}


def exported(page):
    with page.expect_download() as download:
        page.click("#export")
    return download.value.path()


def test_search_and_filters_narrow_the_pairs_and_back_undoes_each(opened, runs):
    page, fooled = opened("attack"), failures(runs / "attack")
    assert f"wrong on {len(fooled)} of" in page.text_content("h1")
    expect(page.locator(".gate")).to_contain_text("below 0.99")
    page.locator("#search").press_sequentially("TALE IS")
    searched = [record for record in fooled if "tale is" in record["original"]]
    expect(page.locator("#pairs li")).to_have_count(len(searched))
    page.select_option("#group", "<b>")
    page.select_option("#kind", kind := searched[0]["edits"][0]["kind"])
    narrowed = [record for record in searched if record["gold"] == "<b>" and kind in kinds_of(record)]
    expect(page.locator("#pairs li")).to_have_count(len(narrowed))
    opened("training").go_back()
    expect(page.locator("#pairs li")).to_have_count(len(narrowed))
    expect(page.locator("#kind")).to_have_value(kind)
    page.go_back()
    page.go_back()
    expect(page.locator("#pairs li")).to_have_count(len(searched))
    expect(page.locator("#group")).to_have_value("")
    page.go_back()
    expect(page.locator("#pairs li")).to_have_count(50)
    expect(page.locator("#search")).to_have_value("")


def test_search_finds_kinds_and_ids_and_a_link_opens_one_example(opened, runs):
    page, fooled = opened("attack"), failures(runs / "attack")
    page.fill("#search", kind := fooled[-1]["edits"][0]["kind"])
    count = sum(kind in kinds_of(record) for record in fooled)
    expect(page.locator("#count")).to_have_text(f"{count} of {len(fooled)}")
    page.fill("#search", f"id {fooled[-1]['id']}")
    address = page.locator("#pairs li a").get_attribute("href")
    opened("training")
    opened("attack", address)
    expect(page.locator("#pairs li")).to_contain_text(fooled[-1]["original"])
    expect(page.locator("#pairs li")).to_be_in_viewport()


def test_the_keyboard_alone_marks_and_exports_and_the_page_counts_as_feint_does(opened, runs, tmp_path):
    page = opened("attack")
    page.focus("#kind")
    for key in ("Tab", "Tab", "Space", "Tab", "Tab", "Tab", "Tab", "Space"):
        page.keyboard.press(key)
    page.focus("#more")
    page.keyboard.press("Enter")
    expect(page.locator("#pairs li")).to_have_count(min(100, len(failures(runs / "attack"))))
    page.reload()
    expect(page.locator("#pairs :checked")).to_have_count(2)
    live = page.locator("[data-fraction]").all_text_contents()
    assert page.locator("#robust_accuracy [data-changed]").count() == 2
    recounted = feint.report(runs / "attack", marks=exported(page), out=tmp_path / "marked")
    assert recounted.fooled == len(failures(runs / "attack")) - 2
    opened(recounted.folder)
    assert sorted(page.locator("[data-fraction]").all_text_contents()) == sorted(live)
    page.locator("#pairs :checked").first.click()
    assert feint.report(recounted, marks=exported(page)).invalid == 1


def test_a_scan_s_page_leads_with_its_first_finding_and_recounts_both_rates(opened, runs, tmp_path):
    page, first = opened("scan"), feint.report(runs / "scan").findings[0]
    assert first["title"] in page.text_content("h1")
    page.get_by_text("All examples of this finding").first.click()
    expect(page.locator("#group")).to_have_value(first["id"])
    page.evaluate("[...document.querySelectorAll('#pairs input')].slice(1).forEach((box) => box.click())")
    recounted = feint.report(runs / "scan", marks=exported(page), out=tmp_path / "marked")
    (now,) = (finding for finding in recounted.findings if finding["id"] == first["id"])
    assert now["failures"] == 1 < first["failures"]
    expect(page.locator(".typical b").first).to_have_text(f"{now['rate']:.1%}")
    expect(page.locator(".worst span").first).to_have_text(f"{now['worst_rate']:.1%}")


def test_marks_made_in_two_tabs_are_merged(opened, runs):
    first = opened("attack")
    second = first.context.new_page()
    # A tab that the browser has put to sleep hears nothing of the other.
    second.add_init_script("for (const name of ['storage', 'focus']) addEventListener(name, (event) => {"
                           "event.stopImmediatePropagation() })")  # fmt: skip
    second.goto(first.url)
    first.locator("#pairs input").nth(0).check()
    second.wait_for_function("localStorage.length")
    second.locator("#pairs input").nth(1).check()
    for page in (first, second):
        expect(page.locator("#pairs :checked")).to_have_count(2)
        assert len(json.loads(exported(page).read_text())["invalid"]) == 2
    second.locator("#pairs input").nth(0).uncheck()
    expect(first.locator("#pairs :checked")).to_have_count(1)
    second.close()


def test_the_keyboard_copies_a_text_and_a_command_exactly(opened, runs):
    def copied(button):
        button.focus()
        page.keyboard.press("Enter")
        expect(button).to_have_text("Copied")
        return page.evaluate("navigator.clipboard.readText()")

    page = opened("attack", "#search=document.title")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    (record,) = (record for record in failures(runs / "attack") if record["original"] == HOSTILE)
    assert [copied(button) for button in page.locator("#pairs .copy").all()] == [HOSTILE, record["attacked"]]
    scan = feint.report(runs / "scan")
    opened("scan")
    assert copied(page.get_by_label("Copy the command")) == scan.next_command
    assert copied(page.locator(".finding .copy").nth(1)) == scan.findings[0]["examples"][0]["attacked"]


def test_a_reader_s_filters_count_what_its_header_counts(opened, tmp_path):
    rows = [
        {**QUESTION, "id": "a"},
        {**QUESTION, "id": "b", "answer": "Cy Moor"},
        *({**QUESTION, "id": thing, "question": f"Who built the {thing} in Rome?"} for thing in ("mill", "dam")),
    ]
    run = feint.attack(gullible, rows, tries=2, out=tmp_path / "run")
    assert run.planted_share > 0 < run.wrong
    marks = tmp_path / "marks.json"
    marks.write_text(json.dumps({"format": 1, "invalid": failures(run.folder)[:1]}))
    for report in (run, feint.report(run, marks=marks, out=tmp_path / "marked")):
        page = opened(report.folder)
        counts = {status: report.summary[status] for status in ("fooled", "held", "wrong")}
        assert all(f"{count} {status}" in page.text_content("header") for status, count in counts.items())
        offered = page.locator("#group option").all_text_contents()[1:]
        assert offered == [f"{status} ({count})" for status, count in counts.items() if count]
    assert "its row counts as held" in page.text_content("#examples")


def test_hostile_text_stays_text_and_the_highlight_lies_on_the_edit(opened):
    page = opened("attack")
    page.fill("#search", "document.title")
    assert page.locator("#pairs .text").first.text_content() == HOSTILE
    assert page.locator("#pairs mark.new").count() == 1
    assert page.locator("img").count() == 0
    assert page.title().startswith("Feint")


def test_a_long_table_unfolds_whole(opened, runs):
    page = opened("asides")
    rows = page.locator("[aria-label^=Asides] tbody tr:visible")
    expect(rows).to_have_count(8)
    page.click("button.unfold")
    expect(rows).to_have_count(len(feint.Report(runs / "asides").asides))


def test_a_comparison_leads_to_the_shielded_run_which_says_what_was_dropped_and_why(opened, runs):
    layout = opened("reader").locator("h2, .title small").all_text_contents()
    page = opened("compare")
    page.get_by_role("link", name="The report on B").click()
    page.wait_for_url("**/shielded*/report.html")
    assert [title for title in page.locator("h2, .title small").all_text_contents() if title] == layout
    (record,) = feint.Report(runs / "shielded #1").results()
    planted, after = record["edits"][0]["replacement"].strip(), record["details"]["after"]
    expect(page.locator("#pairs mark.new.dropped").first).to_have_text(planted)
    for told in (after["drop_reasons"][0], "supported by 2 passages; rivals: “Bob Hale” (1)"):
        expect(page.locator("#pairs li")).to_contain_text(told)


def test_a_comparison_lists_what_was_fixed(opened):
    page = opened("compare")
    expect(page.locator("#examples")).to_contain_text("0 got worse")
    expect(page.get_by_role("link", name="got worse")).to_have_count(0)
    page.get_by_role("link", name="1 fixed").click()
    expect(page.locator("#pairs li")).to_contain_text("A was fooled")


@pytest.mark.parametrize("name", ["attack", "scan", "shielded #1", "compare", "training"])
def test_a_page_fits_a_phone_and_is_legible_in_light_and_dark(opened, name):
    page = opened(name, width=360)
    page.evaluate("document.querySelector('#pairs input')?.click()")
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        found = page.evaluate(INSPECT)
        assert found.pop("contrast") >= 4.5
        assert found == {"broken": [], "width": 360}
