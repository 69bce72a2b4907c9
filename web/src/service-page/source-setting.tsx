import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Dialog } from "../components/controls";
import { SourceContext } from "../components/frame";
import { SOURCE_PRESETS, templateProblem } from "../logic/source-link";

interface DialogProps {
  service: string;
  template: string;
  onSave: (template: string) => void;
  onClose: () => void;
}

function SourceDialog({ service, template, onSave, onClose }: DialogProps) {
  const [draft, setDraft] = useState(template);
  const problem = draft && templateProblem(draft);
  const save = (event: Event) => {
    event.preventDefault();
    onSave(draft);
    onClose();
  };
  return (
    <Dialog title={`Source links for ${service}`} onClose={onClose}>
      <form class="form" onSubmit={save}>
        <p>Choose where frames should open, and replace the words in capitals.</p>
        <div class="segments">
          {SOURCE_PRESETS.map(([name, preset]) => (
            <button key={name} type="button" onClick={() => setDraft(preset)}>
              {name}
            </button>
          ))}
        </div>
        <input
          aria-label="URL template"
          class="code"
          spellcheck={false}
          value={draft}
          onInput={(event) => setDraft(event.currentTarget.value.trim())}
        />
        {problem && <p role="alert">{problem}</p>}
        <p class="muted">
          {"{path}, {file}, {line}, {package}, {class} and {method}"} are filled in. This browser
          keeps the template; <code>source-url</code> in jstrata.conf sets one for everybody.
        </p>
        <div class="form-actions">
          <button class="primary" disabled={Boolean(problem)}>
            Save
          </button>
        </div>
      </form>
    </Dialog>
  );
}

interface Props {
  service: string;
  /** The daemon's template, which the user's own overrides. */
  configured?: string;
  children: ComponentChildren;
}

export function SourceSetting({ service, configured, children }: Props) {
  const storageKey = `jstrata-source-url ${service}`;
  const [own, setOwn] = useState(() => localStorage.getItem(storageKey));
  const [asking, setAsking] = useState(false);
  const template = own || configured;
  const source = useMemo(() => ({ template, configure: () => setAsking(true) }), [template]);
  const save = (next: string) => {
    localStorage.setItem(storageKey, next === configured ? "" : next);
    setOwn(next);
  };
  return (
    <SourceContext.Provider value={source}>
      {children}
      {asking && (
        <SourceDialog
          service={service}
          template={template ?? ""}
          onSave={save}
          onClose={() => setAsking(false)}
        />
      )}
    </SourceContext.Provider>
  );
}
