import { Document, Scalar, visit } from 'yaml';
import { escapeUnprintable, oneLine, printable } from '../render/text.ts';
import type { ValidEntry } from './entries.ts';
import { displayName } from './files.ts';

/** Merged manifests as YAML that reads back the same, each below the name of its file. */
export function toYaml(entries: readonly ValidEntry[]): string {
  const documents = entries.map(({ file, written }) => {
    const document = new Document(written, { aliasDuplicateObjects: false, compat: 'yaml-1.1' });
    visit(document, {
      Scalar(_key, node) {
        // Only double quotes allow escapes.
        if (typeof node.value === 'string' && printable(node.value) !== node.value)
          node.type = Scalar.QUOTE_DOUBLE;
      },
    });
    return `# ${oneLine(printable(displayName(file)))}\n${escapeUnprintable(document.toString({ lineWidth: 0 }))}`;
  });
  return documents.join('---\n').replace(/\n$/, '');
}
