import { deepEqual } from "node:assert/strict";
import { test } from "node:test";
import type { Dependency } from "../src/api/call-types";
import { around, layOut } from "../src/logic/service-map";

/** From "a>b". A target with a colon is an address. */
function dependency(text: string): Dependency {
  const [service = "", target = ""] = text.split(">");
  const peer_service = target.includes(":") ? null : target;
  const times = { total_ms: 1000, connecting_ms: 0, samples: 1, mean: 0.5 };
  return { service, peer: target, peer_service, category: null, ...times };
}

const all = (text: string) => text.split(" ").map(dependency);
const places = (text: string) =>
  layOut(all(text)).nodes.map(({ name, column, row }) => `${name} ${column} ${row}`);

test("a service's surroundings are its chains, and not its neighbours' other calls", () => {
  deepEqual(around("b", all("c>db:1 a>b b>c a>x y>c")), all("c>db:1 a>b b>c"));
});

test("callers stand to the left, and an arrow that skips a column has a row of its own", () => {
  deepEqual(places("a>b b>db:1 a>cache:1"), ["a 0 0", "b 1 0", "db:1 2 0", "cache:1 1 1"]);
  deepEqual(places("a>b b>db:1 a>db:1"), ["a 0 0", "b 1 0", "db:1 2 1"]);
});

test("services that wait for each other or for themselves have a place", () => {
  deepEqual(places("a>b b>a a>a"), ["a 0 0", "b 1 0"]);
});

test("the addresses of one service are one arrow", () => {
  deepEqual(
    layOut(all("a>b a>b")).edges.map(({ total_ms, mean }) => [total_ms, mean]),
    [[2000, 1]],
  );
});
