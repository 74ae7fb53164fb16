// The pages of the examples, in headless Chromium. With SCREENSHOTS set to a folder, each test leaves a picture there.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const repository = fileURLToPath(new URL("../../../..", import.meta.url));
const binary = process.env.TWINPROOF ?? join(repository, "target/debug/twinproof");
const folder = mkdtempSync(join(tmpdir(), "twinproof-"));
const browser = await chromium.launch({ executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim() });
after(() => browser.close().then(() => rmSync(folder, { recursive: true })));

/**
 * A test of the page of `twinproof check`, which must also load nothing and log no error.
 * @param {string} name
 * @param {string[]} options
 * @param {(page: Page) => Promise<void>} body
 */
function testPage(name, options, body) {
  test(name, async () => {
    const file = join(folder, `${name}.html`);
    const { status, stderr } = spawnSync(binary, ["check", ...options, "--html", file], { cwd: repository });
    assert.ok(status === 0 || status === 1, String(stderr));
    const page = await browser.newPage({ viewport: { width: 1100, height: 600 } });
    /** @type {string[]} */
    const surprises = [];
    page.on("pageerror", (error) => surprises.push(error.message));
    page.on("console", (message) => surprises.push(message.text()));
    page.on("request", (request) => request.isNavigationRequest() || surprises.push(request.url()));
    await page.goto(pathToFileURL(file).href);
    await body(page);
    assert.deepEqual(surprises, []);
    if (process.env.SCREENSHOTS) {
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage: true });
    }
  });
}

/**
 * @param {Page} page
 * @param {string} selector
 */
async function texts(page, selector) {
  return (await page.locator(selector).allTextContents()).map((text) => text.replace(/\s+/g, " ").trim());
}

testPage("the stepper follows the source", ["examples/mailbox.twin"], async (page) => {
  assert.deepEqual(await texts(page, ".summary .verdict"), ["violated", "holds"]);
  assert.deepEqual(await texts(page, "tr.now .mark"), ["← first difference"]);
  assert.deepEqual(await texts(page, ".source .now"), ["48 emit full;", "15 emit letter;"]);
  await page.click("text=Start");
  await page.keyboard.press("ArrowRight");
  assert.deepEqual(await texts(page, ".source .now"), ["13 emit secret_letter;", "6system Shared {"]);
  assert.deepEqual(await texts(page, ".caption:visible"), ["used = 1", "used = 0"]);
  await page.click("text=To the mark");
});

testPage("estimates are drawn", ["examples/opacity/robot.twin", "--only", "two_events_later"], async (page) => {
  assert.deepEqual(await texts(page, ".node.special text"), ["vault"]);
  assert.deepEqual(await texts(page, ".node.now text"), ["vault"]);
  assert.deepEqual((await texts(page, ".node.possible text")).toSorted(), ["lab", "vault"]);
  await page.click("text=Next");
  assert.deepEqual(await texts(page, ".arrow.now text"), ["lift"]);
});

testPage("a secret spreads through a workflow", ["examples/workflows/conference.twin", "--only", "linear_causal"], async (page) => {
  await page.click("text=Start");
  assert.deepEqual(await texts(page, ".node.possible text"), []);
  await page.locator("[data-frame]").last().click();
  assert.ok((await texts(page, ".node.possible text")).length > 1);
});

testPage("the defender loses a game", ["examples/games/vending.twin", "--only", "early_vs_late"], async (page) => {
  await page.click("summary");
  for (const answer of [0, 1]) {
    await page.click("text=Take back");
    assert.equal(await page.locator(".loss:visible").count(), 0);
    await page.locator(".moves button:visible").nth(answer).click();
    assert.match((await texts(page, ".loss:visible"))[0], /You lose: b cannot take (tea|coffee)/);
    assert.match((await texts(page, ".history tbody")).join(), answer ? /tea_only2coffee|coffee_only2tea/ : /_only2/);
  }
});

testPage("the attacker goes round for ever", ["examples/games/vending.twin", "--only", "late_vs_early"], async (page) => {
  await page.click("summary");
  for (let move = 0; move < 10 && !(await page.isVisible(".repeats")); move++) {
    await page.locator(".moves button:visible").first().click();
  }
  assert.ok(await page.isVisible(".repeats"));
  await page.click("text=Restart");
  assert.deepEqual(await texts(page, ".history td"), []);
});

