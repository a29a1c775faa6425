/**
 * Finds secrets, and pieces of them, in encoded text. It does not enumerate encodings: the text and the secrets are
 * both decoded, stripped of what quoting and line wrapping add, and compared in that form.
 */
import { asItIs, base64Readings, keep, unescaped, type Decoded, type Kept } from './decoding.ts';
import { SharedStretches, ShortStrings } from './text-search.ts';

/**
 * Minimum lengths of a match, after stripping. Plain words need more, as a secret may hold a name that messages use.
 */
const SHORTEST = { piece: 12, pieceOfWords: 20, besideEllipsis: 4, atEdge: 6, insideWord: 8 };
/** A secret up to this length is searched for whole. A longer one is found by its pieces. */
const LONGEST_WHOLE = 96;

const ELLIPSIS = /[[(<]?(?:…|\.{3,})(?: ?truncated)?[\])>]?|[[(<]truncated[\])>]/g;
const HALF_AN_ESCAPE = /(?:%[\da-f]?|\\+[ux]?[\da-f]{0,3}|&#?\w{0,6}|\ufffd)$/i;
const ORIGIN = /https?:\/\/(?:(?:[a-z\d-]+\.)+[a-z\d-]*(?::\d+)?)?/g;
const WORD = /^(?:[A-Z]?[a-z]{0,15}|[A-Z]{1,15}|v?\d{1,5})$/;
const LETTERS = /^[\p{L}\d]{2}$/u;

export interface Found {
  start: number;
  end: number;
  mask: string;
}

/** A secret, either literal or decoded. Both are needed, as a secret may contain something like an escape. */
interface Form {
  readonly text: string;
  readonly stripped: Kept;
  readonly mask: string;
  readonly shortestSource: number;
}

/** A position in the original text where it may have been truncated. */
interface Cut {
  readonly at: number;
  readonly type: typeof AT_EDGE | typeof AT_ELLIPSIS;
}
const AT_EDGE = 1;
const AT_ELLIPSIS = 2;

export class SecretFinder {
  readonly #forms: Form[];
  readonly #byStripped: Map<string, Form>;
  readonly #pieces: SharedStretches;
  readonly #wholes: ShortStrings<Form>;
  /** Secrets that are empty after stripping. They are searched for literally, and JSON-escaped. */
  readonly #blanks: ShortStrings<Form>;
  readonly #ends: ShortStrings<{ form: Form; isStart: boolean }>;

  constructor(masks: ReadonlyMap<string, string>) {
    const forms = [...masks].flatMap(([value, mask]) => {
      const decoded = unescaped(asItIs(value.toWellFormed())).text;
      // A short secret may decode to almost nothing. A match then counts only if its source is as long as the secret.
      const shortestSource = decoded.length < SHORTEST.besideEllipsis ? value.length : 0;
      return [...new Set([value, decoded])].map((text): Form => ({
        text,
        stripped: strip(text),
        mask,
        shortestSource,
      }));
    });
    this.#forms = forms;
    const entries = forms.map((form) => [form.stripped.text, form] as const);
    this.#byStripped = new Map(entries);
    this.#pieces = new SharedStretches(
      entries.map(([text]) => text),
      SHORTEST.piece,
    );
    this.#wholes = new ShortStrings(entries.filter(([text]) => text.length <= LONGEST_WHOLE));
    this.#blanks = new ShortStrings(
      forms
        .filter(({ stripped }) => stripped.text === '')
        .flatMap((form) =>
          [form.text, JSON.stringify(form.text).slice(1, -1)].map(
            (blank) => [blank.slice(0, LONGEST_WHOLE), form] as const,
          ),
        ),
    );
    this.#ends = new ShortStrings(forms.flatMap(endsOf));
  }

  /** The matches may overlap. */
  find(text: string): Found[] {
    const original = asItIs(text);
    const decoded = unescaped(original);
    const cuts = cutsIn(decoded, text);
    const readings = [
      original,
      decoded,
      ...base64Readings(decoded).flatMap((bytes) => [bytes, unescaped(bytes)]),
    ];
    return [...new Set(readings)].flatMap((reading) => this.#findIn(reading, cuts));
  }

  #findIn(reading: Decoded, cuts: Cut[]): Found[] {
    const { text } = reading;
    const stripped = strip(text);
    const found: Found[] = [];
    const spanOf = (start: number, end: number): Span => [
      stripped.places[start] ?? 0,
      (stripped.places[end - 1] ?? 0) + 1,
    ];
    const add = ([from, to]: Span, { mask, shortestSource }: Form): void => {
      const [start = 0, end = 0] = [reading.starts[from], reading.ends[to - 1]];
      if (end - start >= shortestSource) found.push({ start, end, mask });
    };

    this.#wholes.find(stripped.text, (start, end, forms) => {
      for (const form of forms) {
        const span = withEdges(text, spanOf(start, end), form);
        if (end - start < SHORTEST.insideWord && !isSpacedAlike(text.slice(...span), form.text)) continue;
        add(span, form);
      }
    });

    for (const { start, end, owner } of this.#pieces.find(stripped.text)) {
      const whole = this.#byStripped.get(stripped.text.slice(start, end));
      const [span, form] = [spanOf(start, end), this.#forms[owner]];
      if (whole) add(withEdges(text, span, whole), whole);
      else if (form && isTellingPiece(text.slice(...span))) add(span, form);
    }

    this.#blanks.find(text, (start, end, [form]) => form && add([start, end], form));

    const cutAt = cutsAmong(cuts, reading, stripped);
    this.#ends.find(
      stripped.text,
      (start, end, ends) => {
        const span = spanOf(start, end);
        const cutOff = ends.find(({ form, isStart }) =>
          isCutOff(text, span, form, isStart, cutAt[isStart ? end : start]),
        );
        if (cutOff) add(span, cutOff.form);
      },
      (start, end) => Boolean(cutAt[start] || cutAt[end]),
    );
    return found;
  }
}

