// Runs the unit tests in this folder with Node's own test runner, all in one process.
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const folder = fileURLToPath(new URL(".", import.meta.url));
const imports = readdirSync(folder)
  .filter((name) => name.endsWith(".test.ts"))
  .map((name) => `import "./${name}";`);
// A failure prints the address of its code, so that must be a short one.
const scratch = mkdtempSync(join(tmpdir(), "jstrata-web-"));
const outfile = join(scratch, "tests.mjs");
await build({
  stdin: { contents: imports.join("\n"), resolveDir: folder },
  bundle: true,
  platform: "node",
  format: "esm",
  outfile,
});
await import(outfile).finally(() => rmSync(scratch, { recursive: true }));
