import type { Frame } from "../api/types";
import { fileOf, partsOf } from "./frame";

export const SOURCE_PRESETS = [
  ["GitHub", "https://github.com/OWNER/REPOSITORY/blob/main/src/main/java/{path}#L{line}"],
  ["GitLab", "https://gitlab.com/GROUP/PROJECT/-/blob/main/src/main/java/{path}#L{line}"],
  [
    "IntelliJ IDEA",
    "jetbrains://idea/navigate/reference?project=PROJECT&path=src/main/java/{path}:{line}",
  ],
  ["VS Code", "vscode://file/CHECKOUT/src/main/java/{path}:{line}"],
] as const;

const FIELDS = /\{(path|file|line|package|class|method)\}/g;
const UNFILLED = /(?<=[/=])(OWNER|REPOSITORY|GROUP|PROJECT|CHECKOUT)(?=[/&]|$)/;
const JDK = /^(java|javax|jdk|sun|com\.sun)\./;
const GENERATED = /\$\$|\$(Proxy|HibernateProxy|ByteBuddy|MockitoMock)|^Generated\w*Accessor/;

/** Why no link can be made from it, if so. */
export function templateProblem(template: string): string | undefined {
  // It must lead out of the page, and not run in it.
  if (!/^[a-z][a-z0-9+.-]*:\/\//i.test(template) || /^(javascript|data|vbscript):/i.test(template))
    return "A template starts with a scheme, such as https:// or vscode://.";
  const [word] = UNFILLED.exec(template) ?? [];
  if (word) return `Replace ${word} with your own.`;
  const [unknown] = /\{[^}]*\}/.exec(template.replace(FIELDS, "")) ?? [];
  return unknown && `jstrata cannot fill in ${unknown}.`;
}

/** Whether a repository of the service can have it. Scala's closures have "$$" and a source. */
export function hasSource(frame: Frame): boolean {
  const file = fileOf(frame) ?? "";
  const isGenerated = GENERATED.test(partsOf(frame.method).class) && !/\.(scala|kt)$/.test(file);
  return /\.\w+$/.test(file) && !JDK.test(frame.method) && !isGenerated;
}

export function sourceUrl(template: string | undefined, frame: Frame): string | undefined {
  const file = fileOf(frame);
  if (!template || !file || !hasSource(frame) || templateProblem(template)) return undefined;
  const parts = partsOf(frame.method);
  const fields: Record<string, string[]> = {
    path: [...parts.package.split(".").filter(Boolean), file],
    file: [file],
    line: [String(Math.max(1, frame.line ?? 1))],
    package: [parts.package],
    class: [parts.class],
    method: [parts.method],
  };
  return template.replace(
    FIELDS,
    (_, name: string) => fields[name]?.map(encodeURIComponent).join("/") ?? "",
  );
}
