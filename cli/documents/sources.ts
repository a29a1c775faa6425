import { resolve } from 'node:path';
import { SlipwayError } from '../../shared/model/errors.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { displayName, readLenientText } from './files.ts';
import { YamlParser, type ParsedFile } from './yaml.ts';

/** The files of one command. Each is parsed once, however many manifests extend it. */
export class Sources {
  readonly #parser = new YamlParser(LIMITS.manifestBytes);
  readonly #parsed = new Map<string, ParsedFile | SlipwayError>();

  /** Returns the error of a file that cannot be read. Throws only when the command has too many documents. */
  async parse(file: string): Promise<ParsedFile | SlipwayError> {
    const known = this.#parsed.get(resolve(file));
    if (known) return known;
    const text = await readLenientText(file).catch((error: unknown) => {
      if (error instanceof SlipwayError) return error;
      throw error;
    });
    const parsed = typeof text === 'string' ? this.#parser.parse(displayName(file), text) : text;
    this.#parsed.set(resolve(file), parsed);
    return parsed;
  }
}
