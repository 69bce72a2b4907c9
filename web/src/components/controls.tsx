import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { leaveField } from "../hooks/focus";

export type Options<T extends string = string> = readonly (readonly [value: T, text: string])[];

interface ChoiceProps<T extends string> {
  label: string;
  value: T;
  options: Options<T>;
  onChange: (value: T) => void;
}

export function Segments<T extends string>({ label, value, options, onChange }: ChoiceProps<T>) {
  return (
    <div class="segments" role="group" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </div>
  );
}

/** A value that is not among the options, as from a pasted link, is shown as one. */
export function Select<T extends string>({ label, value, options, onChange }: ChoiceProps<T>) {
  const known = options.some(([option]) => option === value);
  return (
    <select
      aria-label={label}
      title={label}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value as T)}
    >
      {!known && <option value={value}>{value}</option>}
      {options.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

interface FieldProps {
  label: string;
  value: string;
  /** Returns what is wrong with the text, if anything is. */
  onCommit: (text: string) => string | void;
  /** Commit at each pause in the typing, and not only on Enter. */
  eager?: boolean;
  attributes?: JSX.InputHTMLAttributes<HTMLInputElement>;
}

/** A text field that live data does not overwrite while someone types in it. */
export function Field({ label, value, onCommit, eager, attributes }: FieldProps) {
  const [draft, setDraft] = useState<string>();
  const [held, setHeld] = useState<string>();
  const pause = useRef<number>();
  useEffect(() => () => clearTimeout(pause.current), []);

  function commit(input: HTMLInputElement): boolean {
    clearTimeout(pause.current);
    const problem = onCommit(input.value);
    input.setCustomValidity(problem ?? "");
    if (problem) return input.reportValidity();
    setDraft(undefined);
    setHeld(undefined);
    return true;
  }

  function onInput(input: HTMLInputElement) {
    input.setCustomValidity("");
    setDraft(input.value);
    clearTimeout(pause.current);
    if (eager) pause.current = setTimeout(() => commit(input), 250);
  }

  function onKeyDown(event: JSX.TargetedKeyboardEvent<HTMLInputElement>) {
    if (event.key === "Enter" && commit(event.currentTarget)) leaveField(event.currentTarget);
    if (event.key !== "Escape") return;
    clearTimeout(pause.current);
    event.currentTarget.setCustomValidity("");
    event.currentTarget.value = value;
    setDraft(undefined);
    event.currentTarget.blur();
  }

  return (
    <input
      aria-label={label}
      placeholder={label}
      spellcheck={false}
      autocomplete="off"
      {...attributes}
      value={draft ?? held ?? value}
      onFocus={() => setHeld(value)}
      onInput={(event) => onInput(event.currentTarget)}
      onKeyDown={onKeyDown}
      onBlur={({ currentTarget: input }) => {
        setHeld(undefined);
        if (draft !== undefined && input.validity.valid && input.value !== value) commit(input);
      }}
    />
  );
}

export function Menu({ title, children }: { title: string; children: ComponentChildren }) {
  const element = useRef<HTMLDetailsElement>(null);
  useEffect(() => {
    const close = (event: Event) => {
      const target = event.target as Element;
      const inSummary = element.current?.firstElementChild?.contains(target);
      const closes = event instanceof KeyboardEvent ? event.key === "Escape" : !inSummary;
      if (!closes || !element.current?.open) return;
      element.current.open = false;
      // Escape closes only one thing.
      if (event instanceof KeyboardEvent) event.preventDefault();
    };
    addEventListener("click", close);
    addEventListener("keydown", close, true);
    return () => {
      removeEventListener("click", close);
      removeEventListener("keydown", close, true);
    };
  }, []);
  return (
    <details class="menu" ref={element}>
      <summary class="button">{title}</summary>
      <div class="menu-items">{children}</div>
    </details>
  );
}

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}

export function Dialog({ title, onClose, children }: DialogProps) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    element.current?.showModal();
    // After Back, or a pasted link, it would be about another page.
    const close = () => element.current?.close();
    addEventListener("hashchange", close);
    return () => removeEventListener("hashchange", close);
  }, []);
  return (
    <dialog ref={element} aria-label={title} onClose={onClose}>
      <div class="dialog-title">
        <h2>{title}</h2>
        <button class="bare" aria-label="Close" onClick={() => element.current?.close()}>
          ✕
        </button>
      </div>
      {children}
    </dialog>
  );
}
