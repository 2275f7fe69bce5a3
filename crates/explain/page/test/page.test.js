// Uses the page as a person would, in headless Chromium. CHORDAL names the command, and SCREENSHOTS a directory in
// which to keep a picture of each view.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const here = fileURLToPath(new URL(".", import.meta.url));
const chordal = resolve(
  here,
  process.env.CHORDAL ?? join(process.env.CARGO_TARGET_DIR ?? "../../../../target", "debug/chordal"),
);
const TABS = ["Source", "Passes", "Loops", "Values", "Control flow", "Allocation", "Frame", "Assembly"];

const executablePath = process.env.PATH.split(delimiter)
  .map((directory) => join(directory, "chromium"))
  .find(existsSync);
assert.ok(executablePath, "these tests need `chromium` on the PATH");
const args = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
const browser = await chromium.launch({ executablePath, args });
const cwd = mkdtempSync(join(tmpdir(), "chordal-page"));
after(async () => {
  await browser.close();
  rmSync(cwd, { recursive: true });
});

function compile(name) {
  const flags = ["--target=x86_64-linux-gnu", "-O1", "-g", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"];
  execFileSync("clang-22", [...flags, `${name}.c`], { cwd });
}

/** Explains a function, and runs `use` on the page. Any error in it, and any request for another file, fails. */
async function explain(input, name, use) {
  const file = join(cwd, "page.html");
  execFileSync(chordal, ["explain", input, "--function", name, "-o", file], { cwd });
  const [page, faults] = [await browser.newPage({ viewport: { width: 1440, height: 900 }, offline: true }), []];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => faults.push(message.text()));
  page.on("request", (request) => request.url().endsWith("/page.html") || faults.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  assert.deepEqual(faults, []);
  await use(page, statSync(file).size);
  assert.deepEqual(faults, []);
  await page.close();
}

const open = (page, name) => page.getByRole("tab", { name }).click();
const shown = (page, selector) => page.locator(`main > .view:not([hidden]) ${selector}`);
const section = (page, title) => page.locator("aside section", { has: page.getByRole("heading", { name: title }) });

async function find(page, text) {
  await page.getByRole("searchbox").fill(text);
  await page.keyboard.press("Enter");
}

async function tour(page, name, check = async () => {}) {
  for (const tab of TABS) {
    await open(page, tab);
    await check(tab);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name} ${tab}.png`) });
  }
}

copyFileSync(join(here, "sample.c"), join(cwd, "sample.c"));
compile("sample");

test("a click follows a value from its source line to its assembly, and back", () =>
  explain("sample.ll", "checksum", async (page) => {
    await open(page, "Source");
    await find(page, "= udiv");
    await shown(page, ".row.found").click();
    assert.match(await section(page, "Source").innerText(), /sample\.c, line 16\s+c \+= a \/ \(d \| 1\);/);
    assert.match(await section(page, "Through the passes").innerText(), /as read\s+%\d+: i32 = udiv[^]*after select/);
    assert.match(await section(page, "Registers").innerText(), /lives in .*rax/);
    assert.match(await section(page, "Assembly").innerText(), /\bdivl? /);
    await tour(page, "followed", async (tab) => {
      if (tab !== "Frame" && tab !== "Loops") assert.ok(await shown(page, ".related").first().isVisible(), tab);
    });
    await page.keyboard.press("Escape");
    assert.equal(await shown(page, ".related").count(), 0);
    await find(page, "rol");
    await shown(page, ".row.found").click();
    assert.match(await section(page, "Source").innerText(), /sample\.c, line 5\b/);
  }));

test("the allocation gives each spill a reason, and its value a slot in the frame", () =>
  explain("sample.ll", "checksum", async (page) => {
    await tour(page, "sample");
    await open(page, "Allocation");
    const colours = await shown(page, ".columns b.register").evaluateAll((all) =>
      all.map((name) => getComputedStyle(name).color),
    );
    assert.ok(colours.length > 8 && new Set(colours).size === colours.length);
    await page.getByRole("button", { name: /^spills/ }).click();
    assert.match(
      await shown(page, ".row.current").innerText(),
      /spill\s*too few registers survive the call to @escape/,
    );
    assert.match(
      await section(page, "This instruction").innerText(),
      /Only 6 registers of its class can outlast the call to @escape/,
    );
    const value = await shown(page, ".row.current .instruction .chosen").innerText();
    assert.equal(await shown(page, `.range:not(.dimmed):not([data-value="${value.slice(1)}"])`).count(), 0);
    await open(page, "Frame");
    assert.equal(await shown(page, "tr.spill .chosen").innerText(), value);
  }));

test("a loop has its source line, and the reason why it was not vectorised", () =>
  explain("sample.ll", "checksum", async (page) => {
    await open(page, "Loops");
    const row = shown(page, "tr").last();
    assert.match(await row.innerText(), /sample\.c:9\s+for \(int i = 0; .*not vectorised: it calls a function/);
    await row.click();
    assert.match(await section(page, "Source").innerText(), /sample\.c, line 9\b/);
  }));

test("a pass shows what it changed, and the graphs their loops and memory edges", () =>
  explain("sample.ll", "checksum", async (page) => {
    await open(page, "Passes");
    await page
      .getByRole("button", { name: /^promote \+/ })
      .first()
      .click();
    assert.match((await shown(page, ".row.gone").allInnerTexts()).join(), /= load %slot/);
    assert.match((await shown(page, ".row.new").allInnerTexts()).join(), /= phi/);
    await open(page, "Values");
    assert.ok((await shown(page, ".wire.memory").count()) > 2);
    await open(page, "Control flow");
    assert.equal(await shown(page, ".wire.back").count(), 1);
    await shown(page, ".node.is-header").click();
    assert.match(await section(page, "This block").innerText(), /runs \d+[^]*= phi/);
  }));

test("the theme follows the system, and the button", () =>
  explain("sample.ll", "checksum", async (page) => {
    const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await paper();
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await paper(), light);
    await tour(page, "dark");
    await page.getByRole("button", { name: "Light or dark" }).click();
    assert.equal(await paper(), light);
  }));

test("hostile names stay text in every view", () => {
  const name = `</script><img src=x onerror="console.log(1)"><!--{=v1} b0 %0 &lt;`;
  const quoted = `@"${name.replaceAll('"', "\\22")}"`;
  const file = "<img src=y>.ll";
  const text = `define i32 ${quoted}(i32 %"<img>") noinline {\n  %y = call i32 ${quoted}(i32 7) ; <img src=z>\n  %z = xor i32 %y, %"<img>"\n  ret i32 %z\n}\n`;
  writeFileSync(join(cwd, file), text);
  return explain(file, name, async (page) => {
    assert.equal(await page.locator("h1").textContent(), name);
    assert.ok((await page.title()).startsWith(name));
    await shown(page, ".row .instruction").getByText("<img").click();
    assert.match(await page.locator("aside").innerText(), /; <img src=z>/);
    await tour(page, "hostile", async (tab) => {
      assert.equal(await page.locator("img, script:not(body > script)").count(), 0);
      if (tab !== "Frame" && tab !== "Loops") assert.match(await shown(page, "").innerText(), /<\/script>/, tab);
    });
  });
});

