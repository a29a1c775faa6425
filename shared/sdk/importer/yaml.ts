/** Writes YAML and comments that are safe to print, whatever text they hold. */
import { Document, Scalar, visit } from 'yaml';
import { printable } from '../../model/printable.ts';

/** Loses nothing: control characters are escaped, not dropped. */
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

/** Starts each line with `#`, which is a comment in both YAML and HCL. */
export function asComment(text: string): string {
  return printable(text)
    .split(/[\n\u2028\u2029]/)
    .map((line) => `# ${line}`.trimEnd())
    .join('\n');
}