type Span = [start: number, end: number];

/** Characters that matching ignores: whitespace, `+` (a form-encoded space), quotes and backslashes. */
function isFiller(code: number): boolean {
  return code <= 32 || code === 0xa0 || code === 34 || code === 39 || code === 43 || code === 92;
}

function strip(text: string): Kept {
  return keep(text, (code) => !isFiller(code));
}

/** The prefixes and suffixes of a secret that are too short to count as pieces. */
function endsOf(form: Form): [string, { form: Form; isStart: boolean }][] {
  const { text } = form.stripped;
  const ends: ReturnType<typeof endsOf> = [];
  const limit = Math.min(text.length, SHORTEST.pieceOfWords);
  for (let length = SHORTEST.besideEllipsis; length < limit; length += 1)
    ends.push(
      [text.slice(0, length), { form, isStart: true }],
      [text.slice(-length), { form, isStart: false }],
    );
  return ends;
}

/** Widens a whole secret's span over the filler that the secret itself begins or ends with. */
function withEdges(text: string, [start, end]: Span, { text: secret, stripped }: Form): Span {
  const past = (from: number, secretFrom: number, step: 1 | -1): number => {
    let reached = from;
    for (let at = secretFrom + step; at >= 0 && at < secret.length; at += step) {
      let next = reached + step;
      for (let skipped = 0; skipped < 8 && text[next] === '\\' && secret[at] !== '\\'; skipped += 1)
        next += step;
      if (text[next] !== secret[at]) break;
      reached = next;
    }
    return reached;
  };
  const [first = 0, last = 0] = [stripped.places[0], stripped.places[stripped.text.length - 1]];
  return [past(start, first, -1), past(end - 1, last, 1) + 1];
}

/** Whether a match has spaces where the secret does. Otherwise the secret `test` would be found in "remote state". */
function isSpacedAlike(found: string, secret: string): boolean {
  const outline = (text: string): string =>
    text
      .replace(/\\+/g, '')
      .replace(/['"]+/g, '"')
      .replace(/[\s+]+/g, ' ');
  // For a very short secret, its leading and trailing filler must match too.
  if (strip(secret).text.length < SHORTEST.besideEllipsis)
    return outline(found) === outline(secret) && found.length >= secret.replace(/\s+/g, ' ').length;
  const inner = (text: string): string => outline(text).replace(/^[ "]+|[ "]+$/g, '');
  return inner(found) === inner(secret);
}

/**
 * Measures a piece without any URL origin: the address in a secret URL or kubeconfig is public, and messages need it.
 */
function weigh(piece: string): { length: number; isWords: boolean } {
  const rest = piece.replace(ORIGIN, ' ');
  return {
    length: strip(rest).text.length,
    isWords: rest.split(/[\s\\"'+./:=_-]+/).every((word) => WORD.test(word)),
  };
}

function isTellingPiece(piece: string): boolean {
  const { length, isWords } = weigh(piece);
  return length >= (isWords ? SHORTEST.pieceOfWords : SHORTEST.piece);
}

/** Whether a secret's prefix before a truncation, or its suffix after one, is unlikely to be a coincidence. */
function isCutOff(
  text: string,
  [start, end]: Span,
  form: Form,
  isStart: boolean,
  cut: number | undefined,
): boolean {
  if (!cut) return false;
  const piece = text.slice(start, end);
  const { length, isWords } = weigh(piece);
  if (length < (cut === AT_ELLIPSIS ? SHORTEST.besideEllipsis : SHORTEST.atEdge)) return false;
  if (!isWords) return true;
  if (length < SHORTEST.insideWord && splitsWord(text, isStart ? start : end)) return false;
  if (cut === AT_ELLIPSIS) return true;
  // The edge of a message is weak evidence of truncation, so whole words must be at least a third of the secret.
  const { places, text: stripped } = form.stripped;
  const kept = strip(piece).text.length;
  const cutInSecret = isStart ? (places[kept - 1] ?? 0) + 1 : (places[stripped.length - kept] ?? 0);
  return splitsWord(form.text, cutInSecret) || length * 3 >= stripped.length;
}

function splitsWord(text: string, at: number): boolean {
  return LETTERS.test(text.charAt(at - 1) + text.charAt(at));
}

function cutsIn(decoded: Decoded, original: string): Cut[] {
  const cuts: Cut[] = [{ at: 0, type: AT_EDGE }];
  const addEnd = (at: number, type: Cut['type']): void => {
    // The truncation may have split an escape.
    const half = HALF_AN_ESCAPE.exec(original.slice(Math.max(0, at - 8), at))?.[0] ?? '';
    cuts.push({ at: at - half.length, type }, { at, type });
  };
  for (const { index, 0: ellipsis } of decoded.text.matchAll(ELLIPSIS)) {
    addEnd(decoded.starts[index] ?? 0, AT_ELLIPSIS);
    cuts.push({ at: decoded.ends[index + ellipsis.length - 1] ?? 0, type: AT_ELLIPSIS });
  }
  addEnd(original.length, AT_EDGE);
  return cuts;
}

/** For each place between the stripped characters, the type of the cut there, or 0. */
function cutsAmong(cuts: Cut[], { ends }: Decoded, { text, places }: Kept): Uint8Array {
  const types = new Uint8Array(text.length + 1);
  let index = 0;
  for (const { at, type } of cuts) {
    while (index < text.length && (ends[places[index] ?? 0] ?? 0) <= at) index += 1;
    types[index] = Math.max(types[index] ?? 0, type);
  }
  return types;
}
