import ssh2 from 'ssh2';

/** ssh2 drops the leading zero of one ed25519 key in 256, and then cannot read it. */
export function newKey(type: 'ed25519' | 'ecdsa' = 'ed25519'): string {
  for (;;) {
    const { generateKeyPairSync, parseKey } = ssh2.utils;
    const pair = type === 'ecdsa' ? generateKeyPairSync(type, { bits: 256 }) : generateKeyPairSync(type);
    if (!(parseKey(pair.private) instanceof Error)) return pair.private;
  }
}

export function parsedKey(text: string): ssh2.ParsedKey {
  const key = ssh2.utils.parseKey(text);
  if (key instanceof Error) throw key;
  return key;
}

export function knownHostsLine(name: string, privateKey: string): string {
  const key = parsedKey(privateKey);
  return `${name} ${key.type} ${key.getPublicSSH().toString('base64')}\n`;
}
