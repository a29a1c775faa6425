/**
 * Reads LevelDB's files as far as their checksums. LevelDB itself skips a bad log record, and reads tables
 * unchecked; its Node binding has no option to change either. The formats are in log_format.md and
 * table_format.md, at https://github.com/google/leveldb/tree/main/doc.
 */

const BLOCK_BYTES = 32_768;
const HEADER_BYTES = 7;
const [FULL, FIRST, MIDDLE, LAST] = [1, 2, 3, 4];
const FOOTER_BYTES = 48;
const TABLE_MAGIC = '57fb808b247547db';
/** A table block's compression type, and its checksum. */
const TRAILER_BYTES = 5;

export interface Log {
  /** The records before the first that is incomplete or corrupt. */
  readonly records: Buffer[];
  /** Where those end. */
  readonly validBytes: number;
  /** Whether another record begins after the bad one, which therefore is not a torn last write. */
  readonly hasGap: boolean;
}

/** Reads a `.log` file or a MANIFEST. */
export function readLog(data: Buffer): Log {
  const records: Buffer[] = [];
  let parts: Buffer[] = [];
  let validBytes = 0;
  let at = 0;
  for (;;) {
    const left = BLOCK_BYTES - (at % BLOCK_BYTES);
    if (left < HEADER_BYTES) at += left;
    const part = partAt(data, at, parts.length === 0 ? [FULL, FIRST] : [MIDDLE, LAST]);
    if (!part) break;
    parts.push(part.content);
    at += HEADER_BYTES + part.content.length;
    if (part.type === FIRST || part.type === MIDDLE) continue;
    records.push(Buffer.concat(parts));
    parts = [];
    validBytes = at;
  }
  while (at < data.length && !partAt(data, at, [FULL, FIRST])) at += 1;
  return { records, validBytes, hasGap: at < data.length };
}

function partAt(data: Buffer, at: number, types: number[]): { type: number; content: Buffer } | undefined {
  const type = data[at + HEADER_BYTES - 1];
  if (type === undefined || !types.includes(type)) return undefined;
  const end = at + HEADER_BYTES + data.readUInt16LE(at + 4);
  if (end > data.length) return undefined;
  let crc = -1;
  for (let index = at + HEADER_BYTES - 1; index < end; index += 1) crc = addToCrc(crc, data[index] ?? 0);
  if (storedForm(crc) !== data.readUInt32LE(at)) return undefined;
  return { type, content: data.subarray(at + HEADER_BYTES, end) };
}

export interface LiveFiles {
  /** Older logs have been written into tables. Undefined if the MANIFEST does not say. */
  firstLog: number | undefined;
  /** Each table file's size, by its number. */
  readonly tables: Map<number, number>;
}

/** Replays a MANIFEST's records. The tags are those of LevelDB's db/version_edit.cc. */
export function liveFiles(records: Buffer[]): LiveFiles {
  const live: LiveFiles = { firstLog: undefined, tables: new Map() };
  for (const record of records) {
    const fields = fieldsOf(record);
    while (!fields.isAtEnd()) {
      const tag = fields.number();
      // The first field is a level, a counter, or the length of the comparator's name.
      const first = fields.number();
      if (tag === 1) fields.skip(first);
      else if (tag === 2) live.firstLog = first;
      else if (tag === 5) fields.skip(fields.number());
      else if (tag === 6) live.tables.delete(fields.number());
      else if (tag === 7) {
        live.tables.set(fields.number(), fields.number());
        fields.skip(fields.number());
        fields.skip(fields.number());
      }
    }
  }
  return live;
}

/** Whether an `.ldb` file is a row of blocks with right checksums, and a footer that points at the last two. */
export function isValidTable(data: Buffer): boolean {
  if (data.length < FOOTER_BYTES || data.toString('hex', data.length - 8) !== TABLE_MAGIC) return false;
  const blocks = data.subarray(0, -FOOTER_BYTES);
  const starts = [0];
  for (let at = 0; at < blocks.length;) {
    let end = endOfBlock(blocks, at, at);
    if (end === undefined && starts.length > 1) {
      // Four data bytes can equal the running checksum by chance, about once in four billion positions.
      starts.pop();
      end = endOfBlock(blocks, starts.at(-1) ?? 0, at);
    }
    if (end === undefined) return false;
    starts.push((at = end));
  }
  const footer = fieldsOf(data.subarray(-FOOTER_BYTES));
  return [-3, -2].every((index) => {
    const [start, size] = [footer.number(), footer.number()];
    return start === starts.at(index) && start + size + TRAILER_BYTES === starts.at(index + 1);
  });
}

/** The list of blocks is compressed, so a block's end is found as the place where its checksum follows. */
function endOfBlock(data: Buffer, start: number, beyond: number): number | undefined {
  let crc = -1;
  for (let at = start; at + TRAILER_BYTES <= data.length; at += 1) {
    const byte = data[at] ?? 0;
    crc = addToCrc(crc, byte);
    if (byte <= 1 && storedForm(crc) === data.readUInt32LE(at + 1) && at + TRAILER_BYTES > beyond)
      return at + TRAILER_BYTES;
  }
  return undefined;
}

/** Reads varints, and skips the strings between them. */
function fieldsOf(data: Buffer): { isAtEnd(): boolean; number(): number; skip(bytes: number): void } {
  let at = 0;
  function number(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = data[at++] ?? 0;
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }
  return { number, isAtEnd: () => at >= data.length, skip: (bytes) => void (at += bytes) };
}

/** CRC-32C. Node has only CRC-32. */
const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit += 1) crc = (crc >>> 1) ^ (crc & 1 ? 0x82_f6_3b_78 : 0);
  return crc;
});

function addToCrc(crc: number, byte: number): number {
  return (CRC_TABLE[(crc ^ byte) & 255] ?? 0) ^ (crc >>> 8);
}

/** LevelDB rotates a checksum and adds a constant before it stores it. */
function storedForm(crc: number): number {
  return (((~crc >>> 15) | (~crc << 17)) + 0xa2_82_ea_d8) >>> 0;
}