writeFileSync(join(folder, "twice.twin"), "system P {\n  var x: int = any;\n  observe;\n  x = x + 1;\n  observe;\n}");
testPage("unbounded runs have their lines", [join(folder, "twice.twin"), "-e", "forall a in P :: next a.x != 7"], async (page) => {
  assert.deepEqual(await texts(page, ".source .now"), ["5 observe;"]);
  await page.click("text=Back");
  assert.deepEqual(await texts(page, ".source .now, .caption.now"), ["3 observe;", "x = 6"]);
});

const stories = "crates/app/cli/tests/all/stories.twin";

testPage("the failing part of a formula is marked", [stories, "--only", "listing_unmatched"], async (page) => {
  assert.deepEqual(await texts(page, "mark"), ["b.on"]);
  assert.deepEqual(await texts(page, "figcaption"), ["a in Up", "b in Slow"]);
  assert.deepEqual(await texts(page, ".caption:visible"), ["n = 2, on = true", "n = 2, on = false"]);
});

testPage("a template's failing part is marked", ["examples/programs/billing.twin", "--only", "generous"], async (page) => {
  assert.deepEqual(await texts(page, "mark"), ["a.visible == b.visible"]);
});

testPage("a timing leak is followed line by line", ["examples/programs/constant_time.twin", "--only", "strict"], async (page) => {
  assert.deepEqual(await texts(page, ".stepper tr.now td"), ["33", "the test is false", "the test is true", "← first difference"]);
  assert.match((await texts(page, ".source .now"))[0], /if matches/);
  assert.match((await texts(page, ".caption:visible"))[0], /differ in: tag, matches/);
  await page.click("text=Back");
  assert.doesNotMatch((await texts(page, ".source .now"))[0], /if matches/);
});

testPage("a program's proof has its invariant", [stories, "--only", "terms_holds"], async (page) => {
  assert.match((await texts(page, ".proof tbody"))[0], /line \d+line \d+.*(a\.n == b\.n|b\.n == a\.n)/);
});

testPage("a policy's proof has its relation", [stories, "--only", "policy_holds"], async (page) => {
  assert.ok((await texts(page, ".proof td")).join().includes("l h,2,l,1"));
  assert.equal(await page.locator(".proof svg").count(), 1);
});

testPage("a secret state has its cover", [stories, "--only", "opacity_holds"], async (page) => {
  assert.deepEqual(await texts(page, ".proof td"), ["door", "vault", "door", "lab", ""]);
});

testPage("unbounded opacity has its cover and its lines", ["examples/opacity/unbounded.twin", "--only", "requests_alone", "--only", "service_counts"], async (page) => {
  assert.match((await texts(page, ".proof"))[0], /real atcover at.*cover\.hidden/);
  assert.match((await texts(page, ".source .now"))[0], /emit served/);
});

testPage("both views of a game follow the play", [stories, "--only", "game_violated"], async (page) => {
  assert.match((await texts(page, ".stepper .caption:visible"))[0], /<b\.n> X/);
  await page.click("summary");
  assert.ok((await page.locator(".graph .defended").count()) > 0 && (await page.locator(".graph .arrow.special").count()) > 0);
  const before = await texts(page, ".trees .node.now text");
  const target = await page.locator(".moves button:visible").first().getAttribute("data-to");
  await page.locator(".graph .node").nth(Number(target)).click();
  assert.equal(await page.locator(".graph .node.now.lost").count(), 1);
  assert.notDeepEqual(await texts(page, ".trees .node.now text"), before);
});

testPage("a network's events have their topology", ["examples/networks/departure.twin", "--only", "without_cover"], async (page) => {
  assert.deepEqual((await texts(page, ".node:not(.absent) text")).toSorted(), ["Member1", "Server1"]);
});

const busy = "reachable(Mutex, up_to: {Node: 2, Section: 1, User: 2}, condition: exists u: User, v: User :: u.node != v.node)";
testPage("a topology grows", ["examples/networks/mutex.twin", "-e", busy], async (page) => {
  assert.equal(await page.locator(".node:not(.absent)").count(), 5);
  await page.click("text=Start");
  assert.equal(await page.locator(".node:not(.absent)").count(), 1);
  await page.click("text=To the mark");
});

const markup = "</script><b id=injected>&amp;'";
writeFileSync(join(folder, "markup.aut"), `des (0, 2, 3)\n(0, h, 1)\n(1, "${markup}", 2)\n`);
for (const [name, property] of [["a run", "noninference(M, high: {h})"], ["a game", "simulation(M, M)"]]) {
  testPage(`names stay text in ${name}`, [join(folder, "markup.aut"), "-e", property], async (page) => {
    assert.equal(await page.locator("#injected").count(), 0);
    assert.ok((await texts(page, "body"))[0].includes(markup));
  });
}
