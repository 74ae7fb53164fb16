// The TextMate grammar, run by the tokeniser of Visual Studio Code.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

const repository = new URL("../../../../", import.meta.url);
await oniguruma.loadWASM(readFileSync(new URL("node_modules/vscode-oniguruma/release/onig.wasm", import.meta.url)));
const registry = new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async () => JSON.parse(readFileSync(new URL("editors/twin.tmLanguage.json", repository), "utf8")),
});
const grammar = /** @type {textmate.IGrammar} */ (await registry.loadGrammar("source.twin"));

/**
 * For each line, its tokens that have a scope, as "text:scope". Nothing may be left open at the end.
 * @param {string} text
 */
function tokenise(text) {
  let stack = textmate.INITIAL;
  const lines = text.split("\n").map((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, stack);
    stack = ruleStack;
    const scoped = tokens.filter(({ scopes }) => scopes.length > 1);
    return scoped.map((it) => `${line.slice(it.startIndex, it.endIndex)}:${it.scopes[1].split(".")[0]}`);
  });
  assert.equal(stack.depth, 1);
  return lines;
}

test("the examples' comments, declarations and checks have their scopes", () => {
  const files = readdirSync(new URL("examples", repository), { recursive: true, encoding: "utf8" });
  let declarations = 0;
  for (const file of files.filter((name) => name.endsWith(".twin"))) {
    const text = readFileSync(new URL(`examples/${file}`, repository), "utf8");
    const tokens = tokenise(text);
    text.split("\n").forEach((line, number) => {
      const found = tokens[number];
      const comments = found.filter((token) => token.endsWith(":comment"));
      assert.deepEqual(comments, line.match(/\/\/.*/g)?.map((it) => `${it}:comment`) ?? [], line);
      const [, word, name] = line.match(/^\s*(check|system|automaton|workflow|network|process|step|mutation|fn|property) (\w+)/) ?? [];
      if (word) {
        assert.deepEqual(found.slice(0, 2), [`${word}:storage`, `${name}:entity`], line);
        declarations++;
      }
    });
  }
  assert.ok(declarations > 100);
});

test("a word is a keyword only where the parser takes it for one", () => {
  for (const [line, expected] of [
    ["emit release; emit next(1);", "emit:keyword emit:keyword 1:constant"],
    ["for step in 0..=2 { }", "for:keyword in:keyword 0:constant ..=:keyword 2:constant"],
    ["let step: u8 = 0x1f;", "let:storage u8:support =:keyword 0x1f:constant"],
    ["event new, delete(bool);", "event:storage bool:support"],
    ["a.next until a.on", "until:keyword"],
    ["s -> t on release, key(1);", "->:keyword on:keyword 1:constant"],
    ["x =/* why */ 1;", "=:keyword /*:comment  why :comment */:comment 1:constant"],
    ["sort Node, Key;", "sort:storage Node:entity Key:entity"],
    ["check c: f(W, agents: causal, event: {e}) expect violated;", "check:storage c:entity f:entity agents:variable event:variable expect violated:keyword"],
  ]) {
    assert.equal(tokenise(line)[0].join(" "), expected, line);
  }
});
