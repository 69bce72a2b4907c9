import { deepEqual } from "node:assert/strict";
import { test } from "node:test";
import { className, fileOf, packagesOf, parseFrame, splitName } from "../src/logic/frame";
import { sourceUrl } from "../src/logic/source-link";
import { runsOf } from "../src/logic/stack";

const FRAME = { method: "com.acme.Cart$Item.add", file: "Cart.java", line: 12 };

test("frames and class names are taken apart", () => {
  deepEqual(parseFrame("com.acme.Cart$Item.add(Cart.java:12)"), FRAME);
  deepEqual(parseFrame("a.B.read0(Native Method)"), {
    method: "a.B.read0",
    file: null,
    line: null,
  });
  deepEqual(splitName(FRAME.method), ["com.acme.", "Cart$Item.add"]);
  deepEqual(packagesOf("a.b.c.Cart.add"), ["a.b", "a.b.c"]);
  deepEqual(fileOf({ ...FRAME, file: null }), "Cart.java");
  deepEqual(["[[B", "[La.Cart;", "a.Cart"].map(className), ["byte[][]", "a.Cart[]", "a.Cart"]);
});

test("a source link is filled in, and cannot run script", () => {
  deepEqual(sourceUrl("https://h/{path}#L{line}", FRAME), "https://h/com/acme/Cart.java#L12");
  deepEqual(
    sourceUrl("https://h/{file}", { ...FRAME, file: "a?#.java" }),
    "https://h/a%3F%23.java",
  );
  deepEqual(sourceUrl("javascript://%0A{file}", FRAME), undefined);
});

test("a stack is folded except at its top and around key frames", () => {
  const folds = runsOf(40, [20]).filter(({ folded }) => folded);
  deepEqual(
    folds.map(({ from, to }) => [from, to]),
    [
      [3, 19],
      [25, 40],
    ],
  );
});

test("there is no link to a frame without source, or from an unfilled template", () => {
  const links = (method: string, file: string | null) =>
    Boolean(sourceUrl("https://h/{path}", { method, file, line: 1 }));
  deepEqual(links("java.util.HashMap.get", "HashMap.java"), false);
  deepEqual(links("a.Cart$$SpringCGLIB$$0.add", "<generated>"), false);
  deepEqual(links("a.Cart$$Lambda.run", null), false);
  deepEqual(links("a.Cart$$anonfun$1.apply", "Cart.scala"), true);
  deepEqual(sourceUrl("https://github.com/OWNER/shop/{path}", FRAME), undefined);
  deepEqual(sourceUrl("https://h/{branch}/{path}", FRAME), undefined);
});
