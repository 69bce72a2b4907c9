import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Parameters } from "../api/client";
import type { Jvm, Replies, Status } from "../api/types";
import { chartRange, type History, type Ranges } from "../logic/ranges";
import type { Route } from "../logic/route";
import { useApi } from "./api";

/** What a service's page is about. */
export interface Scope extends Ranges {
  route: Route;
  service: string;
  status: Status;
  now: number;
  zone: string;
  history: History;
  /** All of the service's, the newest first. */
  jvms: Jvm[];
  /** Those that pass the filter and ran during the selection. */
  selectedJvms: Jvm[];
  /** The selection as the API takes it: its JVMs alone, and all of it. */
  jvmParameters: Parameters;
  parameters: Parameters;
  /** Changes while new samples may still fall into a range that stays the same. */
  revision: number;
}

export const ScopeContext = createContext<Scope | undefined>(undefined);

export const useScope = () => useContext(ScopeContext) as Scope;

/** Asks a route about the selection. With null it asks nothing. */
export function useSelection<R extends keyof Replies>(route: R, more: Parameters | null = {}) {
  const { parameters, revision } = useScope();
  return useApi(route, more ? { ...parameters, ...more } : undefined, revision);
}

export const useChartRange = () => chartRange(useScope());
