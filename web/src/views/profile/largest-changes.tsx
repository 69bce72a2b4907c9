import { useMemo } from "preact/hooks";
import { Grid } from "../../components/grid";
import { Note } from "../../components/states";
import { largestChanges, type NameChange } from "../../logic/changes";
import type { ShapeProps } from "./explorer";
import { nameColumn, spotColumns } from "./columns";

/** The answer of a comparison as a flat list. A row leads to its place in the tree. */
export function LargestChanges({ tree, chosen, onChoose }: ShapeProps) {
  const changes = useMemo(() => largestChanges(tree), [tree]);
  if (!changes.length) return <Note>Nothing changed by clearly more than chance explains.</Note>;
  return (
    <Grid<NameChange>
      label="Largest changes"
      rows={changes}
      maxRows={4}
      columns={[...spotColumns(tree.summary), nameColumn("Largest changes")]}
      keyOf={({ name }) => name}
      chosen={chosen?.spot.name}
      onChoose={({ node }) => onChoose(node)}
    />
  );
}
