import { Document, Scalar, visit } from 'yaml';
import { printable } from '../render/text.ts';

/** Loses nothing: what a terminal must not be sent is escaped. */
export function toYaml(value: unknown): string {
  // With `compat`, text such as `yes` is quoted for readers of YAML 1.1 too.
  const document = new Document(value, { aliasDuplicateObjects: false, compat: 'yaml-1.1' });
  visit(document, {
    Scalar(_key, node) {
      if (typeof node.value === 'string' && printable(node.value) !== node.value)
        node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document
    .toString({ lineWidth: 0 })
    .replace(/[^\t\n -~]/g, (character) =>
      printable(character) === '' ? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}` : character,
    );
}

export function comment(text: string): string {
  return printable(text)
    .split(/[\n\u2028\u2029]/)
    .map((line) => `# ${line}`.trimEnd())
    .join('\n');
}
