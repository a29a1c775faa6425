import * as z from 'zod';
import { sha256Schema, textMatching } from '../../../sdk/core.ts';
import { optionalText, withRules, type Rule } from '../../../sdk/rules.ts';
import { isUrl } from './uploads.ts';

const absolutePath = textMatching(/^(\/(?!\.\.?(\/|$))[^/\p{Cc}]+)+\/?$/u, 'an absolute path below /');
/** k0s copies these into the service file unescaped. */
export const plainPath = textMatching(
  /^(\/(?!\.\.?(\/|$))[\w.+@-]+)+\/?$/,
  'an absolute path of letters, digits and . _ + @ -',
);
export const accountName = textMatching(/^\w[\w.@-]*\$?$/, 'a user or group name');
const mode = z.string().regex(/^0?[0-7]{3,4}$/, 'must be an octal mode in quotes, such as "0644"');

function exactlyOne<T>(one: keyof T & string, other: keyof T & string): Rule<T> {
  const message = `give exactly one of \`${one}\` and \`${other}\``;
  const isBroken = (file: T): boolean => (file[one] === undefined) === (file[other] === undefined);
  return { path: [one], message, isBroken };
}

export const fileSchema = withRules(
  z.strictObject({
    name: z.string().optional().describe('A label for your own use.'),
    src: optionalText(
      'A local file, folder or glob, which the CLI uploads; or a URL, which the host downloads. In a URL, `%v` and `%p` are as in `k0s_download_url`.',
    ),
    data: z.string().optional().describe('The content itself, instead of `src`.'),
    sha256: sha256Schema.optional().describe('The hash of `src`. The CLI fills it in for local files.'),
    dst: absolutePath.optional().describe('The path on the host.'),
    dst_dir: absolutePath.optional().describe('The folder on the host; files keep their names.'),
    perm: mode
      .optional()
      .describe('The mode. A local file keeps its own; others are made 0644, and may then be changed.'),
    dir_perm: mode.optional().describe('The mode of the folder, if it has to be made. 0755 if left out.'),
    user: accountName.optional().describe('The owner. Root if left out.'),
    group: accountName.optional().describe('The group.'),
  }),
  [
    exactlyOne('src', 'data'),
    exactlyOne('dst', 'dst_dir'),
    {
      path: ['dst_dir'],
      message: '`data` has no file name; use `dst`',
      isBroken: ({ data, dst_dir }) => data !== undefined && dst_dir !== undefined,
    },
  ],
);
export type HostFile = z.infer<typeof fileSchema>;

export function destinationOf({ dst, dst_dir = '', src = '' }: HostFile, relativePath: string = ''): string {
  const name = relativePath || (isUrl(src) ? src.replace(/[?#].*/, '') : src).split(/[/\\]/).at(-1);
  return dst ?? `${dst_dir.replace(/\/$/, '')}/${name}`;
}
