import { SECOND, stepFor } from "../logic/time";
import { useApi } from "./api";
import { useChartRange, useScope } from "./scope";

export function useMetrics(more: Record<string, string | number | undefined> = {}) {
  const { jvmParameters, selection, revision } = useScope();
  const step = `${stepFor(selection, 200, 2 * SECOND)}ms`;
  return useApi("metrics", { ...jvmParameters, ...useChartRange(), step, ...more }, revision);
}
