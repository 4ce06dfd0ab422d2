// Just enough of the syntax of C and its kin to colour a line. A wrong guess costs only a colour.

export interface Token {
  text: string;
  kind?: "comment" | "literal" | "keyword";
}

const KEYWORDS = new Set(
  `auto bool break case catch char class const constexpr continue default delete do double else enum
  extern false float fn for goto if impl inline int let long match mut namespace new nullptr operator
  private protected pub public return short signed sizeof static struct switch template this throw
  true try typedef typename union unsigned using virtual void volatile while`.split(/\s+/),
);
const QUOTED = String.raw`"(?:\\.|[^"\\])*"?|'(?:\\.[^']{0,8}|[^'\\])'`;
const COMMENT = String.raw`//.*|/\*.*?(?:\*/|$)`;
const TOKENS = new RegExp(String.raw`(${COMMENT})|(${QUOTED}|\d[\w.]*)|(^\s*#\s*\w+)|\w+`, "gs");

/** `inComment` is whether a comment is open at its start. */
export function tokensOf(line: string, inComment: boolean): Token[] {
  const whole = inComment ? `/*${line}` : line;
  const tokens: Token[] = [];
  let end = 0;
  for (const { 0: text, 1: comment, 2: literal, 3: directive, index = 0 } of whole.matchAll(
    TOKENS,
  )) {
    const isKeyword = directive || KEYWORDS.has(text);
    const kind = comment ? "comment" : literal ? "literal" : isKeyword ? "keyword" : undefined;
    if (!kind) continue;
    tokens.push({ text: whole.slice(end, index) });
    tokens.push({ text: inComment && !index ? text.slice(2) : text, kind });
    end = index + text.length;
  }
  return [...tokens, { text: whole.slice(end) }];
}

/** For each line, whether a comment is open at its start. */
export function openComments(lines: string[]): boolean[] {
  let isOpen = false;
  return lines.map((line) => {
    const wasOpen = isOpen;
    if (line.includes(wasOpen ? "*/" : "/*")) {
      const tokens = tokensOf(line, wasOpen);
      const last = tokens.at(-1)?.text ? undefined : tokens.at(-2);
      isOpen = last?.kind === "comment" && last.text.startsWith("/*") && !last.text.endsWith("*/");
    }
    return wasOpen;
  });
}
