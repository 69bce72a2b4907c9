import type { Pool, Pools } from "../api/call-types";
import { type Column, Grid } from "../components/grid";
import { Panel } from "../components/panel";
import { Loaded, Note } from "../components/states";
import { replaceRoute } from "../hooks/route";
import { useChartRange, useScope, useSelection } from "../hooks/scope";
import { count, decimal, type Format, percent } from "../logic/format";
import { threadFiltersText } from "../logic/parameters";
import { barColumn } from "./bar-column";
import { EmptySelection, ExpiredNote } from "./empty-selection";
import { PercentileBands } from "./selection-chart";

const NO_LIMIT = 2 ** 31 - 1;
const limitText: Format = (value) => (value >= NO_LIMIT ? "no limit" : count(value));

const LEVELS = [
  ["busy", "Busy", "Workers that run a task, or connections that are borrowed"],
  ["queued", "Queued", "Tasks that wait for a worker, or threads that wait for a connection"],
  ["workers", "Size", "Workers or connections"],
] as const;

const COLUMNS: Column<Pool>[] = [
  { title: "Pool", value: ({ pool }) => pool },
  {
    title: "Full",
    hint: "The share of the time in which the pool was at its maximum, and all of it was busy",
    width: 64,
    format: percent,
    value: (pool) => pool.full_share,
  },
  barColumn((pool) => pool.full_share ?? 0, "blocked"),
  ...LEVELS.flatMap(([level, title, hint]) =>
    (level === "workers" ? (["max"] as const) : (["p50", "p99", "max"] as const)).map((figure) => ({
      title: `${title} ${figure}`,
      hint,
      width: 92,
      format: count,
      value: (pool: Pool) => pool[level][figure],
    })),
  ),
  {
    title: "Maximum",
    hint: "How far it may grow",
    width: 84,
    format: limitText,
    value: (pool) => pool.maximum.max,
  },
  { title: "Dumps", width: 68, format: count, value: (pool) => pool.dumps },
];

function Charts({ pool }: { pool: Pool }) {
  const most = pool.maximum.max;
  const limit = most !== null && most < NO_LIMIT && `of at most ${count(most)}`;
  return (
    <div class="split">
      {LEVELS.map(([level, title]) => (
        <Panel
          title={`${title}${pool.jvms > 1 ? ", per JVM" : ""}`}
          aside={level !== "queued" && limit}
        >
          {pool[level].max === null ? (
            <p class="padded muted">jstrata could not read this level of the pool.</p>
          ) : (
            <PercentileBands
              label={`${title}: ${pool.pool}`}
              series={`${level}:${pool.pool}`}
              format={decimal}
            />
          )}
        </Panel>
      ))}
    </div>
  );
}

export function PoolsView() {
  const { route } = useScope();
  const answer = useSelection("pools", { ...useChartRange() });
  const show = ({ pools }: Pools) => {
    const chosen = pools.find(({ pool }) => pool === route["level-pool"]) ?? pools[0];
    if (!chosen)
      return (
        <EmptySelection title="No pool levels in this selection" wholeJvm={!route.pool}>
          jstrata reads the levels of known kinds of pool from a live JVM's memory.
        </EmptySelection>
      );
    return (
      <>
        <Grid
          label="Pools"
          rows={pools}
          maxRows={6}
          columns={COLUMNS}
          keyOf={({ pool }) => pool}
          chosen={chosen.pool}
          onChoose={({ pool }) => replaceRoute({ "level-pool": pool })}
        />
        <Charts key={chosen.pool} pool={chosen} />
      </>
    );
  };
  return (
    <>
      <ExpiredNote until={answer.data?.rollups_until_ms} />
      {threadFiltersText({ ...route, pool: undefined }) && (
        <Note>This view shows whole pools. Only the filters on JVM and pool apply.</Note>
      )}
      <Loaded from={answer}>{show}</Loaded>
    </>
  );
}
