// Things to act with.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../api";
import { announceChange } from "../hooks";
import { Problem } from "./display";

export type Values = Partial<Record<string, string>>;

/** What it gives, if that is a view, is shown to the person afterwards. */
type Run = (values: Values, closed: AbortSignal) => Promise<unknown>;

export class Answer {
  constructor(
    readonly title: string,
    readonly view: ComponentChildren,
  ) {}
}

const answers = new EventTarget();

export function tell(answer: Answer | undefined): void {
  answers.dispatchEvent(new CustomEvent("answer", { detail: answer }));
}

function Dialog({
  title,
  close,
  children,
}: {
  title: string;
  close: () => void;
  children: ComponentChildren;
}): VNode {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close(); // This gives the focus back.
  }, []);
  return (
    <dialog ref={element} aria-label={title} onCancel={close}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

/** Where answers appear. They outlive the button that asked. */
export function Answers(): VNode | null {
  const [answer, setAnswer] = useState<Answer>();
  useEffect(() => {
    const show = (event: Event): void =>
      setAnswer((event as CustomEvent<Answer | undefined>).detail);
    answers.addEventListener("answer", show);
    return () => answers.removeEventListener("answer", show);
  }, []);
  if (!answer) return null;
  return (
    <Dialog title={answer.title} close={() => tell(undefined)}>
      {answer.view}
      <div class="actions">
        <button onClick={() => tell(undefined)}>Close</button>
      </div>
    </Dialog>
  );
}

async function perform(run: Run, values: Values, closed: AbortSignal): Promise<void> {
  const outcome = await run(values, closed).finally(announceChange);
  if (outcome instanceof Answer) tell(outcome);
}

function tellFailure(error: unknown): void {
  tell(new Answer("That did not work", <Problem>{messageOf(error)}</Problem>));
}

export function attempt(run: Run): Promise<void> {
  return perform(run, {}, new AbortController().signal).catch(tellFailure);
}

interface ButtonProps {
  label: string;
  tone?: "primary" | "danger";
  run: Run;
}

export function Action({ label, tone, run }: ButtonProps): VNode {
  const [busy, setBusy] = useState(false);
  const act = (): void => {
    if (busy) return;
    setBusy(true);
    void attempt(run).finally(() => setBusy(false));
  };
  return (
    <button class={tone} aria-busy={busy} onClick={act}>
      {label}
    </button>
  );
}

/** The values of boxes that share a name are joined with commas. */
export function valuesOf(form: HTMLFormElement): Values {
  const data = new FormData(form);
  return Object.fromEntries(
    [...data.keys()].map((name) => [name, (data.getAll(name) as string[]).join(",")]),
  );
}

interface AskProps extends ButtonProps {
  title: string;
  confirm?: string;
  children?: ComponentChildren;
}

function Form({
  label,
  confirm,
  tone,
  run,
  children,
  close,
}: AskProps & { close: () => void }): VNode {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState("");
  const [closing] = useState(() => new AbortController());
  useEffect(() => () => closing.abort(), [closing]);
  const submit = (form: HTMLFormElement): void => {
    if (busy) return;
    setBusy(true);
    perform(run, valuesOf(form), closing.signal).then(
      () => closing.signal.aborted || close(),
      (failure: unknown) => {
        if (closing.signal.aborted) tellFailure(failure);
        setError(messageOf(failure));
        setBusy(false);
      },
    );
  };
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        submit(event.currentTarget);
      }}
    >
      {children}
      <Problem>{error}</Problem>
      <div class="actions">
        <button type="button" onClick={close}>
          Cancel
        </button>
        <button class={tone === "danger" ? "primary danger" : "primary"} aria-busy={busy}>
          {confirm ?? label}
        </button>
      </div>
    </form>
  );
}

/** A button that asks first, in a form with these children. */
export function Ask(props: AskProps): VNode {
  const [open, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  return (
    <>
      <button class={props.tone} onClick={() => setOpen(true)}>
        {props.label}
      </button>
      {open && (
        <Dialog title={props.title} close={close}>
          <Form {...props} close={close} />
        </Dialog>
      )}
    </>
  );
}

interface FieldProps {
  label: string;
  name: string;
  value?: string;
  hint?: string;
}

export function Field({
  label,
  name,
  value,
  hint,
  required,
  kind,
}: FieldProps & { required?: boolean; kind?: "number" | "secret" }): VNode {
  const common = { name, required, defaultValue: value, autoComplete: "off", spellcheck: false };
  return (
    <label class="field">
      {label}
      {kind === "secret" ? (
        <input type="password" {...common} />
      ) : kind ? (
        <input type="number" step="any" {...common} />
      ) : (
        <input {...common} />
      )}
      {hint && <small>{hint}</small>}
    </label>
  );
}

export function Lines({
  label,
  name,
  value,
  hint,
  required,
}: FieldProps & { required?: boolean }): VNode {
  return (
    <label class="field">
      {label}
      <textarea name={name} defaultValue={value} required={required} rows={5} spellcheck={false} />
      {hint && <small>{hint}</small>}
    </label>
  );
}

export function Choice({
  label,
  name,
  value,
  hint,
  options,
  onChange,
}: FieldProps & { options: string[]; onChange?: (value: string) => void }): VNode {
  const [chosen, setChosen] = useState(value ?? options[0]);
  return (
    <label class="field">
      {label}
      <select
        name={name}
        value={chosen}
        onChange={({ currentTarget }) => {
          setChosen(currentTarget.value);
          onChange?.(currentTarget.value);
        }}
      >
        {options.map((option) => (
          <option key={option} value={option}>
            {option || "(default)"}
          </option>
        ))}
      </select>
      {hint && <small>{hint}</small>}
    </label>
  );
}

export function Check({
  label,
  name,
  value = "true",
  checked,
}: FieldProps & { checked?: boolean }): VNode {
  return (
    <label class="check">
      <input type="checkbox" name={name} value={value} defaultChecked={checked} /> {label}
    </label>
  );
}

/** Steps through a list whose pages are named by cursors. `trail` has those of the pages so far. */
export function Pager({
  trail,
  next,
  onChange,
}: {
  trail: string[];
  next?: string;
  onChange: (trail: string[]) => void;
}): VNode {
  return (
    <div class="actions">
      {trail.length > 0 && <button onClick={() => onChange(trail.slice(0, -1))}>Newer</button>}
      {next && <button onClick={() => onChange([...trail, next])}>Older</button>}
    </div>
  );
}

export function Search({
  label,
  value,
  onInput,
}: {
  label: string;
  value: string;
  onInput: (text: string) => void;
}): VNode {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={value}
      onInput={({ currentTarget }) => onInput(currentTarget.value)}
    />
  );
}