test("a large interpreter loop makes a page of bounded size, with few elements and legible graphs", () => {
  const handler = (op) =>
    `case ${op}: if (r[${op % 7}] > x) { x = slow(x + ${op}); } else { r[${op % 5}] += x * ${op}; } for (int i = 0; i < *pc; i++) r[i] ^= slow(i); break;`;
  const handlers = Array.from({ length: 150 }, (_, op) => handler(op)).join("\n");
  writeFileSync(
    join(cwd, "large.c"),
    `long slow(long);\nlong run(const unsigned char *pc, long *r) { for (long x = 0;;) switch (*pc++) {\n${handlers}\ndefault: return x; } }\n`,
  );
  compile("large");
  return explain("large.ll", "run", async (page, bytes) => {
    assert.ok(bytes < 6e6, `${bytes} bytes`);
    await tour(page, "large", async (tab) => assert.ok((await shown(page, "*").count()) < 5000, tab));
    await shown(page, ".list").evaluate((list) => list.scrollTo(0, list.scrollHeight / 2));
    await shown(page, ".row").getByText(/call/).nth(3).click();
    assert.match(await section(page, "Source").innerText(), /large\.c, line \d\d+/);
    await page.keyboard.press("Escape");
    await open(page, "Control flow");
    while ((await shown(page, ".node.is-folded").count()) > 0) {
      assert.ok((await shown(page, ".node.is-folded").count()) <= 8);
      await shown(page, ".node.is-folded").first().click();
    }
    assert.ok((await shown(page, ".node.is-block").count()) > 10);
    const spills = (nodes) =>
      nodes.filter((node) => node.getBBox().width > node.firstChild.width.baseVal.value + 1).length;
    assert.equal(await shown(page, ".node").evaluateAll(spills), 0, "text runs out of its box");
    await page.getByRole("button", { name: "Up" }).click();
    assert.ok((await shown(page, ".node.is-folded").count()) > 0);
  });
});
