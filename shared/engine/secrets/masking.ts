import type { Connection } from '../../model/connection.ts';
import { formatPath, mapStrings, stringsIn, valueAt, type Path } from '../../model/json.ts';
import type { Kind } from '../../model/kind.ts';
import type { Change } from '../../model/plan.ts';
import { referenceTo, refersToSecret, SECRET_REFERENCE } from '../../model/secret-references.ts';
import { redactor, replacer, type Replacement } from './redaction.ts';

const REDACTED = '[redacted]';
const SENSITIVE = '(sensitive)';
const SHORTEST_CREDENTIAL = 4;

/** Fills a connection's secrets into specs for a driver, and masks them in everything that the driver returns. */
export class Masking {
  readonly #secrets: Map<string, string>;
  readonly #plain: Set<string>;
  readonly #conceal: (text: string) => string;
  readonly #hide: (text: string) => string;
  readonly #redactions: Replacement[];
  #redact: ((text: string) => string) | undefined;

  /** A string that `specs` hold literally is not concealed, even if a secret happens to have that value. */
  constructor(
    kind: Kind,
    { kind: _kind, check_targets: _targets, secrets, ...fields }: Connection,
    specs: unknown = [],
  ) {
    this.#plain = new Set(stringsIn(specs).map(({ text }) => text));
    this.#secrets = new Map(Object.entries(secrets));
    const references = [...this.#secrets].map(([name, value]): Replacement => [value, referenceTo(name)]);
    const credentials = stringsIn(fields)
      .filter(({ path, text }) => !isPublic(kind, path) && text.length >= SHORTEST_CREDENTIAL)
      .map(({ text }): Replacement => [text, REDACTED]);
    this.#conceal = replacer(references);
    this.#redactions = [...credentials, ...references];
    this.#hide = replacer(this.#redactions);
  }

  alsoRedact(credential: string): void {
    if (credential.length < SHORTEST_CREDENTIAL || this.#redactions.some(([known]) => known === credential))
      return;
    this.#redactions.push([credential, REDACTED]);
    this.#redact = undefined;
  }

  /** Replaces references with values. A reference to a secret that does not exist stays as it is. */
  fill<T>(value: T): T {
    return mapStrings(value, (text) =>
      text.replace(SECRET_REFERENCE, (reference, name: string) => this.#secrets.get(name) ?? reference),
    );
  }

  /** The reverse of `fill`, for data that is stored. */
  conceal<T>(value: T): T {
    return mapStrings(value, (text) => (this.isPlain(text) ? text : this.#conceal(text)));
  }

  /** Like `conceal`, for data that is only shown: the connection's credentials go too, and cannot be filled in again. */
  forDisplay<T>(value: T): T {
    return mapStrings(value, (text) => (this.isPlain(text) ? text : this.#hide(text)));
  }

  isPlain(text: string): boolean {
    return this.#plain.has(text);
  }

  /** The values of the secrets that `conceal` would take out of `value`. */
  secretsIn(value: unknown): string[] {
    const texts = stringsIn(value).filter(({ text }) => !this.isPlain(text));
    return [...this.#secrets.values()].filter((secret) => texts.some(({ text }) => text.includes(secret)));
  }

  /**
   * Conceals a spec read from the vendor. A field that is a secret in `written` is masked even if its value differs.
   */
  concealSpec<T>(observed: T, written: unknown): T {
    return mapStrings(this.conceal(observed), (text, path) => {
      const wanted = valueAt(written, path);
      return refersToSecret(wanted) ? wanted : text;
    });
  }

  /** For messages, which may quote a credential or a secret in some encoding. */
  redact(text: string): string {
    this.#redact ??= redactor(this.#redactions);
    return this.#redact(text);
  }

  /**
   * Also hides the old value of a secret field: it may be from before a rotation, so masking would not recognise it.
   */
  concealChanges(changes: Change[], previousSpec: unknown): Change[] {
    const held = stringsIn(previousSpec).filter(({ text }) => refersToSecret(text));
    const heldPaths = new Set(
      held.flatMap(({ path }) => path.map((_key, end) => formatPath(path.slice(0, end + 1)))),
    );
    return changes.map((change) => {
      const { from, to } = this.conceal({ from: change.from, to: change.to });
      const holdsSecret =
        heldPaths.has(change.path) || stringsIn(to).some(({ text }) => refersToSecret(text));
      const isAccountedFor = from === undefined || held.some(({ text }) => text === from);
      return {
        ...change,
        path: this.#conceal(change.path),
        from: holdsSecret && !isAccountedFor ? SENSITIVE : from,
        to,
      };
    });
  }
}

function isPublic(kind: Kind, path: Path): boolean {
  const dotted = `${path.join('.')}.`;
  return kind.publicConnectionFields.some((field) => dotted.startsWith(`${field}.`));
}
