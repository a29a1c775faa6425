/** Undoes the encodings that a text may have passed through, and remembers where each character came from. */

/** Character `i` of `text` stands for the original's characters from `starts[i]` up to `ends[i]`. */
export interface Decoded {
  readonly text: string;
  readonly starts: Int32Array;
  readonly ends: Int32Array;
}

/** Each pass undoes one level of escaping. The limit keeps the work linear. */
const MOST_PASSES = 6;

/** If an escape was itself escaped, decoding leaves backslashes before its byte. */
const NEXT_BYTE = String.raw`(?:\\{0,7}[\x80-\xbf])`;
const ESCAPE = new RegExp(
  [
    String.raw`\\(?:u[\da-fA-F]{4}|U00[\da-fA-F]{6}|x[\da-fA-F]{2}|[0-3][0-7]{2}|[abfnrtv])`,
    String.raw`%[\da-fA-F]{2}`,
    String.raw`&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]{2,16});`,
    // The bytes of one UTF-8 character, which the escapes above give one at a time.
    String.raw`[\xc2-\xdf]${NEXT_BYTE}|[\xe0-\xef]${NEXT_BYTE}{2}|[\xf0-\xf4]${NEXT_BYTE}{3}`,
  ].join('|'),
  'g',
);

/** HTML entities for ASCII punctuation, and for the spaces and dots that affect matching. */
const ENTITIES = new Map(
  (
    'excl! quot" num# dollar$ percnt% amp& apos\' lpar( rpar) ast* plus+ comma, period. sol/ colon: semi; lt< ' +
    'equals= gt> quest? commat@ lbrack[ lsqb[ bsol\\ rbrack] rsqb] Hat^ lowbar_ grave` DiacriticalGrave` ' +
    'lbrace{ lcub{ vert| verbar| rbrace} rcub} hellip… szligß euro€ pound£ sect§ Tab\t NewLine\n nbsp\u00a0'
  )
    .split(' ')
    .map((entry) => [entry.slice(0, -1), entry.slice(-1)] as const),
);
/** An accented letter is named by its letter and its accent, as in `&eacute;`. */
const ACCENTS = new Map(
  Object.entries({
    grave: 0x300,
    acute: 0x301,
    circ: 0x302,
    tilde: 0x303,
    uml: 0x308,
    ring: 0x30a,
    cedil: 0x327,
  }),
);

export function asItIs(text: string): Decoded {
  const places = new Int32Array(text.length + 1);
  for (let at = 0; at < places.length; at += 1) places[at] = at;
  return { text, starts: places, ends: places.subarray(1) };
}

/**
 * Decodes backslash, percent and HTML escapes, nested in any order. A backslash before punctuation is kept, as it may
 * be literal. Returns its argument if there is nothing to decode.
 */
export function unescaped(source: Decoded): Decoded {
  let decoded = source;
  for (let pass = 0; pass < MOST_PASSES; pass += 1) {
    const next = unescapeOnce(decoded);
    if (!next) break;
    decoded = next;
  }
  return decoded;
}

function unescapeOnce(source: Decoded): Decoded | undefined {
  if (source.text.search(ESCAPE) < 0) return undefined;
  const [starts, ends] = [new Int32Array(source.text.length), new Int32Array(source.text.length)];
  let [read, written] = [0, 0];
  const copyUpTo = (end: number): void => {
    for (; read < end; read += 1, written += 1) {
      starts[written] = source.starts[read] ?? 0;
      ends[written] = source.ends[read] ?? 0;
    }
  };
  const text = source.text.replace(ESCAPE, (escape: string, at: number) => {
    const character = characterOf(escape);
    if (character === undefined) return escape;
    copyUpTo(at);
    read += escape.length;
    starts.fill(source.starts[at] ?? 0, written, written + character.length);
    ends.fill(source.ends[read - 1] ?? 0, written, written + character.length);
    written += character.length;
    return character;
  });
  copyUpTo(source.text.length);
  return text.length < source.text.length ? { text, starts, ends } : undefined;
}

function characterOf(escape: string): string | undefined {
  if (escape[0] === '%') return fromCode(escape.slice(1), 16);
  if (escape[0] === '\\') {
    if (escape.length === 2) return '\x07\b\f\n\r\t\v'['abfnrtv'.indexOf(escape.charAt(1))];
    return /\d/.test(escape.charAt(1)) ? fromCode(escape.slice(1), 8) : fromCode(escape.slice(2), 16);
  }
  if (escape[0] !== '&') return Buffer.from(escape.replaceAll('\\', ''), 'latin1').toString();
  const name = escape.slice(1, -1);
  if (name[0] === '#') return /^#x/i.test(name) ? fromCode(name.slice(2), 16) : fromCode(name.slice(1), 10);
  const accent = ACCENTS.get(name.slice(1));
  return accent ? (name.charAt(0) + String.fromCharCode(accent)).normalize() : ENTITIES.get(name);
}

function fromCode(digits: string, base: number): string | undefined {
  const code = Number.parseInt(digits, base);
  return code <= 0x10_ff_ff ? String.fromCodePoint(code) : undefined;
}

const BASE64_DIGITS = Uint8Array.from({ length: 128 }, (_, code) =>
  Number(/[\w+/-]/.test(String.fromCharCode(code))),
);

/**
 * Decodes every character that could be base64 or base64url as one stream, at each of the four alignments. Wherever
 * encoded data begins, and however it is wrapped, one of the four results is right. The others are noise.
 */
export function base64Readings(source: Decoded): Decoded[] {
  const digits = keep(source.text, (code) => BASE64_DIGITS[code] === 1);
  return [0, 1, 2, 3].map((offset) => {
    const text = Buffer.from(digits.text.slice(offset), 'base64').toString('latin1');
    const [starts, ends] = [new Int32Array(text.length), new Int32Array(text.length)];
    for (let byte = 0; byte < text.length; byte += 1) {
      // Each byte spans two base64 digits.
      const digit = offset + Math.floor((byte * 4) / 3);
      let last = digits.places[digit + 1] ?? 0;
      while (source.text[last + 1] === '=' && byte % 3 < 2) last += 1;
      starts[byte] = source.starts[digits.places[digit] ?? 0] ?? 0;
      ends[byte] = source.ends[last] ?? 0;
    }
    return { text, starts, ends };
  });
}

export interface Kept {
  readonly text: string;
  /** Each character's position in the input. */
  readonly places: Int32Array;
}

export function keep(text: string, isKept: (code: number) => boolean): Kept {
  const codes = new Uint16Array(text.length);
  const places = new Int32Array(text.length);
  let length = 0;
  for (let at = 0; at < text.length; at += 1) {
    const code = text.charCodeAt(at);
    if (!isKept(code)) continue;
    codes[length] = code;
    places[length++] = at;
  }
  return { text: Buffer.from(codes.buffer, 0, length * 2).toString('utf16le'), places };
}
