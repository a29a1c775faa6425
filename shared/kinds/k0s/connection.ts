import * as z from 'zod';
import { endpointSchema } from '../../sdk/core.ts';
import { optionalFlag, optionalText, withRules } from '../../sdk/rules.ts';
import { hopSchema } from './spec/host.ts';

const privateKey = z
  .string()
  .regex(/PRIVATE KEY-----|^PuTTY-User-Key-File/, 'must be the text of a private key, not its path');
const passphrase = optionalText('Unlocks the key, if it is encrypted.');

const namedKey = z.strictObject({
  private_key: privateKey.describe('The text of the key.'),
  passphrase,
});

export const connectionSchema = withRules(
  z.strictObject({
    private_key: privateKey.optional().describe('The key for every host that names no other.'),
    passphrase,
    keys: z
      .record(z.string(), z.union([privateKey, namedKey]))
      .optional()
      .describe(
        'More keys, by the name that `ssh.key_path` gives: the text, or `{private_key, passphrase}`.',
      ),
    ssh_agent: optionalFlag(
      'Also try the keys of the ssh-agent that `slipway serve` was started with. It is never forwarded. Not on AWS.',
    ),
    known_hosts: z
      .string()
      .optional()
      .describe('Lines of an OpenSSH known_hosts file. Hosts that it leaves out are pinned on first use.'),
    allowed_hosts: z
      .array(
        z
          .string()
          .regex(/^(\*\.)?[\w.:-]+(\/\d{1,3})?$/, 'must be a name, *.domain, an address or a CIDR range'),
      )
      .optional()
      .describe(
        'The only hosts and bastions that the keys are used on: names, `*.domain`, addresses, CIDRs.',
      ),
    bastion: hopSchema
      .optional()
      .describe('A jump host that every connection goes through, before any that a manifest names.'),
    release_url: endpointSchema
      .default('https://github.com/k0sproject/k0s/releases/download')
      .describe('Where hosts download k0s: a folder per version, with the binaries and `sha256sums.txt`.'),
  }),
  [
    {
      path: ['private_key'],
      message: 'is required unless `keys` or `ssh_agent` is given',
      isBroken: ({ private_key, keys, ssh_agent }) =>
        private_key === undefined && keys === undefined && !ssh_agent,
    },
  ],
);
export type Connection = z.infer<typeof connectionSchema>;
