import { SlipwayError, type QueryCli } from '../../sdk/core.ts';
import type { HostKey, TrustRequest } from './trust-host.ts';

export async function askAndTrust(
  cli: QueryCli<TrustRequest, HostKey>,
  { host, fingerprint: expected }: TrustRequest,
): Promise<{ output: HostKey; message: string }> {
  const seen = await cli.query({ host });
  const { fingerprint } = seen;
  cli.show(seen.host, { Presents: `${fingerprint} (${seen.algorithm})`, Pinned: seen.pinned ?? 'none' });
  if (expected !== undefined && expected !== fingerprint) throw anotherKey(seen, expected);
  if (seen.trusted) return { output: seen, message: `This key of ${seen.host} is already trusted.` };

  if (expected === undefined && !cli.isInteractive) {
    throw new SlipwayError(
      'invalid',
      "Nobody has checked this key, so it was not trusted. Read the fingerprint on the host's own console " +
        '(`ssh-keygen -lf /etc/ssh/ssh_host_TYPE_key.pub`), and pass it as --fingerprint, with --yes.',
    );
  }
  await cli.confirm(`trust the key that ${host} presents`);
  // This connects again, and the host may present yet another key.
  const key = await cli.query({ host, fingerprint });
  if (!key.trusted || key.fingerprint !== fingerprint) throw anotherKey(key, fingerprint);
  return { output: key, message: `${cli.cluster} now trusts ${key.fingerprint} for ${key.host}.` };
}

function anotherKey({ host, fingerprint }: HostKey, expected: string): SlipwayError {
  return new SlipwayError(
    'refused',
    `${host} presents ${fingerprint}, not ${expected}, so nothing was trusted. ` +
      'Check that the fingerprint is of a key of the same type, and that no other machine has this address.',
  );
}
