import type { Connection } from '../model/connection.ts';
import { formatPath, mapStrings, stringsIn, type Path } from '../model/json.ts';
import type { Kind } from '../model/kind.ts';
import type { Change } from '../model/plan.ts';
import { referenceTo, refersToSecret, SECRET_REFERENCE } from '../model/secret-references.ts';

const REDACTED = '[redacted]';
const SENSITIVE = '(sensitive)';
const SHORTEST_CREDENTIAL = 4;
const SHORTEST_LINE = 12;

/** Moves a connection's secrets into specs on the way to a driver, and out of all that comes back. */
export class Masking {
  readonly #secrets: Map<string, string>;
  readonly #conceal: (text: string) => string;
  readonly #unspeakable: Replacement[];
  #redact: ((text: string) => string) | undefined;

  constructor(kind: Kind, { kind: _kind, secrets, ...fields }: Connection) {
    this.#secrets = new Map(Object.entries(secrets));
    const references = [...this.#secrets].map(([name, value]): Replacement => [value, referenceTo(name)]);
    const credentials = stringsIn(fields)
      .filter(({ path, text }) => !isPublic(kind, path) && text.length >= SHORTEST_CREDENTIAL)
      .map(({ text }): Replacement => [text, REDACTED]);
    this.#conceal = replacer(references);
    this.#unspeakable = [...credentials, ...references];
  }

  alsoRedact(credential: string): void {
    if (credential.length >= SHORTEST_CREDENTIAL) this.#unspeakable.push([credential, REDACTED]);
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
    return mapStrings(value, this.#conceal);
  }

  /** For messages, which may quote a credential or a secret in some encoding. */
  redact(text: string): string {
    this.#redact ??= replacer(
      this.#unspeakable.flatMap(([value, mask]) =>
        spellingsOf(value).map((spelling): Replacement => [spelling, mask]),
      ),
    );
    return this.#redact(text);
  }

  /** A field that holds a secret may still hold its value from before a rotation, which nothing would mask. */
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

type Replacement = [value: string, mask: string];

function isPublic(kind: Kind, path: Path): boolean {
  const dotted = `${path.join('.')}.`;
  return kind.publicConnectionFields.some((field) => dotted.startsWith(`${field}.`));
}

function spellingsOf(value: string): string[] {
  const lines = value.split(/\r?\n/).map((line) => line.trim());
  return [
    value,
    JSON.stringify(value).slice(1, -1),
    encodeURIComponent(value.toWellFormed()),
    Buffer.from(value).toString('base64'),
    value.replace(/\s+/g, ' '),
    ...lines.filter((line) => line.length >= SHORTEST_LINE),
  ];
}

/** One pass, longest value first, that leaves references alone. */
function replacer(replacements: Replacement[]): (text: string) => string {
  const masks = new Map(replacements);
  if (masks.size === 0) return (text) => text;
  const values = [...masks.keys()].sort((left, right) => right.length - left.length);
  return (text) => {
    const present = values.filter((value) => text.includes(value));
    if (present.length === 0) return text;
    let masked = '';
    for (let at = 0; at < text.length;) {
      const value = present.find((candidate) => text.startsWith(candidate, at));
      const kept = (text[at] === '$' && referenceAt(text, at)) || text.charAt(at);
      masked += value === undefined ? kept : masks.get(value);
      at += (value ?? kept).length;
    }
    return masked;
  };
}

function referenceAt(text: string, at: number): string | undefined {
  const pattern = new RegExp(SECRET_REFERENCE.source, 'y');
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}
