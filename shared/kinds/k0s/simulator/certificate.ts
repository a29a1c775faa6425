/** A kubelet's client certificate. It can be parsed, which is all that Slipway does with one; nothing has signed it. */
import { generateKeyPairSync } from 'node:crypto';

const ED25519 = Buffer.from('300506032b6570', 'hex');
const COMMON_NAME = Buffer.from('0603550403', 'hex');
const TAGS = { integer: 0x02, bits: 0x03, text: 0x0c, time: 0x17, sequence: 0x30, set: 0x31 };

function der(tag: keyof typeof TAGS, ...parts: (Buffer | string)[]): Buffer {
  const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const { length } = content;
  const size =
    length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([TAGS[tag], ...size]), content]);
}

export function kubeletCertificate(node: string): string {
  const name = der('sequence', der('set', der('sequence', COMMON_NAME, der('text', `system:node:${node}`))));
  const validity = der('sequence', der('time', '200101000000Z'), der('time', '490101000000Z'));
  const key = generateKeyPairSync('ed25519').publicKey.export({ type: 'spki', format: 'der' });
  const signed = der('sequence', der('integer', '\x01'), ED25519, name, validity, name, key);
  const text = der('sequence', signed, ED25519, der('bits', Buffer.alloc(65))).toString('base64');
  return `-----BEGIN CERTIFICATE-----\n${text.replace(/.{1,64}/g, '$&\n')}-----END CERTIFICATE-----\n`;
}
