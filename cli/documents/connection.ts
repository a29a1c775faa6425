import { connectionSchema, connectionSchemaFor, type Connection } from '../../shared/model/connection.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import { load, type Kinds } from '../../shared/model/kind.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { KINDS } from '../kinds.ts';
import { displayName, readLenientText } from './files.ts';
import { describeProblem, inFile, inOrder } from './places.ts';
import { errorListing, validate } from './read.ts';
import { YamlParser } from './yaml.ts';

/** The connection in a file. No error quotes the file. */
export async function readConnection(path: string, kinds: Kinds = KINDS): Promise<Connection> {
  const schemas = [connectionSchema, ...(await Promise.all(kinds.map(({ connection }) => load(connection))))];
  const fields = new Set(schemas.flatMap(({ shape }) => Object.keys(shape)));
  const file = displayName(path);
  const parsed = new YamlParser(LIMITS.connectionBytes).parse(file, await readLenientText(path));
  // Only the first is validated, as any others are refused below.
  const [document] = parsed.documents;
  const checked = document && validate(document, await connectionSchemaFor(document.value, kinds)).checked;
  const violations =
    document && checked?.valid === false
      ? checked.violations.map((each) => ({ ...each, ...document.positionOf(each.path) }))
      : [];
  const problems = inOrder(inFile(path, [...parsed.problems, ...violations])).map((problem) => {
    // One missing space makes a credential part of a key, so errors show only keys that the schema defines.
    const [field] = problem.path;
    return describeProblem({
      ...problem,
      path: typeof field === 'string' && fields.has(field) ? [field] : [],
    });
  });
  if (problems.length > 0) throw errorListing(problems);

  const { length } = parsed.documents;
  if (checked?.valid && length === 1) return checked.value;
  throw new SlipwayError('invalid', `${file} must hold one connection, and holds ${length}.`);
}
